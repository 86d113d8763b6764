#pragma once

// Copies of a convolution's operands in scratch, whose layout lets the product load whole vectors.
// It is the launch plan of kernels/convolution/pack.cl.

#include "gpu/convolution/arguments.hpp"

namespace headrace::gpu::convolution {

/// Up to two. Each function gives its copy's place, whose handle is null and stands for the
/// scratch.
class Copies {
 public:
  explicit Copies(const detail::Windowing& windowing) : p_{&windowing} {}

  /// With adjacent rows, which are padded to whole vectors.
  Filters of_filters(const Filters& filters, Index rows, Index channels);

  /// With adjacent channels.
  detail::Images of_images(const detail::Images& images, Index channels, Index height, Index width);

  /// At the start of the scratch.
  Index bytes() const { return bytes_; }

  void launch(GpuQueue& queue, void* scratch) const;

 private:
  struct Copy {
    Packing packing;
    void* source;
  };

  /// Completes a packing that has its source. `order` has the digits, the fastest in the target
  /// first.
  const Packing& add(void* source, Packing packing, const std::array<Index, 4>& extents,
                     const std::array<int, 4>& order);

  const detail::Windowing* p_;
  std::array<Copy, 2> copies_{};
  int count_ = 0;
  Index bytes_ = 0;
};

}  // namespace headrace::gpu::convolution
