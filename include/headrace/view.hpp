#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "headrace/cache.hpp"
#include "headrace/device.hpp"
#include "headrace/export.hpp"
#include "headrace/extents.hpp"
#include "headrace/type.hpp"

namespace headrace {

/// A block of one device's memory.
struct Memory {
  Device device;
  void* handle = nullptr;  ///< a host pointer, a CUDA or HIP device pointer, or a cl_mem
  Index bytes = 0;
  bool read_only = false;
  std::shared_ptr<void> owner = {};  ///< keeps the block alive; empty when it is borrowed
  bool indirect = false;             ///< set by View::borrow_each: `handle` is a table of blocks
  CachePolicy cache_policy = CachePolicy::standard;  ///< set by with_policy
};

/// Elements in device memory: a type, a shape, and strides counted in elements, of either sign.
/// Copies share the elements and keep them alive. A view never reaches outside its memory.
class HEADRACE_API View {
 public:
  /// `byte_offset` locates the element whose indices are all zero.
  View(Memory memory, Type type, Index byte_offset, const Extents& shape, const Extents& strides);

  /// Views contiguous memory that the caller owns, last axis fastest. `data` is a host pointer
  /// for the CPU and a device pointer for cuda and hip. A const pointer gives a read-only view.
  template <Element T>
  static View borrow(Device device, T* data, const Extents& shape) {
    return borrow_pointer(device, data, type_of<T>, shape, std::is_const_v<T>);
  }

  /// Views `count` separate blocks of one shape as a batch: axis 0 runs over the table `pointers`,
  /// which is itself in the device's memory. OpenCL has no pointers, and refuses this.
  template <Element T>
  static View borrow_each(Device device, T* const* pointers, Index count, const Extents& shape) {
    return borrow_table(device, pointers, count, type_of<T>, shape, std::is_const_v<T>);
  }

  const Memory& memory() const { return memory_; }
  Device device() const { return memory_.device; }
  Type type() const { return type_; }
  Index byte_offset() const { return byte_offset_; }
  const Extents& shape() const { return shape_; }
  const Extents& strides() const { return strides_; }
  int rank() const { return shape_.rank(); }
  Index size() const;
  bool is_contiguous() const;

  // Each of these gives a view of the same memory.

  /// Elements start, start + step, ... of one axis: `count` of them. The step may be negative.
  View slice(Index start, Index count, Index step = 1, int axis = 0) const;

  /// The elements at one index of an axis, without that axis.
  View at(Index index, int axis = 0) const;

  /// The same order of elements, last axis fastest, in a shape of which one extent may be -1. It is
  /// refused if no strides can describe that, and try_reshape then gives none.
  View reshape(const Extents& shape) const;
  std::optional<View> try_reshape(const Extents& shape) const;

  /// Axis k of the result is axes[k]. A negative one counts from the end.
  View permute(const Extents& axes) const;

  /// With the last two axes exchanged.
  View transposed() const;

  /// Repeats elements along new leading axes and those of extent 1, as NumPy does.
  View broadcast_to(const Extents& shape) const;

 private:
  static View borrow_pointer(Device device, const void* data, Type type, const Extents& shape,
                             bool read_only);

  static View borrow_table(Device device, const void* pointers, Index count, Type type,
                           const Extents& shape, bool read_only);

  Memory memory_;
  Type type_;
  Index byte_offset_;
  Extents shape_;
  Extents strides_;
};

}  // namespace headrace
