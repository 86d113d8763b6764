#pragma once

// For a framework that keeps its own shapes and strides over the storages of tensors, and makes
// each of its operators from several calls.

#include "headrace/tensor.hpp"

namespace headrace {

/// Any elements of x's storage. The offset and the strides count elements from the storage's start.
HEADRACE_API Tensor as_strided(const Tensor& x, const Extents& shape, const Extents& strides,
                               Index offset);

/// Whether x has each element of its storage once, and can write it.
HEADRACE_API bool fills_storage(const Tensor& x);

/// Whether another tensor, a view or another library can reach x's storage.
HEADRACE_API bool shares_storage(const Tensor& x);

/// x's storage, as a vector of as many elements of another type as fit. It starts x's work.
HEADRACE_API Tensor storage_as(const Tensor& x, Type type);

/// As astype, but the result's axes lie in memory in the order of x's.
HEADRACE_API Tensor astype_in_order(const Tensor& x, Type type);

/// Starts the work that these tensors need, and no other.
HEADRACE_API void evaluate_only(std::span<const Tensor> tensors);

/// While one lives, this thread's calls count as one towards the bound on pending work. So that
/// bound never stores their intermediate results.
class HEADRACE_API Composite {
 public:
  Composite();
  Composite(const Composite&) = delete;
  Composite& operator=(const Composite&) = delete;
  ~Composite();

  /// Starts the pending work, if there is now too much.
  void finish();

 private:
  bool is_open_ = true;
};

namespace runtime {

/// Of the arrays that the device's pool has given out, and the current queue's scratch.
struct MemoryUse {
  Index bytes;
  Index peak_bytes;  ///< since the last reset_peak_memory
};

HEADRACE_API MemoryUse memory_use(Device device);
HEADRACE_API void reset_peak_memory(Device device);

}  // namespace runtime
}  // namespace headrace
