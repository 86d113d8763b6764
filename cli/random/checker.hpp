#pragma once

#include <cstdint>

#include "random/fill.hpp"

namespace headrace::cli {

/// Counts of elements.
struct Comparison {
  Index checked = 0;
  Index wrong = 0;
};

/// Compares about `samples` elements of a row's output, bit for bit, with what they should be.
Comparison compare_samples(Queue& queue, const Fill& fill, const Memory& block, Index samples);

/// The 64-bit FNV-1a hash of the output's first MiB, as it lies in memory.
std::uint64_t checksum_of(Queue& queue, const Fill& fill, const Memory& block);

}  // namespace headrace::cli
