#include "gpu/level2/arguments.hpp"
#include "gpu/level2/band_product.hpp"
#include "gpu/level2/dense_product.hpp"
#include "gpu/level2/packed_product.hpp"
#include "gpu/level2/panel_product.hpp"
#include "gpu/level2/routines.hpp"
#include "gpu/level2/small_product.hpp"
#include "gpu/level2/thin_product.hpp"
#include "gpu/level2/tile_product.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

bool try_band(GpuQueue& queue, const detail::Product& product) {
  return run_tuned(queue, Family::band_product, product, [&](const Settings& settings) {
    const auto try_with = [&](const Settings& chosen) {
      return try_band_product(queue, with_tuned_policy(queue, product, chosen),
                              choose_band_policy(queue, product, chosen));
    };
    // A tuned buffer may be too small for a band that the usual one holds.
    return try_with(settings) || (settings != Settings{} && try_with({}));
  });
}

/// For rectangles whose columns or rows are too short for dense_chunk.h. A call that does not fill
/// the device many times is better cut finer than these kernels cut it.
bool try_short_sides(GpuQueue& queue, const detail::Product& product) {
  const Index bytes =
      product.members * product.shape.rows * product.shape.columns * size_of(product.type);
  return bytes >= queue.device().info().compute_units * (128 << 10) && !product.in_place &&
         (try_thin_product(queue, product) || try_panel_product(queue, product));
}

/// For structured matrices and batches whose members a group takes through local memory.
bool try_local_buffer(GpuQueue& queue, const detail::Product& product) {
  const bool prefers_panels = product.shape.curve == 0 && product.shape.rows > 64;
  return (prefers_panels && try_packed_product(queue, product)) ||
         (is_small(product) &&
          try_small_product(queue, product, choose_small_policy(queue, product))) ||
         (!prefers_panels && try_packed_product(queue, product)) || try_band(queue, product);
}

Family family_of(const detail::Product& product) {
  if (product.is_dense())
    return product.sums_rows() ? Family::dense_product : Family::dense_product_t;
  if (product.is_mirrored()) return Family::mirrored_product;
  return product.sums_rows() ? Family::triangle_product : Family::triangle_product_t;
}

}  // namespace

void run_product(GpuQueue& queue, const detail::Product& product) {
  const bool dense = product.is_dense();
  const bool reads_matrix = product.shape.rows > 0 && !product.alpha.is_known_zero();
  if (reads_matrix && !product.is_block) {
    if (dense && try_short_sides(queue, product)) return;
    if ((!dense || product.members > 1) && try_local_buffer(queue, product)) return;
  }
  run_tuned(queue, family_of(product), product, [&](const Settings& settings) {
    const detail::Product tuned = with_tuned_policy(queue, product, settings);
    if (dense)
      return run_dense_product(queue, tuned, choose_dense_policy(queue, product, settings));
    const GpuDevice& device = queue.device();
    run_tile_product(queue, tuned,
                     choose_tile_policy(device.info(), device.dialect(), product, settings));
  });
}

}  // namespace headrace::gpu
