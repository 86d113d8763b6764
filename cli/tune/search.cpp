#include "tune/search.hpp"

#include "headrace/cache_policy.hpp"

namespace headrace::cli::tune {

using tuning::Settings;

Search::Search(tuning::Family family, Device device, const Settings& start)
    : best_{start}, seen_{start} {
  for (const auto& [knob, values] : knobs_of(family, device.info())) {
    for (const int value : values) changes_.push_back({knob, value});
    changes_.push_back({knob, 0});
  }
  for (const CachePolicy policy : cache_policies) {
    const CacheEffect effect = effect_of(policy, device);
    const bool reaches_family =
        device.info().backend != Backend::cpu || family != tuning::Family::mirrored_product;
    if (reaches_family && (!effect.loads.empty() || !effect.stores.empty()))
      changes_.push_back({{}, static_cast<int>(policy)});
  }
}

Settings Search::changed(Settings settings, const Change& change) {
  if (change.knob) {
    settings[*change.knob] = change.value;
  } else {
    settings.cache = static_cast<CachePolicy>(change.value);
  }
  return settings;
}

std::optional<Settings> Search::propose() {
  // Another device's settings may be worse here than none.
  if (!seen_.contains({})) return Settings{};
  const std::size_t count = changes_.size();
  const std::size_t idle_turn = turns_with_no_gain_++;
  if (idle_turn < count) return changed(best_, changes_[turn_++ % count]);
  if (idle_turn >= 3 * count) return std::nullopt;
  const Settings first = changed(best_, changes_[random_() % count]);
  return changed(first, changes_[random_() % count]);
}

std::optional<Settings> Search::next() {
  std::optional<Settings> candidate = propose();
  while (candidate && !seen_.insert(*candidate).second) candidate = propose();
  return candidate;
}

std::vector<Settings> Search::upcoming(std::size_t most) const {
  Search ahead = *this;
  std::vector<Settings> candidates;
  while (candidates.size() < most) {
    const std::optional<Settings> candidate = ahead.next();
    if (!candidate) break;
    candidates.push_back(*candidate);
  }
  return candidates;
}

void Search::adopt(const Settings& settings) {
  best_ = settings;
  turns_with_no_gain_ = 0;
}

}  // namespace headrace::cli::tune
