#include "suites/flags.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "bench/flags.hpp"
#include "failure.hpp"

namespace headrace::cli {

Index array_bytes(const BenchOptions& options, const DeviceInfo& device) {
  const double mib = options.array_mib > 0 ? options.array_mib : device.is_gpu ? 1024 : 256;
  return static_cast<Index>(mib * (1 << 20));
}

void check_lines(const BenchOptions& options, std::span<const std::string_view> lines) {
  for (const std::string_view line : split(options.lines, ',')) {
    if (!options.lines.empty() && std::ranges::count(lines, line) == 0) {
      stop("--lines: {:?} is not one of {}", line, fmt::join(lines, ", "));
    }
  }
}

bool list_has(std::string_view list, std::string_view item) {
  return list.empty() || std::ranges::count(split(list, ','), item) != 0;
}

bool is_chosen(const BenchOptions& options, std::string_view line, std::string_view name) {
  const auto is_in_name = [&](std::string_view text) {
    return name.find(text) != std::string_view::npos;
  };
  return list_has(options.lines, line) &&
         std::ranges::any_of(split(options.match, ','), is_in_name);
}

}  // namespace headrace::cli
