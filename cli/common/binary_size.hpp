#pragma once

#include <fmt/core.h>

#include <string>

namespace headrace::cli {

template <class Number>
std::string binary_size(Number count) {
  const auto bytes = static_cast<double>(count);
  if (bytes >= 0x1p30) return fmt::format("{:.4g} GiB", bytes / 0x1p30);
  if (bytes >= 0x1p20) return fmt::format("{:.4g} MiB", bytes / 0x1p20);
  if (bytes >= 0x1p10) return fmt::format("{:.4g} KiB", bytes / 0x1p10);
  return fmt::format("{:.0f} B", bytes);
}

}  // namespace headrace::cli
