#pragma once

// Lets a call work on what a pending array comes from, so that the array need not be stored.

#include "array/node.hpp"

namespace headrace::array {

struct Pending {
  std::shared_ptr<const Node> node;
  std::array<Input, 3> inputs;  // the node drops its own when it is stored
  Device device;

  /// An input that is a node.
  Tensor input(int k) const;
};

/// If the tensor is all of a node of this kind, in its order, and that is not stored yet.
std::optional<Pending> pending_as(Kind kind, const Tensor& tensor);

}  // namespace headrace::array
