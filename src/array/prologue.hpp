#pragma once

// Fuses pending maps into the loads of work that has kernels of its own, such as a sort.

#include <functional>
#include <span>

#include "headrace/runtime.hpp"
#include "headrace/tensor.hpp"
#include "problems/fused.hpp"

namespace headrace::array {

struct Consumer {
  std::span<const runtime::Access> arrays;  // that it uses besides the prologue's own
  std::function<void(Queue&, const detail::Prologue&)> work;
};

/// Runs the consumer now, on a prologue with an output for each of up to three tensors. These have
/// one device and one shape, which is not empty. The lines run along the axes that have a bit.
void consume(std::span<const Tensor> values, unsigned axes, const Consumer& consumer);

}  // namespace headrace::array
