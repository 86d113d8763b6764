#include "tune/judge.hpp"

#include <algorithm>
#include <cmath>
#include <future>

namespace headrace::cli::tune {

using tuning::Settings;

Judge::Judge(const Queue& queue, const tuning::Cell& cell)
    : queue_{queue},
      cell_{cell},
      // A GPU's samples cost little beside compiling a candidate.
      cold_{queue, {.samples = queue.device().info().is_gpu ? 5 : 1, .warmups = 0}},
      warm_{queue, {.samples = 10, .warmups = 1, .warm = true}} {
  queue_.set_cache_policy(CachePolicy::standard);
  use_table(queue_, SharedTable{});
  trials_ = make_trials(queue_, cell);
  for (const Trial& trial : trials_) checksums_.push_back(result_of(trial, nullptr));
}

Judge::SharedTable Judge::table_of(const Settings& settings) const {
  return std::make_shared<const tuning::Table>(cell_, settings);
}

Timer::Work Judge::work_of(const Trial& trial, const SharedTable& table) {
  return [this, &trial, table] {
    use_table(queue_, table);
    trial.run(queue_);
    use_table(queue_, SharedTable{});
  };
}

std::uint64_t Judge::result_of(const Trial& trial, const SharedTable& table) {
  reset(queue_, trial);
  work_of(trial, table)();
  return checksum_of(queue_, trial);
}

void Judge::prepare(const std::vector<Settings>& candidates) {
  // The threads spoil each other's outputs, which every check resets.
  const auto run_trials = [this](const Settings& settings) {
    Queue own{queue_.device()};
    own.set_cache_policy(CachePolicy::standard);
    use_table(own, table_of(settings));
    for (const Trial& trial : trials_) trial.run(own);
    own.wait();
  };
  // An error is left for the check to meet again.
  std::vector<std::future<void>> threads;
  for (const Settings& settings : candidates) {
    if (prepared_.insert(settings).second)
      threads.push_back(std::async(std::launch::async, run_trials, settings));
  }
}

Judge::Soundness Judge::check(const Settings& settings) {
  const SharedTable table = table_of(settings);
  for (std::size_t k = 0; k < trials_.size(); ++k) {
    if (result_of(trials_[k], table) != checksums_[k]) return Soundness::wrong;
    if (table->find(cell_) == nullptr) return Soundness::refused;
  }
  return Soundness::sound;
}

bool Judge::looks_faster(const Settings& candidate, const Settings& best) {
  double gain = 0;
  for (const Trial& trial : trials_) {
    const std::vector<double> seconds =
        cold_.compare({work_of(trial, table_of(best)), work_of(trial, table_of(candidate))});
    gain += std::log(seconds[0] / seconds[1]) / static_cast<double>(trials_.size());
  }
  return gain > 0.005;
}

std::vector<Difference> Judge::differences(Timer& timer, const Settings& old_settings,
                                           const Settings& new_settings) {
  std::vector<Difference> found;
  found.reserve(trials_.size());
  for (const Trial& trial : trials_) {
    found.push_back(measure_difference(timer, work_of(trial, table_of(old_settings)),
                                       work_of(trial, table_of(new_settings))));
  }
  return found;
}

bool Judge::beats(const Settings& candidate, const Settings& best) {
  const auto has_loss = [](const std::vector<Difference>& found) {
    return std::ranges::any_of(found, &Difference::is_loss);
  };
  // The samples that pick a candidate out flatter it, so new ones decide.
  if (!looks_faster(candidate, best)) return false;
  const std::vector<Difference> over_best = differences(cold_, best, candidate);
  if (!mean_of(over_best).is_gain() || has_loss(over_best)) return false;
  if (candidate == Settings{}) return true;
  if (best != Settings{} && has_loss(over_built_in(candidate))) return false;
  return cell_.size == tuning::Size::large || !has_loss(differences(warm_, {}, candidate));
}

double Judge::speedup_over_built_in(const Settings& settings) {
  return settings == Settings{} ? 1 : mean_of(over_built_in(settings)).speedup();
}

}  // namespace headrace::cli::tune
