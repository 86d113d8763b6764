#include "gpu/convolution/convolution.hpp"

#include "core/index_math.hpp"
#include "gpu/convolution/copies.hpp"
#include "gpu/convolution/product.hpp"
#include "gpu/convolution/winograd.hpp"

namespace headrace::gpu {
namespace convolution {
namespace {

using detail::Windowing;
using detail::WindowPass;

/// The most scratch for one array that grows with the images.
Index room_on(const GpuQueue& queue) {
  return std::min<Index>(256 << 20, queue.device().info().memory_bytes / 32);
}

/// The matrix instructions outrun a gather of single elements. Images that would be read in that
/// way, several times over, are therefore copied to channels-last first.
void copy_images(Windowing& p, const Product& product, const std::array<TileLoads, 2>& loads,
                 Index room, Copies& copies) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const double terms = real(product.members * count_of(product.terms));
  const Index columns = product.phases * count_of(product.columns);
  const auto copy = [&](detail::Images& images, bool is_x, Index lines, Index other_lines) {
    const Index channels = is_x ? p.group_inputs : p.group_outputs;
    const auto extent = is_x ? &detail::Sweep::inputs : &detail::Sweep::outputs;
    const double size =
        real(p.images * p.groups * channels) * real(p.down.*extent * p.across.*extent);
    const double loaded = terms * real(lines) * real(detail::divide_up(other_lines, 128));
    if (channels % 8 == 0 && loaded >= 4 * size && 2 * size <= real(room))
      images = copies.of_images(images, p.groups * channels, p.down.*extent, p.across.*extent);
  };
  const bool windows_are_of_x = p.pass != WindowPass::input_gradient;
  if (loads[1].width == 1)
    copy(windows_are_of_x ? p.x : p.y, windows_are_of_x, columns, product.rows);
  if (loads[0].width == 1 && p.pass == WindowPass::weight_gradient)
    copy(p.y, false, product.rows, columns);
}

void run_implicitly(GpuQueue& queue, const Windowing& given) {
  Windowing p = given;
  Filters filters = filters_of(p);
  Product product = product_of(p, filters);
  const std::array loads = loads_of(queue, product, 1);
  const Index vector = 16 / size_of(p.type);
  Copies copies{given};
  // With one form of weights, few programs serve all layouts.
  const bool copies_weights =
      p.pass != WindowPass::weight_gradient && (loads[0].reads_depth || loads[0].width < vector);
  if (copies_weights) filters = copies.of_filters(filters, product.rows, product.terms.extents[0]);
  if (sums_by_warps(queue, p.type)) copy_images(p, product, loads, room_on(queue), copies);
  if (copies.bytes() > 0) product = product_of(p, filters);

  const ProductPlan plan{queue, product, copies_weights ? vector : 1};
  const Index bytes = copies.bytes() + plan.partial_bytes();
  void* const scratch = bytes > 0 ? queue.scratch(bytes) : nullptr;
  if (!product.factor_handle) product.factor_handle = scratch;
  if (!product.windows_handle) product.windows_handle = scratch;
  copies.launch(queue, scratch);
  plan.launch(queue, product, {scratch, copies.bytes()});
}

}  // namespace
}  // namespace convolution

bool try_convolution_by_products(GpuQueue& queue, const detail::Windowing& windowing) {
  const DeviceInfo& info = queue.device().info();
  if (!detail::convolution::is_product(windowing) ||
      info.max_group_size < convolution::group_size || info.shared_memory_bytes < (32 << 10))
    return false;
  const Index room = convolution::room_on(queue);
  if (convolution::suits_winograd(queue, windowing, room)) {
    convolution::run_winograd(queue, windowing, room);
  } else {
    convolution::run_implicitly(queue, windowing);
  }
  return true;
}

}  // namespace headrace::gpu
