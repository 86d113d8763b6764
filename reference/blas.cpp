#include "reference/blas.hpp"

#include <array>
#include <cmath>

namespace headrace::reference {
namespace {

/// Adds term(sum, i) for each i, in pieces, which keeps a long sum's own error small.
Sum sum_over(Index length, const auto& term) {
  constexpr Index piece = Index{1} << 16;
  std::vector<Sum> pieces((length + piece - 1) / piece);
#pragma omp parallel for if (pieces.size() > 1)
  for (Index k = 0; k < std::ssize(pieces); ++k) {
    Sum sum;
    for (Index i = k * piece; i < std::min((k + 1) * piece, length); ++i) term(sum, i);
    pieces[k] = sum;
  }
  Sum total;
  for (const Sum& part : pieces) total.add(1, part);
  return total;
}

/// a*b + c*d
Sum two_products(Complex a, Complex b, Complex c, Complex d) { return Sum{}.add(a, b).add(c, d); }

std::array<Complex, 9> numbers_of(const Vectors& x, Index member) {
  std::array<Complex, 9> numbers;
  for (Index k = 0; k < x.layout.length; ++k) numbers.at(k) = x.at(member, k);
  return numbers;
}

/// What storing a sum in a 16-bit type may add to its error: half a unit in the last place.
double storage_rounding(Type type, Complex result) {
  if (type == Type::f16) return std::max(std::abs(result.real()) * 0x1p-11, 0x1p-25);
  return type == Type::bf16 ? std::abs(result.real()) * 0x1p-8 : 0;
}

}  // namespace

Sum row_times(const Matrices& a, Index member, Index row, const Vectors& x) {
  const MatrixLayout layout = a.layout;
  const bool is_hermitian = a.structure == Structure::hermitian;
  Index before = a.is_transposed ? layout.above : layout.below;
  Index after = a.is_transposed ? layout.below : layout.above;
  if (is_hermitian || a.structure == Structure::symmetric) before = after = std::max(before, after);
  const Index end = std::min(a.is_transposed ? layout.rows : layout.columns, row + after + 1);
  const Index element_bytes = size_of(a.elements.type);
  Sum sum;
  for (Index column = std::max<Index>(row - before, 0); column < end; ++column) {
    // Each element of a stored row is in a cache line of its own.
    if (const Index ahead = column + 16; !a.is_transposed && layout.stores(row, ahead)) {
      __builtin_prefetch(a.elements.bytes + layout.position(member, row, ahead) * element_bytes);
    }
    const bool swapped = a.is_transposed || !layout.stores(row, column);
    Complex element = a.elements[swapped ? layout.position(member, column, row)
                                         : layout.position(member, row, column)];
    if (a.is_conjugated || (swapped && is_hermitian)) element = std::conj(element);
    if (row == column && is_hermitian) element = element.real();
    if (row == column && a.has_unit_diagonal) element = 1;
    sum.add(element, x.at(member, column));
  }
  return sum;
}

Sum updated(const Update& update, Complex old, const Vectors& x, const Vectors& y, Index member,
            Index i, Index j) {
  const auto prime = [&](Complex value) { return update.conjugates ? std::conj(value) : value; };
  Sum sum = Sum{}.add(old, 1).add(update.alpha, Sum{}.add(x.at(member, i), prime(y.at(member, j))));
  if (update.has_rank_2) {
    sum.add(prime(update.alpha), Sum{}.add(y.at(member, i), prime(x.at(member, j))));
  }
  if (update.structure == Structure::hermitian && i == j) sum.value.imag(0);
  return sum;
}

Sum dot_of(const Vectors& x, const Vectors& y, Index member, bool conjugates_x) {
  return sum_over(x.layout.length, [&](Sum& sum, Index i) {
    sum.add(conjugates_x ? std::conj(x.at(member, i)) : x.at(member, i), y.at(member, i));
  });
}

Sum nrm2_of(const Vectors& x, Index member) {
  const Real norm = std::sqrt(dot_of(x, x, member, true).value.real());
  return {norm, static_cast<double>(norm)};
}

Sum asum_of(const Vectors& x, Index member) {
  return sum_over(x.layout.length,
                  [&](Sum& sum, Index i) { sum.add(Sum::size_of(x.at(member, i)), 1); });
}

Index place_of_extreme(const Vectors& x, Index member, double sign) {
  const bool is_double = real_type(x.elements.type) == Type::f64;
  Index place = -1;
  double extreme = 0;
  for (Index i = 0; i < x.layout.length; ++i) {
    const double exact = sign * Sum::size_of(x.at(member, i));
    const double size = is_double ? exact : static_cast<float>(exact);
    if (place >= 0 && size <= extreme) continue;
    extreme = size;
    place = i;
  }
  return place;
}

double rotg_error(const Vectors& before, const Vectors& after, Index member) {
  const Type type = after.elements.type;
  const auto was = numbers_of(before, member), is = numbers_of(after, member);
  const Complex a = was[0], b = was[1], c = is[2].real(), s = is[3];
  return std::max({error_of(type, is[0], two_products(c, a, s, b)),
                   error_of(type, 0, two_products(c, b, -std::conj(s), a)),
                   error_of(type, 1, two_products(c, c, std::conj(s), s))});
}

double rotmg_error(const Vectors& before, const Vectors& after, Index member) {
  const Type type = after.elements.type;
  const auto was = numbers_of(before, member), is = numbers_of(after, member);
  const Complex x = was[2], y = was[3];
  const double flag = is[4].real();
  if (flag == -2) return was[1] * y == 0.0 ? 0 : INFINITY;
  const Complex h11 = flag == 0 ? 1 : is[5], h21 = flag > 0 ? -1 : is[6];
  const Complex h12 = flag > 0 ? 1 : is[7], h22 = flag == 0 ? 1 : is[8];
  return std::max(
      {error_of(type, is[2], two_products(h11, x, h12, y)),
       error_of(type, 0, two_products(h21, x, h22, y)),
       error_of(type, is[0] * is[2] * is[2], two_products(was[0] * x, x, was[1] * y, y))});
}

double error_of(Type type, Complex result, const Sum& expected) {
  const auto distance = static_cast<double>(std::sqrt(std::norm(Wide{result} - expected.value)));
  if (!std::isfinite(distance) || !std::isfinite(expected.scale)) return INFINITY;
  const double excess = distance - storage_rounding(type, result);
  return excess > 0 ? excess / expected.scale : 0;
}

double change_of(Complex result, Complex old) {
  return result == old || (std::isnan(result.real()) && std::isnan(old.real())) ? 0 : INFINITY;
}

}  // namespace headrace::reference
