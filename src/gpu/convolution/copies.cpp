#include "gpu/convolution/copies.hpp"

#include "core/index_math.hpp"

namespace headrace::gpu::convolution {
namespace {

const Recipe& pack_recipe() {
  static const Recipe& recipe =
      *new Recipe{{"common/division.h", "common/words.h", "convolution/arguments.h",
                   "convolution/digits.h", "convolution/pack.cl"},
                  {"pack"},
                  {"GROUP_SIZE"}};
  return recipe;
}

Packing packing_from(Index offset, Index rows, Index row, const std::array<Index, 4>& strides) {
  Packing packing{};
  packing.from_offset = offset;
  packing.rows = rows;
  packing.row = row;
  std::ranges::copy(strides, packing.from);
  return packing;
}

}  // namespace

const Packing& Copies::add(void* source, Packing packing, const std::array<Index, 4>& extents,
                           const std::array<int, 4>& order) {
  const Index width = 16 / size_of(p_->type);
  const Index vectors = detail::divide_up(packing.rows, width);
  packing.to_offset = bytes_;
  packing.vector_blocks = radix_of(detail::divide_up(vectors, group_size / PACKED_LINES));
  packing.lines = 1;
  for (const int digit : order) {
    packing.to[digit] = packing.lines * vectors * width;
    packing.lines *= extents[digit];
    if (digit < 3) packing.digits[digit] = radix_of(extents[digit]);
  }
  bytes_ += detail::round_up(packing.lines * vectors * 16, scratch_alignment);
  return (copies_.at(count_++) = {packing, source}).packing;
}

Filters Copies::of_filters(const Filters& f, Index rows, Index channels) {
  const Packing& made =
      add(f.handle, packing_from(f.offset, rows, f.row, {f.across, f.down, f.channel, f.member}),
          {p_->across.taps, p_->down.taps, channels, p_->groups}, {2, 0, 1, 3});
  return {{made.to_offset, made.to[3], 1, made.to[2], made.to[1], made.to[0]}, nullptr};
}

detail::Images Copies::of_images(const detail::Images& i, Index channels, Index height,
                                 Index width) {
  const Packing& made =
      add(i.handle, packing_from(i.offset, channels, i.channel, {i.column, i.row, i.image, 0}),
          {width, height, p_->images, 1}, {0, 1, 2, 3});
  return {nullptr, made.to_offset, made.to[2], 1, made.to[1], made.to[0]};
}

void Copies::launch(GpuQueue& queue, void* scratch) const {
  for (const auto& [packing, source] : std::span{copies_}.first(count_)) {
    const bool is_short = std::max(packing.lines, packing.rows) < 1 << 30;
    const Kernels& kernels = queue.kernels({.recipe = &pack_recipe(),
                                            .type = p_->type,
                                            .access = {.short_coordinates = is_short},
                                            .constants = {group_size}});
    const Index groups =
        packing.vector_blocks.value * detail::divide_up(packing.lines, PACKED_LINES);
    queue.launch(kernels[0], {groups, group_size, true}, packing, source, scratch);
  }
}

}  // namespace headrace::gpu::convolution
