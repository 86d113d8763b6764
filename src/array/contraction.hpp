#pragma once

// The sum of the products of two tensors along some axes: what matmul, tensordot and einsum share.
// All of these need a Recording.

#include "array/recorder.hpp"

namespace headrace::array {

/// A bit for each label.
using LabelSet = std::uint64_t;

LabelSet set_of(const Extents& labels);

/// A tensor whose axes have different labels, from 0 to 63. None has an extent of 1, so two axes
/// with one label have one extent.
struct Labelled {
  /// It drops the axes of extent 1.
  Labelled(const Tensor& tensor, const Extents& its_labels);

  /// A view with these axes, among which are all its own. The others have an extent of 1.
  Tensor arranged(const Extents& order) const;

  Tensor values;
  Extents labels;
};

/// The sum of a * b along the axes that have a label of both, unless that is kept.
/// `is_in_order` says that the result will have to be contiguous, in the order of its labels.
Labelled contract(std::string_view operation, const Labelled& a, const Labelled& b, LabelSet kept,
                  bool is_in_order = false);

/// The sum of a * b along some of the axes that they broadcast to, as a pending fold.
Tensor sum_of_products(std::string_view operation, const Tensor& a, const Tensor& b,
                       const Extents& axes);

/// With no more multiplications than this, a product is always a fold.
Index most_folded_products(Device device);

}  // namespace headrace::array
