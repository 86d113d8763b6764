#include <algorithm>

#include "commands.hpp"
#include "common/device_flag.hpp"
#include "common/failure.hpp"
#include "tune/judge.hpp"
#include "tuning/shipped.hpp"

namespace headrace::cli {
namespace {

namespace tuning = detail::tuning;

/// Prints the entry's line.
bool holds(const Queue& queue, const tuning::Cell& cell, const tuning::Settings& settings) {
  using tune::describe;
  const auto print = [&](std::string_view figures, std::string_view verdict) {
    fmt::print("{:<30} {:>15}  {:<8} {}\n", describe(cell), figures, verdict, describe(settings));
    std::fflush(stdout);
  };
  tune::Judge judge{queue, cell};
  if (!judge.has_trials()) {
    print("no room", "skipped");
    return true;
  }
  if (const auto soundness = judge.check(settings); soundness != tune::Judge::Soundness::sound) {
    print("", soundness == tune::Judge::Soundness::wrong ? "wrong" : "refused");
    return false;
  }
  const std::vector<Difference> trials = judge.over_built_in(settings);
  const Difference mean = mean_of(trials);
  const bool is_slower = mean.is_loss() || std::ranges::any_of(trials, &Difference::is_loss);
  print(fmt::format("{:.3f}x  {:.3f}x", mean.speedup(),
                    std::ranges::min(trials, {}, &Difference::gain).speedup()),
        is_slower ? "slower" : mean.verdict());
  return !is_slower;
}

}  // namespace

void audit_tuning(const TuneOptions& options) {
  const Queue queue{choose_device(options.device)};
  const DeviceInfo& device = queue.device().info();
  const std::vector<tuning::Cell> cells = tune::choose_cells(options, device);
  const tuning::Table table{device, tuning::tuning_path(), tuning::shipped_file(device)};
  fmt::print("{} ({})\n{:<30} {:>7} {:>7}  {:<8} settings\n", device.id, device.name,
             "family, type and size", "speedup", "least", "verdict");
  int entries = 0;
  int failures = 0;
  for (const tuning::Cell& cell : cells) {
    const tuning::Settings* settings = table.find(cell);
    if (settings == nullptr || *settings == tuning::Settings{}) continue;
    ++entries;
    if (!holds(queue, cell, *settings)) ++failures;
  }
  if (failures > 0) stop("{} of {} entries do not hold; tune those cells again", failures, entries);
  fmt::print("Entries that differ from the built-in settings: {}. None is slower.\n", entries);
}

}  // namespace headrace::cli
