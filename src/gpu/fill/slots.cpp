#include "gpu/fill/slots.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/index_math.hpp"
#include "core/position.hpp"
#include "gpu/division.hpp"

namespace headrace::gpu {

using namespace detail;

const Recipe& fill_recipe(std::vector<std::string_view> files, std::string kernel,
                          std::vector<std::string_view> constants) {
  files.insert(files.begin(), {"fused/arithmetic.h", "common/division.h", "common/words.h",
                               "fill/terms.h", "fill/walk.h", "fill/slots.h"});
  constants.insert(constants.begin(), {"RANK", "ROW_AXIS", "UNIT_BYTES", "ADJACENT"});
  return *new Recipe{std::move(files), {std::move(kernel)}, std::move(constants)};
}

Slots::Slots(GpuQueue& queue, const Space& space, Index unit_bytes, Address target,
             CachePolicy tuned)
    : queue_{queue}, tuned_{tuned}, unit_bytes_{unit_bytes}, rank_{space.rank} {
  static_assert(FILL_AXES == std::tuple_size_v<decltype(Space::axes)>);
  for (int a = 0; a < rank_; ++a) {
    walk_.axes[a].extent = space.axes[a].extent;
    std::copy_n(space.axes[a].strides.begin(), FILL_OPERANDS, walk_.axes[a].strides);
  }
  walk_.row_length = space.axes[0].extent;
  set_memory(TARGET, target);
}

void Slots::set_memory(int operand, Address address) {
  policies_[operand] = address.policy;
  walk_.starts[operand] = address.offset;
  walk_.heads[operand] =
      (position_of(queue_.device().info(), address.handle, address.offset) & (CHUNK_BYTES - 1)) /
      unit_bytes_;
}

void Slots::set_index(Index first, Index head) {
  walk_.starts[INDEX] = first;
  walk_.heads[INDEX] = head;
}

bool Slots::is_in_phase() const {
  Index differences = walk_.heads[TARGET] - walk_.heads[INDEX];
  for (int a = 1; a < rank_; ++a)
    differences |= walk_.axes[a].strides[TARGET] - walk_.axes[a].strides[INDEX];
  return (differences & (vector() - 1)) == 0;
}

Index Slots::longest_head(int operand) const {
  Index strides = vector();
  for (int a = 1; a < rank_; ++a) strides |= walk_.axes[a].strides[operand];
  const Index common = strides & -strides;
  return walk_.heads[operand] % common + vector() - common;
}

void Slots::cut_rows(Index head, Index spare) {
  const std::span axes = std::span{walk_.axes}.first(rank_);
  const auto step = [](const FillAxis& axis) { return std::abs(axis.strides[TARGET]); };
  const Index row_step = step(axes[0]);
  axes[0].extent = divide_up(walk_.row_length + head, vector()) + spare;
  std::ranges::sort(axes, {}, step);
  row_axis_ = static_cast<int>(std::ranges::find(axes, row_step, step) - axes.begin());
  walk_.slots = 1;
  for (FillAxis& axis : axes) {
    const Divisor divisor = divisor_for(axis.extent);
    axis.multiplier = divisor.multiplier;
    axis.shift = divisor.shift;
    walk_.slots *= axis.extent;
  }
}

// Slots past the end go on along the last axis, so they count too.
bool Slots::fits_32_bits() const {
  constexpr Index most_idle_slots = 1 << 14;
  auto reach = static_cast<double>(walk_.slots);
  for (int k = 0; k < FILL_OPERANDS; ++k) {
    double units = std::abs(static_cast<double>(k == INDEX ? walk_.starts[k] : 0));
    Index faster_slots = 1;
    for (int a = 0; a < rank_; ++a) {
      const FillAxis& axis = walk_.axes[a];
      const Index extent = axis.extent + (a + 1 < rank_ ? 0 : most_idle_slots / faster_slots + 1);
      units += static_cast<double>(extent * (a == row_axis_ ? vector() : 1)) *
               std::abs(static_cast<double>(axis.strides[k]));
      faster_slots *= axis.extent;
    }
    reach = std::max(reach, units);
  }
  return reach < short_coordinate_limit;
}

const std::shared_ptr<void>& Slots::kernel(const Recipe& recipe, Type real,
                                           std::initializer_list<int> constants) const {
  Variant variant{
      .recipe = &recipe,
      .type = real,
      .access = {.short_coordinates = fits_32_bits(),
                 .policies = queue_.policies_for(policies_, tuned_)},
      .constants = {rank_, row_axis_, static_cast<int>(unit_bytes_), is_adjacent() ? 1 : 0}};
  std::ranges::copy(constants, variant.constants.begin() + 4);
  return queue_.kernels(variant)[0];
}

}  // namespace headrace::gpu
