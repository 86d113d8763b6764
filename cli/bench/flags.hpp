#pragma once

// Parsers of the flags' values. Each stops on a bad one.

#include <string_view>
#include <vector>

#include "bench/bench.hpp"

namespace headrace::cli {

/// With sizes, increments and counts up to this, no count of bytes overflows.
inline constexpr Index max_size = Index{1} << 28;

std::vector<std::string_view> split(std::string_view text, char separator);

/// Sizes and first:last:step ranges, between commas.
std::vector<Index> parse_sizes(std::string_view flag, std::string_view text);

/// Letters of either case, between commas. Gives the place of each in `letters`.
std::vector<int> parse_letters(std::string_view flag, std::string_view text,
                               std::string_view letters);

/// The fields that all the rows share.
Problem common_fields(const BenchOptions& options);

}  // namespace headrace::cli
