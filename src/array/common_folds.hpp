#pragma once

// Finds a fold that a program asks for twice, as conjugate gradients do with their residual.

#include "array/node.hpp"

namespace headrace::array {

/// One of this thread's latest folds, if it is still pending and has the same results. Otherwise
/// null, and this fold is remembered.
std::shared_ptr<Node> earlier_equal_of(const std::shared_ptr<Node>& fold);

}  // namespace headrace::array
