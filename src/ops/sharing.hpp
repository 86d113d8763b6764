#pragma once

// Whether arrays of any strides share elements.

#include <array>

#include "headrace/view.hpp"

namespace headrace::ops {

/// Elements at origin + i*stride + j*stride + ..., in bytes. It is not empty.
struct Lattice {
  struct Axis {
    Index extent;
    Index stride;
  };

  Index origin = 0;
  Index element_size = 0;
  int rank = 0;
  std::array<Axis, max_rank> axes = {};
};

/// False only if no byte is in both. True if that takes too long to show.
bool may_share(const Lattice& a, const Lattice& b);
bool may_share(const View& a, const View& b);

/// Whether the elements whose indices are all 0 begin at one byte.
bool start_together(const View& a, const View& b);

/// False if each axis steps over all of the faster ones, as every slice of a dense array does.
bool may_repeat_elements(const View& view);

}  // namespace headrace::ops
