#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "headrace/extents.hpp"

namespace headrace::cpu::fused {

inline constexpr int max_axes = 2 * (max_rank + 1);

/// A list with an item for each of some axes. It never allocates.
template <class T>
class AxisList {
 public:
  void push(const T& item) { items_[size_++] = item; }
  int size() const { return size_; }
  T& operator[](int k) { return items_[k]; }
  const T& operator[](int k) const { return items_[k]; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }

  bool operator==(const AxisList& other) const { return std::ranges::equal(*this, other); }

  /// Puts it after every item whose key is no greater, in a list that is sorted.
  template <class Key>
  void insert(const T& item, const Key& key) {
    int k = size_++;
    for (; k > 0 && key(items_[k - 1]) > key(item); --k) items_[k] = items_[k - 1];
    items_[k] = item;
  }

 private:
  std::array<T, max_axes> items_;
  int size_ = 0;
};

/// An axis of a tile, with its strides in two layouts.
struct Dim {
  Index extent;
  Index from;
  Index to;

  bool operator==(const Dim&) const = default;
};

using Dims = AxisList<Dim>;

/// Gives the offsets of a box one more axis, which is the slowest.
inline void repeat_along(std::vector<Index>& offsets, Index extent, Index stride) {
  const Index inner = std::ssize(offsets);
  offsets.resize(inner * extent);
  for (Index step = 1; inner == 1 && step < extent; ++step)
    offsets[step] = offsets[0] + step * stride;
  for (Index step = 1, k = inner; inner > 1 && step < extent; ++step) {
    for (Index i = 0; i < inner; ++i) offsets[k++] = offsets[i] + step * stride;
  }
}

/// The offset of each point of a box, by one of its strides, with the first axis fastest.
inline void list_offsets(std::vector<Index>& offsets, std::span<const Dim> dims,
                         Index Dim::* stride) {
  offsets.assign(1, 0);
  for (const Dim& dim : dims) repeat_along(offsets, dim.extent, dim.*stride);
}

}  // namespace headrace::cpu::fused
