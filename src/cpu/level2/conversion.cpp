#include "cpu/level2/conversion.hpp"

#include <algorithm>

#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"
#include "problems/tiling.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class T>
T real_part(T value) {
  if constexpr (parts_in<T> == 2) value.imag(0);
  return value;
}

template <class T>
void convert_tile(const Conversion& conversion, Index member, const Tile& tile) {
  const ConversionTerms terms = conversion.terms;
  const Shape from = conversion.source_shape;
  const Shape to = conversion.target_shape;
  const T* const source = pointer_to<T>(conversion.source, member);
  const auto element = [&](Index i, Index j) -> T {
    if (i == j && terms.diagonal == DIAGONAL_UNIT) return round_to<T>(1);
    if (i == j && terms.diagonal == DIAGONAL_REAL)
      return real_part(source[column_start(from, j) + i]);
    if (i == j || references(from, i, j)) return source[column_start(from, j) + i];
    if (terms.mirror == SUM_NONE || !references(from, j, i)) return {};
    return conjugate_if(terms.mirror == SUM_CONJUGATE, source[column_start(from, i) + j]);
  };
  for (Index j = tile.column; j < tile.column + tile.columns; ++j) {
    T* const column = pointer_to<T>(conversion.target, member) + column_start(to, j);
    const Index end = std::min(end_row(to, j), tile.row + tile.rows);
    for (Index i = std::max(first_row(to, j), tile.row); i < end; ++i) {
      column[i] =
          conjugate_if(terms.conjugate != 0, terms.transposed != 0 ? element(j, i) : element(i, j));
    }
  }
}

}  // namespace

void run_conversion(const Conversion& conversion) {
  // The lines of the source that a tile reads across stay in cache until they are used up.
  const Tiling tiling = make_tiling(conversion.target_shape, 256, 64);
  const double bytes = 2 * referenced_elements(conversion.target_shape) *
                       static_cast<double>(size_of(conversion.type) * conversion.members);
  with_stored_type(conversion.type, [&]<class T>(T) {
    for_each_tile(tiling, conversion.members, bytes, [&](Index member, const Tile& tile, int) {
      convert_tile<T>(conversion, member, tile);
    });
  });
}

}  // namespace headrace::cpu
