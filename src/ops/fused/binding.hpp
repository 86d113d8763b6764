#pragma once

#include "ops/fused/parsed_expression.hpp"
#include "problems/fused.hpp"

namespace headrace::ops {

/// One bit for each axis.
using AxisSet = unsigned;

/// Checks the arguments of one call, and lays its operands along the axes of a shape.
class Binding {
 public:
  Binding(const detail::Expression& expression, const Queue& queue, const Arguments& arguments);

  /// For a call that has yet to get the arrays of its results. They are null.
  Binding(const detail::Expression& expression, const Arguments& arguments);

  const lang::Typed& typed() const { return typed_; }
  int operand_count() const { return static_cast<int>(typed_.origins.size()); }

  /// Null for an index.
  const View* array(int operand) const { return arrays_[operand]; }
  std::string_view name(int operand) const {
    return arguments_[typed_.origins[operand].number].name();
  }

  /// The shape that the first `count` operands broadcast to.
  Extents broadcast_shape(int count) const;

  /// Refuses an axis that `shape` lacks. A negative one counts from the end.
  int axis_of(const Extents& shape, Index axis) const;

  /// Gives `space` the axes of `shape`, with strides for the first `count` operands and 0 for the
  /// rest.
  void lay_out(detail::Space& space, const Extents& shape, int count, AxisSet folded) const;

  /// Refuses an output that has another shape.
  void require_output_shape(const Extents& shape) const;

  /// Refuses an output that shares elements, unless it is, all along `space`, the same as an input
  /// from `first_in_place` on.
  void require_apart(const detail::Space& space, int first_in_place) const;

  /// `terms` is how many go into each result of a reduction.
  void bind(detail::Bound& bound, Index terms = 0) const;

 private:
  void set_index_strides(detail::Space& space, int operand, AxisSet folded) const;
  bool are_same_elements(const detail::Space& space, int a, int b) const;

  const lang::Source& source_;
  const Arguments& arguments_;
  const lang::Typed& typed_;
  std::array<const View*, ir::max_operands> arrays_{};
};

/// The stride of `view` along `axis` of a shape of `rank` axes that it broadcasts to.
inline Index broadcast_stride(const View& view, int rank, int axis) {
  const int own = axis - (rank - view.rank());
  return own >= 0 && view.shape()[own] > 1 ? view.strides()[own] : 0;
}

}  // namespace headrace::ops
