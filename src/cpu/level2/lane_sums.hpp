#pragma once

// The steps of lane_product.cpp. A bundle holds one element from each lane: a vector of reals, or
// one of real parts and one of imaginary parts.

#include <array>
#include <cstddef>

#include "cpu/range.hpp"
#include "problems/level2.hpp"

namespace headrace::cpu {

/// Each lane is a stream for the prefetcher, which follows 8 better than 16.
inline constexpr Index most_lanes = 8;

/// Where each lane's operand has its element 0.
using LaneOrigins = std::array<std::byte*, most_lanes>;

struct LaneSteps {
  Index lanes;
  bool fill_a_vector;

  void (*gather)(const LaneOrigins& x, Index step, Range elements, void* bundles);

  /// Adds all the terms of `outputs`. `x` and `sums` begin at the first input, and the sums of
  /// inputs that are not outputs are left with no meaning.
  void (*sum)(const detail::Product&, const LaneOrigins& a, Range inputs, Range outputs,
              const void* x, void* sums);

  /// y = alpha * sums + beta * y. Lanes may repeat each other.
  void (*store)(const detail::Product&, const void* sums, Range outputs, const LaneOrigins& y);
};

/// For a type that is its own compute_type, and scalars on the host.
LaneSteps lane_steps_for(const detail::Product& product);

}  // namespace headrace::cpu
