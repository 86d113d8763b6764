#pragma once

// Writes at places that are themselves a tensor's values. Each of these needs a Recording.

#include "array/gather.hpp"
#include "problems/index.hpp"

namespace headrace::array {

/// The input; or a stored copy, if writing to x could change it.
Tensor apart_from(const Tensor& x, const Tensor& input);

/// The value of an assignment to x, with x's type and device, and apart from x.
Tensor assigned_value(const Tensor& x, const Operand& value);

/// Some elements of a tensor, which are about to be written in place. Pending readers keep the old
/// values. Nothing that is recorded while this lives may read the tensor.
class ScatterTarget {
 public:
  ScatterTarget(std::string_view operation, const Tensor& x);

  /// Adds the indices of an axis, and checks them. Where one is out of range, nothing is written.
  void index(int axis, const Tensor& indices);

  /// Adds places that are in range wherever they are not skipped.
  void index(Places places) { places_.push_back(std::move(places)); }

  void skip(const Tensor& is_skipped);

  /// Combines the elements with `value`, which has their type and broadcasts to their shape. In
  /// that shape the places' axes replace the indexed ones, and start at `first`.
  void write(detail::Combination combination, const Tensor& value, int first,
             bool are_distinct = false) &&;

 private:
  /// The offset of each place is lowest + key * stride.
  struct Keys {
    Tensor values;
    Index limit;
    Index lowest;
    Index stride;
  };

  /// For places that broadcast to `shape`, with one axis.
  Keys take_keys(const Extents& shape);

  /// How many of these axes, from the last, lie in memory as one.
  int axes_in_row(std::span<const int> axes, bool is_sorted) const;

  std::string_view operation_;
  Tensor x_;
  View memory_;
  std::vector<Places> places_;
  std::optional<Tensor> is_skipped_;
};

}  // namespace headrace::array
