#include "commands.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/device_flag.hpp"
#include "common/failure.hpp"
#include "common/progress.hpp"
#include "tune/judge.hpp"
#include "tune/search.hpp"
#include "tune/store.hpp"
#include "tuning/shipped.hpp"

namespace headrace::cli::tune {
namespace {

using tuning::Cell;
using tuning::Settings;

class Tuner {
 public:
  Tuner(const TuneOptions& options, Device device)
      : budget_{options.budget_seconds},
        queue_{device},
        cells_{choose_cells(options, device.info())},
        store_{options.output, device.info()},
        table_in_use_{device.info(), tuning::tuning_path(), tuning::shipped_file(device.info())} {}

  void run() {
    // So that one run goes on where the last one ended.
    std::ranges::stable_partition(cells_,
                                  [&](const Cell& cell) { return !store_.has_finished(cell); });
    const DeviceInfo& device = queue_.device().info();
    fmt::print("{} ({}), {} cell(s) in {:g} s\n", device.id, device.name, cells_.size(), budget_);
    fmt::print("{:<30} {:>5} {:>8}  settings\n", "family, type and size", "tried", "speedup");
    std::size_t done = 0;
    for (; done < cells_.size() && seconds() < budget_; ++done) {
      std::fflush(stdout);
      const auto cells_left = static_cast<double>(cells_.size() - done);
      tune_cell(cells_[done], seconds() + (budget_ - seconds()) / cells_left);
    }
    if (done < cells_.size()) {
      fmt::print("The time is spent, with {} cell(s) not begun. {}\n", cells_.size() - done,
                 has_saved_ ? "Run it again to go on." : "One cell needs a larger --budget.");
    }
    if (!has_saved_) return fmt::print("There was nothing to save.\n");
    fmt::print("Saved in {}\n", store_.path().string());
    if (!store_.is_in_use()) fmt::print("Set HEADRACE_TUNING to that path to use it.\n");
  }

 private:
  double seconds() const { return stopwatch_.seconds(); }

  bool is_sound(Judge& judge, const Cell& cell, const Settings& settings) const {
    const Judge::Soundness soundness = judge.check(settings);
    if (soundness == Judge::Soundness::wrong) {
      warn("{} is wrong with {}; please report it", describe(cell), describe(settings));
    }
    return soundness == Judge::Soundness::sound;
  }

  Settings first_settings(Judge& judge, const Cell& cell) const {
    const Settings* in_use = table_in_use_.find(cell);
    const Settings known = store_.find(cell).value_or(in_use ? *in_use : Settings{});
    return known == Settings{} || is_sound(judge, cell, known) ? known : Settings{};
  }

  /// On a GPU, compiling a candidate takes far longer than timing it.
  void prepare_from(const Settings& candidate, const Search& search, Judge& judge) const {
    if (!queue_.device().info().is_gpu || judge.is_prepared(candidate)) return;
    const unsigned threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
    std::vector<Settings> candidates = search.upcoming(threads - 1);
    candidates.push_back(candidate);
    judge.prepare(candidates);
  }

  /// It has one pass while the budget lasts, and more only until `share_end`.
  void tune_cell(const Cell& cell, double share_end) {
    Judge judge{queue_, cell};
    if (!judge.has_trials()) return fmt::print("{:<30} does not fit in memory\n", describe(cell));
    Search search{cell.family, queue_.device(), first_settings(judge, cell)};
    std::optional<double> speedup;
    const auto save = [&] {
      speedup = judge.speedup_over_built_in(search.best());
      store_.save(cell, search.best(), *speedup, !search.has_made_a_pass());
      has_saved_ = true;
    };
    int tried = 0;
    while (seconds() < (search.has_made_a_pass() ? share_end : budget_)) {
      const std::optional<Settings> candidate = search.next();
      if (!candidate) break;
      const Progress progress{true, fmt::format("[{:.0f}/{:g} s] {}: candidate {}", seconds(),
                                                budget_, describe(cell), ++tried)};
      prepare_from(*candidate, search, judge);
      if (!is_sound(judge, cell, *candidate) || !judge.beats(*candidate, search.best())) continue;
      search.adopt(*candidate);
      save();
    }
    if (search.has_made_a_pass()) save();
    fmt::print("{:<30} {:>5} {:>8}  {}{}\n", describe(cell), tried,
               speedup ? fmt::format("{:.3f}x", *speedup) : "-", describe(search.best()),
               search.has_made_a_pass() ? "" : " (cut short)");
  }

  Stopwatch stopwatch_;
  double budget_;
  Queue queue_;
  std::vector<Cell> cells_;
  Store store_;
  tuning::Table table_in_use_;
  bool has_saved_ = false;
};

}  // namespace
}  // namespace headrace::cli::tune

namespace headrace::cli {

void tune_device(const TuneOptions& options) {
  if (!(options.budget_seconds > 0)) stop("--budget: {} is not above 0", options.budget_seconds);
  const Device device = choose_device(options.device);
  tune::Tuner{options, device}.run();
}

}  // namespace headrace::cli
