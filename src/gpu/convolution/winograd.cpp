// The tiles of the images go through scratch in chunks: transformed, multiplied, and restored.

#include "gpu/convolution/winograd.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/index_math.hpp"
#include "gpu/convolution/product.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu::convolution {
namespace {

using detail::divide_up;
using detail::Images;
using detail::round_up;
using detail::Windowing;
using detail::WindowPass;

constexpr Index points = 36;
constexpr Index point_bytes = points * sizeof(float);

enum Transform { of_patches, of_tiles, to_tiles, of_filters, to_filters };

const Recipe& winograd_recipe() {
  static const Recipe& recipe =
      *new Recipe{{"common/division.h", "convolution/indices.h", "convolution/arguments.h",
                   "convolution/digits.h", "convolution/winograd.cl"},
                  {"transform_patches", "transform_tiles", "restore_tiles", "transform_filters",
                   "restore_filters"},
                  {"GROUP_SIZE"}};
  return recipe;
}

/// The images that are read in patches, or those that are in tiles.
struct Side {
  const Images& images;
  Index channels;  // of a member
  Index height;
  Index width;

  bool is_planar() const { return std::abs(images.column) <= std::abs(images.channel); }
};

Planes planes_of(Index offset, Index members, Index channels, Index lines, bool lines_are_fast) {
  const Index padded = round_up(lines, 4);
  return {.offset = offset,
          .plane = channels * padded,
          .channel = lines_are_fast ? padded : 1,
          .line = lines_are_fast ? 1 : channels,
          .digits = {radix_of(lines_are_fast ? padded : channels),
                     radix_of(lines_are_fast ? channels : padded)},
          .threads = members * channels * padded,
          .lines = lines};
}

Index end_of(const Planes& planes) {
  return round_up(planes.offset + planes.threads * point_bytes, scratch_alignment);
}

/// An axis of a plain product, and its strides in the two arrays that have it.
struct Axis {
  Index extent;
  Index first;
  Index second;
};

class Winograd {
 public:
  Winograd(const Windowing& p, Index chunk_bytes)
      : p_{p},
        chunk_bytes_{chunk_bytes},
        is_reversed_{p.pass == WindowPass::input_gradient},
        patches_{is_reversed_ ? side_of_y() : side_of_x()},
        tiles_{is_reversed_ ? side_of_x() : side_of_y()},
        tile_count_{p.images * divide_up(tiles_.height, 4) * divide_up(tiles_.width, 4)} {}

  /// Costs are in the time of a multiplication in the product.
  bool pays(const GpuQueue& queue) const {
    const auto real = [](Index value) { return static_cast<double>(value); };
    const double units = real(queue.device().info().compute_units);
    const double gb_per_s = queue.device().dialect().memory_gb_per_s;
    const double move = gb_per_s > 0 ? 800 * units / gb_per_s : 32;  // of one element
    const double pairs = real(p_.groups * p_.group_inputs * p_.group_outputs);
    const double channels = real(p_.groups * (p_.group_inputs + p_.group_outputs));
    const double direct = 9 * pairs * real(p_.images * tiles_.height * tiles_.width);
    const double tiles = real(round_up(tile_count_, 32));
    const double product = points * std::max(tiles * pairs, move * (tiles * channels + pairs));
    const double transforms = move * ((points + 16) * tiles * channels + points * pairs);
    const auto is_short = [](const Side& side) {
      return std::max({side.height, side.width, std::abs(side.images.row),
                       std::abs(side.images.column)}) < 1 << 26;
    };
    return product + transforms + 2e6 * units < direct &&
           pairs * point_bytes <= real(chunk_bytes_) &&
           channels * point_bytes * 64 <= real(chunk_bytes_) && tile_count_ < 1 << 30 &&
           is_short(patches_) && is_short(tiles_);
  }

  void run(GpuQueue& queue) const {
    const Index tile_bytes = point_bytes * p_.groups * (patches_.channels + tiles_.channels);
    const Index chunks = divide_up(tile_count_, chunk_bytes_ / tile_bytes / 4 * 4);
    const Index in_chunk = round_up(divide_up(tile_count_, chunks), 4);
    const bool writes_weights = p_.pass == WindowPass::weight_gradient;
    const Planes filters =
        planes_of(0, p_.groups, patches_.channels, tiles_.channels, !writes_weights);
    const auto planes_for = [&](const Side& side, Index offset, Index count) {
      return planes_of(offset, p_.groups, side.channels, count, side.is_planar());
    };
    const Planes all_patches = planes_for(patches_, end_of(filters), in_chunk);
    const Planes all_tiles = planes_for(tiles_, end_of(all_patches), in_chunk);
    const ProductPlan plan{queue, product_among(filters, all_patches, all_tiles, nullptr), 4};
    void* const scratch = queue.scratch(end_of(all_tiles) + plan.partial_bytes());

    const Images& result = writes_weights ? p_.weights : tiles_.images;
    const Kernels& kernels =
        queue.kernels({.recipe = &winograd_recipe(),
                       .access = {.short_coordinates = true,
                                  .policies = queue.policies_for(std::array{result.policy})},
                       .constants = {group_size}});
    const auto launch = [&](Transform transform, const auto& place, const Planes& planes,
                            const auto&... others) {
      queue.launch(kernels[transform], {divide_up(planes.threads, group_size), group_size, true},
                   place, planes, others..., scratch);
    };
    if (!writes_weights) launch(of_filters, filter_place(), filters, p_.weights.handle);
    for (Index first = 0; first < tile_count_; first += in_chunk) {
      // The last chunk is filled up with zeros, so that one plan serves all.
      Planes patches = all_patches;
      Planes tiles = all_tiles;
      patches.lines = tiles.lines = std::min(in_chunk, tile_count_ - first);
      launch(of_patches, tiled(queue, patches_, first), patches, patches_.images.handle);
      if (writes_weights)
        launch(of_tiles, tiled(queue, tiles_, first), tiles, tiles_.images.handle);
      plan.launch(queue, product_among(filters, all_patches, all_tiles, scratch),
                  {scratch, end_of(all_tiles)});
      if (writes_weights) {
        launch(to_filters, filter_place(), filters, first > 0 ? 1 : 0, p_.weights.handle);
      } else {
        const RowPlace bias{p_.bias.offset, tiles_.channels * p_.bias.channel, p_.bias.channel};
        launch(to_tiles, tiled(queue, tiles_, first), tiles, bias, tiles_.images.handle,
               p_.bias.handle);
      }
    }
  }

 private:
  Side side_of_x() const { return {p_.x, p_.group_inputs, p_.down.inputs, p_.across.inputs}; }
  Side side_of_y() const { return {p_.y, p_.group_outputs, p_.down.outputs, p_.across.outputs}; }

  /// The input gradient is a convolution of y with the filters turned round.
  FilterPlace filter_place() const {
    const Filters filters = filters_of(p_);
    FilterPlace place = static_cast<const FilterPlace&>(filters);
    if (!is_reversed_) return place;
    place.offset += 2 * (place.down + place.across) * Index{sizeof(float)};
    place.down = -place.down;
    place.across = -place.across;
    return place;
  }

  TiledImages tiled(const GpuQueue& queue, const Side& side, Index first_tile) const {
    const Images& i = side.images;
    const auto start = [&](const detail::Sweep& sweep) {
      return &side == &tiles_ ? 0 : is_reversed_ ? sweep.padding - 2 : -sweep.padding;
    };
    const Index strides = (side.width | i.row | i.channel | i.image) * Index{sizeof(float)};
    return {.offset = i.offset,
            .image = i.image,
            .member = side.channels * i.channel,
            .channel = i.channel,
            .row = i.row,
            .column = i.column,
            .height = side.height,
            .width = side.width,
            .top = start(p_.down),
            .left = start(p_.across),
            .tiles = {radix_of(divide_up(tiles_.width, 4)), radix_of(divide_up(tiles_.height, 4))},
            .first_tile = first_tile,
            .has_vectors = i.column == 1 && is_aligned(queue, {i.handle, i.offset, strides}, 16)};
  }

  Product product_among(const Planes& filters, const Planes& patches, const Planes& tiles,
                        void* scratch) const {
    const bool writes_weights = p_.pass == WindowPass::weight_gradient;
    const Planes& factor = writes_weights ? tiles : filters;
    const Planes& result = writes_weights ? filters : tiles;
    const Axis channels{patches_.channels, patches.channel, filters.channel};
    const Axis lines{patches.lines, patches.line, tiles.line};
    const Axis& columns = writes_weights ? channels : lines;
    const Axis& terms = writes_weights ? lines : channels;
    const auto digits_of = [](const Axis& axis) {
      return Digits{{axis.extent, 1, 1}, {{axis.first, axis.second, 0, 0}, {}, {}}};
    };
    const auto rows_in = [&](const Planes& planes) {
      return RowPlace{planes.offset, planes.plane,
                      &planes == &tiles ? tiles.channel : filters.line};
    };
    Product product{};
    product.members = points * p_.groups;
    product.rows = tiles_.channels;
    product.columns = digits_of(columns);
    product.terms = digits_of(terms);
    product.height = product.width = product.phases = 1;
    product.first_phase = {{}, 0, {columns.extent, 1}, {1, 1}};
    product.factor = rows_in(factor);
    product.windows = {patches.offset, patches.plane, 0};
    product.result = rows_in(result);
    product.type = Type::f32;
    product.factor_handle = product.windows_handle = product.result_handle = scratch;
    return product;
  }

  const Windowing& p_;
  Index chunk_bytes_;
  bool is_reversed_;
  Side patches_;
  Side tiles_;
  Index tile_count_;
};

}  // namespace

bool suits_winograd(const GpuQueue& queue, const Windowing& p, Index chunk_bytes) {
  const auto suits = [](const detail::Sweep& sweep) {
    return sweep.taps == 3 && sweep.stride == 1 && sweep.dilation == 1;
  };
  return p.type == Type::f32 && suits(p.down) && suits(p.across) &&
         Winograd{p, chunk_bytes}.pays(queue);
}

void run_winograd(GpuQueue& queue, const Windowing& p, Index chunk_bytes) {
  Winograd{p, chunk_bytes}.run(queue);
}

}  // namespace headrace::gpu::convolution
