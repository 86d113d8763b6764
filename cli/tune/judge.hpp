#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "common/difference.hpp"
#include "tune/trials.hpp"
#include "tuning/table.hpp"

namespace headrace::cli::tune {

/// Checks and times settings on the trials of one cell.
class Judge {
 public:
  enum class Soundness : std::uint8_t { sound, refused, wrong };

  Judge(const Queue& queue, const tuning::Cell& cell);

  bool has_trials() const { return !trials_.empty(); }

  /// Compiles their kernels, each on a thread of its own.
  void prepare(const std::vector<tuning::Settings>& candidates);
  bool is_prepared(const tuning::Settings& settings) const { return prepared_.contains(settings); }

  /// Whether the device runs them, and writes the bits that the built-in settings write.
  Soundness check(const tuning::Settings& settings);

  /// Beyond the noise on the whole, with no trial slower than under `best` or the built-in
  /// settings. Where caches could hold the operands, they may not be slower from there either.
  bool beats(const tuning::Settings& candidate, const tuning::Settings& best);

  double speedup_over_built_in(const tuning::Settings& settings);

  /// Of each trial, with caches evicted.
  std::vector<Difference> over_built_in(const tuning::Settings& settings) {
    return differences(cold_, {}, settings);
  }

 private:
  using SharedTable = std::shared_ptr<const tuning::Table>;

  SharedTable table_of(const tuning::Settings& settings) const;
  Timer::Work work_of(const Trial& trial, const SharedTable& table);
  std::uint64_t result_of(const Trial& trial, const SharedTable& table);
  bool looks_faster(const tuning::Settings& candidate, const tuning::Settings& best);
  std::vector<Difference> differences(Timer& timer, const tuning::Settings& old_settings,
                                      const tuning::Settings& new_settings);

  Queue queue_;
  tuning::Cell cell_;
  std::vector<Trial> trials_;
  std::vector<std::uint64_t> checksums_;
  std::set<tuning::Settings> prepared_;
  Timer cold_;
  Timer warm_;
};

}  // namespace headrace::cli::tune
