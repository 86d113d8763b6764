#pragma once

// The values of consecutive chunks of 16 bytes, as make_chunk() gives them on a device.

#include <array>
#include <cstddef>

#include "cpu/fill/blocks.hpp"
#include "problems/fill.hpp"

namespace headrace::cpu {

/// One thread's buffers, which each step reads and writes as the type that it needs.
struct ChunkRoom {
  static constexpr Index parts = 2048;

  alignas(64) std::array<unsigned, 4 * parts + 2 * spare_block_words> draws;
  alignas(64) std::array<detail::u64, parts> reals;
  alignas(64) std::array<detail::u64, parts> words;
};

/// The most that one call can make.
Index most_chunks(const detail::RandomFill& fill);
Index most_chunks(const detail::SequenceFill& fill);

/// The result is in `room`.
const std::byte* make_chunks(const detail::RandomFill& fill, detail::u64 first, Index count,
                             ChunkRoom& room);
const std::byte* make_chunks(const detail::SequenceFill& fill, detail::u64 first, Index count,
                             ChunkRoom& room);

/// Sets up to parts / 2 adjacent elements of a column, from `position`. Element `diagonal` of
/// them, if there is one, is on the diagonal.
void make_column(const detail::MatrixFill& fill, detail::u64 position, Index count, Index diagonal,
                 void* elements, ChunkRoom& room);

}  // namespace headrace::cpu
