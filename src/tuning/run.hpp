#pragma once

// Gives a canonical problem the settings of its cell.

#include "headrace/error.hpp"
#include "problems/backend.hpp"
#include "tuning/table.hpp"

namespace headrace::detail::tuning {

Cell cell_of(Family family, const Product& product);
Cell cell_of(Family family, const Update& update);
Cell cell_of(Family family, const Mapping& mapping);
Cell cell_of(Family family, const Reduction& reduction);
Cell cell_of(Family family, const Scanning& scanning);
Cell cell_of(Family family, const NumberedUnits& units);
Cell cell_of(Family family, const BandFill& fill);

/// Returns run(settings). If the device refuses a table's settings, the built-in ones take over.
/// So `run` must write no output before its last launch.
template <class Problem, class Run>
auto run_tuned(const QueueImpl& queue, Family family, const Problem& problem, const Run& run) {
  if (queue.tuning) {
    const Cell cell = cell_of(family, problem);
    if (const Settings* settings = queue.tuning->find(cell)) {
      try {
        return run(*settings);
      } catch (const Error& error) {
        if (error.kind() == Error::Kind::out_of_memory) throw;
        queue.tuning->reject(cell, error.what());
      }
    }
  }
  static constexpr Settings built_in;
  return run(built_in);
}

}  // namespace headrace::detail::tuning
