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

/// How a side's vectors are loaded.
struct TileLoads {
  bool reads_depth;
  int width;
};

/// Of the factor and the windows. The factor's rows may be read up to the next multiple of
/// `row_padding`. Of the product's handles, only the alignment counts.
std::array<TileLoads, 2> loads_of(const GpuQueue& queue, const Product& product, Index row_padding);

/// Whether NVIDIA's matrix instructions multiply this type.
bool sums_by_warps(const GpuQueue& queue, Type type);

class ProductPlan {
 public:
  /// As for loads_of.
  ProductPlan(const GpuQueue& queue, const Product& product, Index row_padding);

  Index partial_bytes() const;

  /// `product` is the plan's, but for its handles and offsets. The partial sums go to `partials`.
  void launch(GpuQueue& queue, const Product& product, detail::Address partials) const;

 private:
  void choose_tiles(const GpuQueue& queue, const Product& product);
  double cycles_for(const DeviceInfo& info, const Product& product, const TileSize& size,
                    Index splits) const;
  Variant variant_of(const GpuQueue& queue, const Product& product) const;

  bool sums_by_warps_;
  int value_bytes_;
  std::array<TileLoads, 2> sides_;
  bool stores_down_;
  bool stores_vectors_;
  TileSize size_{};
  Index tiles_ = 0;
  Index splits_ = 1;
};

}  // namespace headrace::gpu::convolution
