// Both passes of a selection, a tile at a time.

#include <bit>

#include "cpu/fused/prologue.hpp"
#include "cpu/index/packing.hpp"
#include "cpu/index/routines.hpp"
#include "problems/index.hpp"

namespace headrace::cpu {
namespace {

using detail::Selection;
using fused::PrologueReader;
using fused::ValueBlock;

constexpr Index tile_size = detail::SELECTION_TILE;

Range places_of_tile(Index tile, Index size) {
  return {tile * tile_size, std::min(size, (tile + 1) * tile_size)};
}

/// Gives the count.
Index mark_tile(PrologueReader& reader, Range places, std::uint8_t* bits) {
  auto* const truths = reinterpret_cast<std::uint8_t*>(reader.spare());
  reader.read(places, [&](const ValueBlock& block) {
    std::copy_n(block.of<std::uint8_t>(0), block.count, truths + (block.first - places.first));
  });
  const Index padded = detail::round_up(places.size(), 64);
  std::fill(truths + places.size(), truths + padded, 0);
  std::fill(bits + padded / 8, bits + tile_size / 8, 0);
  return pack_truths(truths, padded, bits);
}

/// Whether the values are only the places themselves, times a stride and plus an offset.
bool only_numbers_places(const detail::Prologue& values) {
  const ir::Program& program = *values.bound.program;
  return program.inputs == 1 && program.operands[0].is_index && program.finish.code.size() == 1 &&
         program.finish.code[0].op == ir::Op::operand && detail::places_of(values).rank == 1 &&
         detail::value_type(values, 0) == Type::i64;
}

/// Computes only the chosen ones.
void pack_places(const Selection& problem, Index tile, Index* packed) {
  const Index stride = detail::places_of(problem.values).axes[0].strides[0];
  const auto* const bits = static_cast<const std::uint64_t*>(problem.bits);
  for (Index place = tile * tile_size; place < (tile + 1) * tile_size; place += 64) {
    const Index first = problem.values.bound.starts[0].offset + place * stride;
    for (std::uint64_t word = bits[place / 64]; word != 0; word &= word - 1)
      *packed++ = first + std::countr_zero(word) * stride;
  }
}

}  // namespace

void run_selection(detail::QueueImpl& /*queue*/, fused::Executor& executor,
                   const Selection& problem) {
  const Index size = detail::places_of(problem.values).size();
  const Index tiles = detail::divide_up(size, tile_size);
  auto* const counts = static_cast<Index*>(problem.counts);
  if (problem.pass == Selection::Pass::mark) {
    fused::PrologueJob job{executor, problem.values, 0, tile_size};
    return job.share(tiles, [&](PrologueReader& reader, Range range) {
      for (Index tile = range.first; tile < range.end; ++tile) {
        counts[tile] = mark_tile(reader, places_of_tile(tile, size),
                                 static_cast<std::uint8_t*>(problem.bits) + tile * tile_size / 8);
      }
    });
  }

  const Index bytes = size_of(detail::value_type(problem.values, 0));
  fused::PrologueJob job{executor, problem.values,
                         static_cast<double>(size + counts[tiles - 1] * bytes)};
  const bool are_places = only_numbers_places(problem.values);
  job.share(tiles, [&](PrologueReader& reader, Range range) {
    for (Index tile = range.first; tile < range.end; ++tile) {
      const Index before = tile > 0 ? counts[tile - 1] : 0;
      if (counts[tile] == before) continue;
      if (are_places) {
        pack_places(problem, tile, static_cast<Index*>(problem.result) + before);
        continue;
      }
      std::byte* packed = static_cast<std::byte*>(problem.result) + before * bytes;
      std::byte* const end = packed + (counts[tile] - before) * bytes;
      reader.read(places_of_tile(tile, size), [&](const ValueBlock& block) {
        packed = pack_chosen({block.values[0], bytes, {block.first, block.first + block.count}},
                             static_cast<const std::uint64_t*>(problem.bits), packed, end);
      });
    }
  });
}

}  // namespace headrace::cpu
