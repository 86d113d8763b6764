#pragma once

// The true elements of a mask. Each of these needs a Recording.

#include "array/pending.hpp"
#include "array/prologue.hpp"

namespace headrace::array {

/// The first pass of a selection, which has run. The host has read its count.
class Marks {
 public:
  explicit Marks(const Tensor& mask);

  Index count() const { return count_; }

  /// The chosen elements of a tensor of the mask's shape, last axis fastest.
  Tensor chosen(const Tensor& values) const;

  /// Their places along an axis; or with none, in the flattened mask.
  Tensor places(std::optional<int> axis = {}) const;

 private:
  Tensor packed(const Tensor& values) const;

  Device device_;
  Extents shape_;
  Index count_ = 0;
  Tensor bits_;  // on the CPU if the mask is small, so that no kernel is compiled for it
  Tensor totals_;
};

/// The second pass, for a node of Kind::compact. `launch` runs a consumer on the node's values.
void pack(const Node& node, const View& result, const std::function<void(const Consumer&)>& launch);

/// The mask of a pending selection, computed from its bits; or none if packing takes less time than
/// reading all of the values with it.
std::optional<Tensor> dense_mask_of(const Pending& selection);

}  // namespace headrace::array
