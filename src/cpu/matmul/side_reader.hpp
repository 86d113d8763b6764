#pragma once

#include "cpu/fused/simd/tile_sums.hpp"
#include "cpu/range.hpp"
#include "problems/matmul.hpp"

namespace headrace::cpu {

/// Gives tiles of one side of a product: where they lie, or computed into a buffer.
class SideReader {
 public:
  SideReader(const detail::MatrixProduct& product, int side);

  /// Whether a tile's lines are neighbours in memory.
  bool has_adjacent_lines() const { return has_adjacent_lines_; }

  /// Unless the side is plain, `buffer` has room for the tile. Any thread may call it.
  fused::Factor read(Index member, Range lines, Range terms, void* buffer) const;

 private:
  Index offset_of(int operand, Index member, Index line, Index term) const;

  const detail::MatrixProduct& product_;
  int side_;
  bool has_adjacent_lines_ = false;
  ir::Program map_;  // whose one output is the side
};

}  // namespace headrace::cpu
