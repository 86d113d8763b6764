#include "suites/report.hpp"

#include <fmt/ranges.h>

#include "common/above_roof.hpp"

namespace headrace::cli {
namespace {

/// A spreadsheet takes no text for a formula, as each field that is a user's own has been parsed,
/// and starts with a name, a number, a space or a comment.
std::string csv_cell(const Json& value, Quotes quotes) {
  if (!value.is_string()) return value.dump() == "null" ? "" : value.dump();
  const auto& text = value.get_ref<const std::string&>();
  if (quotes == Quotes::where_needed && text.find_first_of(",\"\r\n") == std::string::npos)
    return text;
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

void print_csv(const Json& row, bool first, Quotes quotes) {
  std::vector<std::string> names;
  std::vector<std::string> cells;
  for (const auto& [name, value] : row.items()) {
    names.push_back(name);
    cells.push_back(csv_cell(value, quotes));
  }
  if (first) fmt::print("{}\n", fmt::join(names, ","));
  fmt::print("{}\n", fmt::join(cells, ","));
}

}  // namespace

void print_fields(const BenchOptions& options, const Json& row, bool first, Quotes quotes) {
  if (options.format == "json") {
    fmt::print("{}\n", to_line(row));
  } else {
    print_csv(row, first, quotes);
  }
}

std::string roof_note(const BenchOptions& options, Index bytes, double share) {
  if (!is_above_roof(share)) return "";
  return fmt::format("  above the roof: {}",
                     why_above_roof(static_cast<double>(bytes), options.timer.warm));
}

void print_table_title(const BenchOptions& options, Device device) {
  fmt::print("{} ({}), {} of {} calls, caches {}\n", device.info().id, device.info().name,
             options.timer.warm ? "mean" : "median", options.timer.samples,
             options.timer.warm ? "warm" : "evicted");
}

}  // namespace headrace::cli
