#pragma once

// The launch plan of kernels/convolution/product.cl.

#include "gpu/convolution/arguments.hpp"

namespace headrace::gpu::convolution {

struct TileSize {
  std::array<int, 2> lines;  // the rows, and the columns
  std::array<int, 2> held;   // of those, by one thread
  int depth;
  int occupancy;
};

class ProductPlan {
 public:
  /// The factor's rows may be read up to the next multiple of `row_padding`. Of the product's
  /// handles, only the alignment counts.
  ProductPlan(const GpuQueue& queue, const Product& product, Index row_padding = 1);

  Index partial_bytes() const;

  /// `product` is the plan's, but for its handles and offsets. The partial sums go to `partials`.
  void launch(GpuQueue& queue, const Product& product, detail::Address partials) const;

 private:
  struct Side {
    bool reads_depth;
    int width;
  };

  void choose_tiles(const GpuQueue& queue, const Product& product);
  double cycles_for(const DeviceInfo& info, const Product& product, const TileSize& size,
                    Index splits) const;
  Variant variant_of(const GpuQueue& queue, const Product& product) const;

  bool sums_by_warps_;
  int value_bytes_;
  std::array<Side, 2> sides_{};
  bool stores_down_;
  bool stores_vectors_;
  TileSize size_{};
  Index tiles_ = 0;
  Index splits_ = 1;
};

}  // namespace headrace::gpu::convolution
