#pragma once

// The memory of tensors, for calls that run problems of their own at once. Unlike look() and
// view(), these leave other work pending if they can, and do not wait to hear of bad indices.

#include "array/checks.hpp"

namespace headrace::array {

/// Until the tensor is next written.
View memory_to_read(const Tensor& tensor);

/// No pending work reads it.
View memory_to_write(const Tensor& tensor);

/// The elements of a contiguous tensor that has T's size. This is a look, which may report bad
/// indices.
template <class T>
T host_value(const Tensor& tensor) {
  T value{};
  const View memory = memory_to_read(tensor);
  runtime::run({runtime::reads(memory)}, [&](Queue& queue) {
    queue.download(memory, std::as_writable_bytes(std::span{&value, 1}));
  });
  report_bad_indices(tensor.device());
  return value;
}

/// Whether the memory can be read or written without the tensors' knowing.
bool is_exposed(const Tensor& tensor);

/// Whether a GPU's work on so many elements would take less time than compiling it.
inline bool is_small_for_gpu(const Tensor& x) {
  return x.device().info().backend != Backend::cpu && x.size() <= 1 << 16;
}

/// What a prologue should read: if x is small, its elements stored densely, so that one kernel
/// serves every formula.
Tensor prologue_input(const Tensor& x);

/// A bit for each of the tensor's axes.
inline unsigned all_axes(const Tensor& x) { return (1U << x.rank()) - 1; }

}  // namespace headrace::array
