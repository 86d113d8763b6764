#pragma once

#include <algorithm>

#include "cpu/level2/elementwise.hpp"
#include "cpu/operands.hpp"
#include "cpu/range.hpp"

namespace headrace::cpu {

/// The operands of one member of a product, and the steps that every schedule shares.
template <class Stored>
class ProductMember {
 public:
  using T = Wide<Stored>;

  ProductMember(const detail::Product& product, const Elementwise& elementwise, Index member)
      : product_{product},
        elementwise_{elementwise},
        a_{pointer_to<Stored>(product.a, member)},
        x_{pointer_to<std::byte>(product.x.address, member)},
        y_{pointer_to<std::byte>(product.y.address, member)},
        alpha_{value_of<T>(product.alpha, member)},
        beta_{value_of<T>(product.beta, member)} {}

  const Stored* a() const { return a_; }

  /// If not, neither A nor x may be read.
  bool has_sums() const { return alpha_ != T{}; }

  /// x where it lies, which is of use if x_is_contiguous.
  const T* x() const { return static_cast<const T*>(x_); }

  void gather_x(Index first, Index end, T* target) const {
    if (product_.x.narrow) {
      gather(static_cast<const Stored*>(x_), product_.x.step, first, end - first, target);
    } else {
      gather(x(), product_.x.step, first, end - first, target);
    }
  }

  /// The products of the elements from (i, j) down its diagonal with those of `x`.
  DiagonalTerms diagonal(Index rule, Index i, Index j, const T* x) const {
    return {rule, a_ + column_start(product_.shape, j) + i, x};
  }

  /// For a shape without a curve.
  void add_diagonals(std::span<const DiagonalTerms> diagonals, Index count, T* sums) const {
    elementwise_.add_diagonals({diagonals, product_.shape.pitch + 1, 0, sums, count});
  }

  /// Adds the diagonal term, if there is one, of `count` outputs from `first`.
  void add_main_diagonal(Index first, Index count, const T* x, T* sums) const {
    if (product_.terms.diagonal == detail::DIAGONAL_NONE) return;
    const detail::Shape& shape = product_.shape;
    const DiagonalTerms terms = diagonal(product_.terms.diagonal, first, first, x);
    elementwise_.add_diagonals(
        {{&terms, 1}, shape.pitch + shape.curve * first + 1, shape.curve, sums, count});
  }

  void multiply_narrow_band(std::span<const DiagonalTerms> diagonals, Range outputs) const {
    elementwise_.multiply_narrow_band({diagonals, product_.shape.pitch + 1, &alpha_, &beta_,
                                       y_ + outputs.first * Index{sizeof(T)}, outputs.size()});
  }

  void store_outputs(Index first, Index count, const T* sums) const {
    const Index size = product_.y.narrow ? sizeof(Stored) : sizeof(T);
    elementwise_.store_outputs({.alpha = &alpha_,
                                .beta = &beta_,
                                .sums = sums,
                                .y = y_ + first * product_.y.step * size,
                                .step = product_.y.step,
                                .narrow = product_.y.narrow,
                                .count = count});
  }

 private:
  const detail::Product& product_;
  const Elementwise& elementwise_;
  const Stored* a_;
  const void* x_;
  std::byte* y_;
  T alpha_;
  T beta_;
};

inline bool x_is_contiguous(const detail::Product& product) {
  return product.x.step == 1 && !product.x.narrow;
}

/// Whether no element needs widening and every output of every member has terms to sum, which the
/// fastest schedules rely on.
inline bool is_plain(const detail::Product& product) {
  const bool has_rows = product.terms.rows != detail::SUM_NONE;
  const bool has_host_scalars = !product.alpha.address.handle && !product.beta.address.handle;
  // An alpha may become 0 only when it is rounded to single precision.
  return product.type == compute_type(product.type) && has_host_scalars &&
         std::complex<float>{product.alpha.value} != 0.0F &&
         product.outputs == (has_rows ? product.shape.rows : product.shape.columns);
}

/// How many elements of x the product reads.
inline Index input_count(const detail::Product& product) {
  return std::max(product.sums_rows() ? product.column_shift + product.shape.columns : 0,
                  product.sums_columns() ? product.row_shift + product.shape.rows : 0);
}

}  // namespace headrace::cpu
