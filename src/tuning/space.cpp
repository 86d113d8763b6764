#include "tuning/space.hpp"

#include <algorithm>

namespace headrace::detail::tuning {
namespace {

using enum Knob;

bool is_level2(Family family) { return family <= Family::rank_update; }

std::vector<Choices> gpu_knobs(Family family) {
  const Choices groups{group_size, {128, 256, 512}};
  const Choices large_groups{group_size, {128, 256, 512, 1024}};
  const Choices resident{resident_groups, {2, 3, 4, 6, 8}};
  switch (family) {
    case Family::mirrored_product:
    case Family::triangle_product:
    case Family::triangle_product_t:
      return {{rows_per_thread, {1, 2, 4, 8}},
              {columns_per_step, {2, 4, 8}},
              {warps_down, {1, 2, 4}},
              {warps_across, {2, 4, 8}},
              {tile_columns, {32, 64, 128, 256}},
              resident,
              {slices, {4, 8, 16}}};
    case Family::dense_product:
    case Family::dense_product_t: return {groups, {columns_per_step, {2, 4, 8}}};
    case Family::band_product: return {groups, {buffer_kib, {12, 18, 24, 36, 47}}};
    case Family::rank_update:
      return {{rows_per_thread, {1, 2, 4, 8}},
              {columns_per_step, {1, 2, 4}},
              groups,
              {threads_down, {64, 128, 256}},
              resident};
    case Family::map:
      return {large_groups, {bytes_per_thread, {16, 32, 64}}, {vector_bytes, {4, 8, 16}}};
    case Family::transpose: return {groups, {tile_area, {2048, 4096, 8192, 16384}}};
    case Family::reduce:
      return {groups,
              {bytes_per_thread, {32, 64, 128}},
              {steps, {4, 8, 16, 32, 64}},
              {threads_across, {16, 32, 64}}};
    case Family::scan:
      // Scans of bytes gain a third at 256 bytes per thread, which is past this range.
      return {groups,
              {bytes_per_thread, {32, 64, 128}},
              {resident_threads, {768, 1024, 1280, 1536}},
              {lag_percent, {50, 100, 200}}};
    case Family::constant_fill:
    case Family::computed_fill: return {large_groups, {bytes_per_thread, {16, 32, 64, 128}}};
  }
  return {};
}

}  // namespace

Cell cell_of(Family family, Type type, double elements) {
  const Index size = size_of(type);
  const double mib = elements * static_cast<double>(size) / (1 << 20);
  if (is_level2(family)) {
    if (type == Type::bf16) type = Type::f16;
  } else {
    type = size == 1 ? Type::u8 : size == 2 ? Type::f16 : size == 4 ? Type::f32 : Type::f64;
  }
  return {family, type, mib < 8 ? Size::small : mib < 128 ? Size::medium : Size::large};
}

std::vector<Choices> knobs_of(Family family, const DeviceInfo& device) {
  if (device.backend == Backend::cpu) {
    if (family != Family::mirrored_product) return {};
    return {{tile_columns, {32, 64, 96, 128, 192, 256, 512}},
            {tile_rows, {1024, 2048, 4096, 8192, 16384, 32768}}};
  }
  std::vector<Choices> knobs = gpu_knobs(family);
  for (auto& [knob, values] : knobs) {
    if (knob == group_size)
      std::erase_if(values, [&](int size) { return size > device.max_group_size; });
  }
  return knobs;
}

std::vector<Type> types_of(Family family, const DeviceInfo& device) {
  using enum Type;
  const bool cpu_has_it = family == Family::mirrored_product || family == Family::map ||
                          family == Family::constant_fill || family == Family::computed_fill;
  if (device.backend == Backend::cpu && !cpu_has_it) return {};
  std::vector<Type> types = family == Family::rank_update ? std::vector{f32, c32, f64, c64}
                            : is_level2(family)           ? std::vector{f32, c32, f64, c64, f16}
                                                          : std::vector{f32, f16, f64, u8};
  std::erase_if(types, [&](Type type) { return std::ranges::count(device.types, type) == 0; });
  return types;
}

}  // namespace headrace::detail::tuning
