#pragma once

// The calls that stand for a cell while it is tuned.

#include <cstdint>
#include <functional>
#include <vector>

#include "headrace/queue.hpp"
#include "tune/cells.hpp"

namespace headrace::cli::tune {

/// Its inputs are small random integers, so every order of adding gives the same bits.
struct Trial {
  std::function<void(Queue&)> run;
  View written;  ///< the output's memory and some after it, as u32
  View parts;    ///< the output's numbers, which the call may also read
};

/// Two sizes of each of a few shapes. None, if the device's memory cannot hold the cell's sizes.
std::vector<Trial> make_trials(Queue& queue, const tuning::Cell& cell);

/// Gives the output its first values.
void reset(Queue& queue, const Trial& trial);

std::uint64_t checksum_of(Queue& queue, const Trial& trial);

}  // namespace headrace::cli::tune
