#pragma once

#include "cpu/elementwise.hpp"
#include "cpu/operands.hpp"

namespace headrace::cpu {

/// The operands of one member of a product, and the steps that every schedule shares.
template <class Stored>
class ProductMember {
 public:
  using T = Wide<Stored>;

  ProductMember(const detail::Product& product, Elementwise elementwise, Index member)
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

  /// Adds the products of `count` elements, from (i, j) down its diagonal, with those of `x`.
  void add_diagonal(Index rule, Index i, Index j, Index count, const T* x, T* sums) const {
    if (rule == detail::DIAGONAL_NONE || count <= 0) return;
    const detail::Shape& shape = product_.shape;
    elementwise_.add_diagonal({.rule = rule,
                               .a = a_ + column_start(shape, j) + i,
                               .step = shape.pitch + shape.curve * j + 1,
                               .curve = shape.curve,
                               .x = x,
                               .sums = sums,
                               .count = count});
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
  Elementwise elementwise_;
  const Stored* a_;
  const void* x_;
  std::byte* y_;
  T alpha_;
  T beta_;
};

inline bool x_is_contiguous(const detail::Product& product) {
  return product.x.step == 1 && !product.x.narrow;
}

/// How many elements of x the product reads.
inline Index input_count(const detail::Product& product) {
  return product.terms.rows != detail::SUM_NONE ? product.shape.columns : product.shape.rows;
}

}  // namespace headrace::cpu
