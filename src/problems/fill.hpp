#pragma once

// The canonical problems of constructors and random fills. None is empty.

#include <cstdint>

#include "core/part_format.hpp"
#include "problems/fused.hpp"

namespace headrace::detail {

using u64 = std::uint64_t;
using i64 = std::int64_t;

#include "kernels/fill/random/terms.h"
#include "kernels/fill/terms.h"
#include "kernels/fill/walk.h"

/// Units of memory, numbered from `first`. A unit is a part of an element, or a byte with two.
/// The operands are TARGET and INDEX, and the axes are in the order of the index's strides.
struct NumberedUnits {
  PartFormat format;
  Address target;
  Space space;
  u64 first;
};

/// See kernels/fill/random/chunk.h.
struct RandomFill {
  NumberedUnits units;
  int engine;
  int method;
  int draw_bits;
  bool in_f64;  // else its reals are floats
  RandomKey key;
  RandomTerms terms;
};

/// See kernels/fill/sequence.h.
struct SequenceFill {
  NumberedUnits units;
  int parts;
  bool is_exact;
  bool in_f64;  // always so on the CPU, unless it is exact
  SequenceTerms terms;
};

/// See kernels/fill/band.cl. Units are aligned to their size. The axes are in the order of the
/// target's strides, which are positive, and along the first the index has stride 0 or 1.
struct BandFill {
  Index unit_bytes;
  Address target;
  Address source;  // with no handle if the terms have the value
  Index first_index;
  Space space;
  bool is_cut;
  BandTerms terms;
};

/// See kernels/fill/random/matrix.cl.
struct MatrixFill {
  Type type;
  Shape shape;
  Address target;
  Index members;
  int engine;
  RandomKey key;
  MatrixTerms terms;
};

}  // namespace headrace::detail
