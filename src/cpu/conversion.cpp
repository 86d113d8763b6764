#include "cpu/conversion.hpp"

#include "cpu/operands.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// For f16 and bf16, T is their bits.
template <class T>
void convert_members(const Conversion& conversion, T one) {
  const ConversionTerms& terms = conversion.terms;
  const Shape& from = conversion.source_shape;
  const Shape& to = conversion.target_shape;
  for (Index member = 0; member < conversion.members; ++member) {
    const T* const source = pointer_to<T>(conversion.source, member);
    const auto element = [&](Index i, Index j) -> T {
      if (i == j && terms.diagonal == DIAGONAL_UNIT) return one;
      if (i == j && terms.diagonal == DIAGONAL_REAL)
        return std::real(source[column_start(from, j) + i]);
      if (i == j || references(from, i, j)) return source[column_start(from, j) + i];
      if (terms.mirror == SUM_NONE || !references(from, j, i)) return {};
      return conjugate_if(terms.mirror == SUM_CONJUGATE, source[column_start(from, i) + j]);
    };
    for (Index j = 0; j < to.columns; ++j) {
      T* const column = pointer_to<T>(conversion.target, member) + column_start(to, j);
      for (Index i = first_row(to, j); i < end_row(to, j); ++i) {
        column[i] = conjugate_if(terms.conjugate != 0,
                                 terms.transposed != 0 ? element(j, i) : element(i, j));
      }
    }
  }
}

}  // namespace

void run_conversion(const Conversion& conversion) {
  with_type(conversion.type, [&]<class T>(T) { convert_members(conversion, T{1}); });
}

}  // namespace headrace::cpu
