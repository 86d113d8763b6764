#pragma once

// What can be tuned. The names are those of the tuning file, so none may change or go.
// `headrace tune` uses the headers of this folder too, but they are not part of the API.

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "headrace/cache.hpp"
#include "headrace/device.hpp"

namespace headrace::detail::tuning {

// clang-format off
enum class Family : std::uint8_t {
  mirrored_product, triangle_product, triangle_product_t, dense_product, dense_product_t,
  band_product, rank_update, map, transpose, reduce, scan, constant_fill, computed_fill
};
inline constexpr auto family_names = std::to_array<std::string_view>({
  "mirrored-product", "triangle-product", "triangle-product-t", "dense-product", "dense-product-t",
  "band-product", "rank-update", "map", "transpose", "reduce", "scan", "constant-fill",
  "computed-fill"});

enum class Knob : std::uint8_t {
  group_size, warps_down, warps_across, threads_down, threads_across, rows_per_thread,
  columns_per_step, tile_rows, tile_columns, tile_area, slices, buffer_kib, vector_bytes,
  bytes_per_thread, steps, resident_groups, resident_threads, lag_percent
};
/// As stored files spell them: a "team" is a warp, and the "stage" is the local buffer.
inline constexpr auto knob_names = std::to_array<std::string_view>({
  "group_size", "teams_down", "teams_across", "threads_down", "threads_across", "rows_per_thread",
  "columns_per_step", "tile_rows", "tile_columns", "tile_area", "slices", "stage_kib",
  "vector_bytes", "bytes_per_thread", "steps", "resident_groups", "resident_threads",
  "lag_percent"});
// clang-format on

/// Of a call's largest operand: under 8 MiB, under 128 MiB, or more.
enum class Size : std::uint8_t { small, medium, large };
inline constexpr auto size_names = std::to_array<std::string_view>({"small", "medium", "large"});

inline std::string_view name_of(Family family) { return family_names.at(std::size_t(family)); }
inline std::string_view name_of(Knob knob) { return knob_names.at(std::size_t(knob)); }
inline std::string_view name_of(Size size) { return size_names.at(std::size_t(size)); }

/// The calls that share one set of settings.
struct Cell {
  Family family;
  Type type;
  Size size;

  auto operator<=>(const Cell&) const = default;
};

/// The cell of a call whose largest operand has `elements` of this type.
Cell cell_of(Family family, Type type, double elements);

struct Settings {
  std::array<int, knob_names.size()> values{};  // 0 leaves a knob to the built-in rule
  CachePolicy cache = CachePolicy::standard;    // of a matrix; else of all the operands

  int& operator[](Knob knob) { return values.at(std::size_t(knob)); }
  int get(Knob knob, int usual) const {
    const int value = values[std::size_t(knob)];
    return value != 0 ? value : usual;
  }

  auto operator<=>(const Settings&) const = default;
};

/// Every mix of these values gives the right result, if the device accepts the kernel.
struct Choices {
  Knob knob;
  std::vector<int> values;
};

/// On the CPU a family may have no knob, and only a cache policy.
std::vector<Choices> knobs_of(Family family, const DeviceInfo& device);

/// The types that have cells of their own. None, if the device has nothing to tune in the family.
std::vector<Type> types_of(Family family, const DeviceInfo& device);

}  // namespace headrace::detail::tuning
