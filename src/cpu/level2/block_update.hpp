#pragma once

#include "problems/level2.hpp"

namespace headrace::cpu {

/// The update of the referenced elements in one tile of one member.
struct BlockUpdate {
  detail::Tile tile;
  Index member;
  const void* alpha;      // conjugated already, if the terms say so
  const void* x_of_rows;  // contiguous, from the tile's first row
  const void* y_of_rows;  // likewise, for rank 2
};

using UpdateBlock = void (*)(const detail::Update&, const BlockUpdate&);

struct BlockUpdaters {
  UpdateBlock rank_1;
  UpdateBlock rank_2;
};

/// The functions for a matrix of `type`, if it is its own compute_type.
BlockUpdaters block_updaters(Type type);

}  // namespace headrace::cpu
