#pragma once

// The flags that size and narrow the suites.

#include <span>
#include <string_view>

#include "bench/bench.hpp"

namespace headrace::cli {

inline constexpr std::array<std::string_view, 10> level2_lines{
    "large", "skinny", "band", "linear", "solve", "tbsv", "batched", "sweep", "odd", "level1"};
inline constexpr std::array<std::string_view, 6> tensor_lines{"map",  "transpose", "reduce",
                                                              "scan", "window",    "odd"};
inline constexpr std::array<std::string_view, 4> random_lines{"engines", "distributions",
                                                              "constructors", "odd"};

/// The size of a suite's large arrays.
Index array_bytes(const BenchOptions& options, const DeviceInfo& device);

/// Stops if --lines names any other line than these.
void check_lines(const BenchOptions& options, std::span<const std::string_view> lines);

/// Of a list between commas. An empty list has everything.
bool list_has(std::string_view list, std::string_view item);

/// Whether --lines and --match keep this row.
bool is_chosen(const BenchOptions& options, std::string_view line, std::string_view name);

}  // namespace headrace::cli
