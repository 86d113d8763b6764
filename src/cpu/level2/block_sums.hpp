#pragma once

#include "problems/kernel_types.hpp"

namespace headrace::cpu {

/// Room for this many elements lets a vector of any instruction set start at any row.
inline constexpr Index vector_padding = detail::TILE_ALIGNMENT;

/// The sums of the referenced elements in a block of a matrix. The vectors have the compute type,
/// and begin at the block's first row or column. Sums are added to what is there.
struct BlockSums {
  const void* a;
  Index row;
  Index rows;
  Index column;
  Index columns;
  const void* x_of_columns;  // for row sums
  const void* x_of_rows;     // for column sums
  void* row_sums;            // padded to a multiple of vector_padding
  void* column_sums;
  bool backwards = false;  // the next block lies before this one in memory
};

using SumBlock = void (*)(const detail::Shape&, const detail::ProductTerms&, const BlockSums&);

/// These ignore the diagonal term.
struct BlockSummers {
  SumBlock of(const detail::ProductTerms& terms) const {
    return terms.columns == detail::SUM_NONE ? rows
           : terms.rows == detail::SUM_NONE  ? columns
                                             : both;
  }

  SumBlock rows;
  SumBlock columns;
  SumBlock both;
};

/// The functions for a matrix of `type`.
BlockSummers block_summers(Type type);

}  // namespace headrace::cpu
