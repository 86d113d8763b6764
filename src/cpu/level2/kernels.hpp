#pragma once

#include "cpu/level2/block_sums.hpp"
#include "cpu/level2/block_update.hpp"
#include "cpu/level2/elementwise.hpp"

namespace headrace::cpu {

/// The functions for matrices of one type, in the best instruction set. A queue keeps them, because
/// finding them is a large part of a small call.
struct Kernels {
  explicit Kernels(Type type)
      : sum{block_summers(type)},
        elementwise{elementwise_for(type)},
        update{block_updaters(type)} {}

  BlockSummers sum;
  Elementwise elementwise;
  BlockUpdaters update;
};

}  // namespace headrace::cpu
