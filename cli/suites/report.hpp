#pragma once

#include "bench/bench.hpp"
#include "json.hpp"

namespace headrace::cli {

enum class Quotes : std::uint8_t { on_all_text, where_needed };

/// Prints a row as json or csv, after csv's heading if it is the first.
void print_fields(const BenchOptions& options, const Json& row, bool first,
                  Quotes quotes = Quotes::on_all_text);

/// The end of a table's row: empty unless the row is above its roof.
std::string roof_note(const BenchOptions& options, Index bytes, double share);

/// The line above a table, which says where and how its rows are timed.
void print_table_title(const BenchOptions& options, Device device);

}  // namespace headrace::cli
