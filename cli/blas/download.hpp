#pragma once

// Brings operands to the host, for a check.

#include <optional>

#include "headrace/queue.hpp"
#include "reference/blas.hpp"

namespace headrace::cli {

using reference::change_of;
using reference::Complex;
using reference::HostElements;
using reference::Run;
using reference::Sum;

/// Reads a contiguous vector of the CPU in place.
HostElements elements_of(const View& vector);

/// Host memory for a download; a mapped file if the memory is too full.
Memory host_room(Index bytes);

/// A copy of a contiguous vector, in `room` if that is given.
HostElements download(Queue& queue, const View& source, const std::optional<Memory>& room = {});

/// A copy of each run, all in one room, since only together may they fill the memory.
std::vector<HostElements> download(Queue& queue, const View& source, const std::vector<Run>& runs);

/// About `sample` of `size` positions, the first and last among them, or all if `sample` is 0.
std::vector<Run> choose_runs(Index size, Index sample);

/// The largest of error_at(position, result) over the runs of an output, on all the cores.
double largest_error(Queue& queue, const View& output, const std::vector<Run>& runs,
                     const auto& error_at) {
  double largest = 0;
  for (const Run run : runs) {
    const HostElements results = download(queue, output.slice(run.first, run.count));
#pragma omp parallel for reduction(max : largest) if (run.count > 1 << 16)
    for (Index k = 0; k < run.count; ++k) {
      largest = std::max(largest, error_at(run.first + k, results[k]));
    }
  }
  return largest;
}

}  // namespace headrace::cli
