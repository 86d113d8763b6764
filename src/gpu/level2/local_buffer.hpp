#pragma once

// What the host needs to know of kernels/level2/product/local_buffer.h.

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/queue.hpp"

namespace headrace::gpu {

struct BufferPolicy {
  int group_size;
  int buffer_size;  // in Values
};

/// The Values in a line of 128 bytes.
inline Index buffer_line(Type type) { return 128 / size_of(compute_type(type)); }

/// What a run of Values takes in a buffer, wherever in a line it starts.
inline int buffer_room(Type type, Index values) {
  return static_cast<int>(detail::round_up(values + buffer_line(type) - 1, buffer_line(type)));
}

/// How many elements of a matrix fit in the place of a Value.
inline Index buffer_packing(Type type) { return size_of(compute_type(type)) / size_of(type); }

inline int matrix_room(Type type, Index elements) {
  return buffer_room(type, elements / buffer_packing(type) + buffer_packing(type) - 1);
}

/// A buffer of `bytes`, or the largest that the device allows.
inline int buffer_size_on(const GpuQueue& queue, Type type, Index bytes) {
  return static_cast<int>(std::min(bytes, queue.device().info().shared_memory_bytes - 256) /
                          size_of(compute_type(type)));
}

/// Whether kernels/level2/product/packed_buffer.h can hold the matrix. A block of a packed matrix,
/// which a solve makes, has no diagonal term, and is not one run of memory.
inline bool packs(const detail::Product& product) {
  const detail::Shape& shape = product.shape;
  return product.terms.diagonal != detail::DIAGONAL_NONE &&
         (shape.curve != 0 ||
          std::max(shape.below, shape.above) >= std::max<Index>(shape.rows - 1, 1));
}

inline unsigned reciprocal_of(Index divisor) {
  return static_cast<unsigned>(detail::divide_up(1 << 30, divisor));
}

}  // namespace headrace::gpu
