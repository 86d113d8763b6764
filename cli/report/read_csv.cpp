// Headrace's CSV and the logs of hipblas-bench and rocblas-bench, as written or as re-saved.

#include <fmt/core.h>

#include <algorithm>

#include "report/input.hpp"

namespace headrace::cli::report {
namespace {

constexpr std::size_t max_columns = 256;
constexpr std::size_t max_banner_devices = 256;

using Cells = std::vector<std::string>;

struct Line {
  Cells cells;  ///< without the empty ones at the end
  bool ends_in_delimiter = false;
  bool lacks_newline = false;
  bool has_open_quote = false;
};

/// Takes one cell off `text`, and leaves its delimiter or newline.
std::string take_cell(std::string_view& text, char delimiter, Line& line) {
  std::string cell;
  while (text.starts_with(' ')) text.remove_prefix(1);
  // A doubled quote closes one run and opens the next.
  for (bool first = true; text.starts_with('"'); first = false) {
    const std::size_t close = text.find('"', 1);
    line.has_open_quote = close == npos;
    if (line.has_open_quote) break;
    if (!first) cell += '"';
    cell += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
  }
  // A complex scalar may hold the delimiter, as in '(1,0)'.
  std::size_t end = 0;
  if (text.starts_with('(') || text.starts_with("'(")) {
    const std::size_t close = text.substr(0, 64).find_first_of(")\n");
    if (close != npos && text[close] == ')') end = close;
  }
  while (end < text.size() && text[end] != delimiter && text[end] != '\n') ++end;
  cell += text.substr(0, end);
  text.remove_prefix(end);
  return std::string{trimmed(cell)};
}

/// Cells past `max_columns` + 1 are dropped, as such a line is no result.
Line take_line(std::string_view& text, char delimiter) {
  Line line;
  for (std::size_t column = 0;; ++column) {
    std::string cell = take_cell(text, delimiter, line);
    line.ends_in_delimiter = cell.empty();
    if (!cell.empty()) {
      line.cells.resize(std::min(column, max_columns));
      line.cells.push_back(std::move(cell));
    }
    if (line.has_open_quote || !text.starts_with(delimiter)) break;
    text.remove_prefix(1);
  }
  line.lacks_newline = text.empty();
  if (!text.empty()) text.remove_prefix(1);
  return line;
}

bool is_header(const Cells& cells) {
  return cells.size() > 1 && std::ranges::any_of(cells, [](const std::string& cell) {
           const std::string name = field_name(cell);
           return name == "us" || name == "hipblas_us";
         });
}

std::optional<char> find_delimiter(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (const char delimiter : {',', ';', '\t', '|'}) {
      std::string_view rest = line;
      if (line.find(delimiter) != npos && is_header(take_line(rest, delimiter).cells)) {
        return delimiter;
      }
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return {};
}

/// Splits "clock rate 1700MHz" before its first number.
void add_banner_facts(std::string_view text, DeviceDetails& device) {
  constexpr std::size_t max_facts = 16;
  for (const std::string& phrase : words_of(text, ",@")) {
    const std::size_t digit = phrase.find_first_of("0123456789");
    if (digit == npos || device.facts.size() == max_facts) continue;
    const std::string value{trimmed(phrase.substr(digit))};
    if (value.ends_with(" memory")) {
      device.facts.emplace_back("memory", value.substr(0, value.rfind(' ')));
    } else {
      device.facts.emplace_back(trimmed(phrase.substr(0, digit)), value);
    }
  }
}

/// False if the line is neither part of a banner nor a bench command.
bool read_preamble(const std::string& text, Preamble& preamble) {
  if (text.starts_with("Query device")) {
    preamble.banner.clear();
  } else if (text.starts_with("Device ID ") && text.find(':') != npos) {
    const std::size_t colon = text.find(':');
    const std::string name = text.substr(colon + 1);
    if (preamble.banner.size() == max_banner_devices) return false;
    preamble.banner.push_back({std::string{trimmed(text.substr(0, colon))},
                               std::string{trimmed(name.substr(0, name.find("--")))},
                               {}});
  } else if (text.starts_with("with ") || text.starts_with("maxGridDimX")) {
    if (preamble.banner.empty()) return false;
    add_banner_facts(text, preamble.banner.back());
  } else if (text.find("blas-bench ") != npos || text.find("headrace bench ") != npos) {
    preamble.function.clear();
    preamble.precision.clear();
    const Cells words = words_of(text, " =");
    for (std::size_t k = 0; k + 1 < words.size(); ++k) {
      if (words[k] == "-f" || words[k] == "--function") preamble.function = words[k + 1];
      if (words[k] == "-r" || words[k] == "--precision") preamble.precision = words[k + 1];
    }
  } else {
    return trimmed(text, "-").empty() || text.starts_with("rocBLAS") || text.starts_with("hipBLAS");
  }
  return true;
}

bool looks_like_row(const Cells& cells) {
  const auto is_number = [](const std::string& cell) {
    return parse_number(cell, DecimalMark::point).has_value();
  };
  return cells.size() > 4 || std::ranges::count_if(cells, is_number) > 1;
}

/// Null fields at the end of a row may have lost their delimiters.
bool may_be_null(std::string_view name) {
  return name.starts_with("peer") || name.starts_with("curand");
}

void check_width(const Line& line, const Line& header, std::size_t number, const Input& input) {
  const std::size_t cells = line.cells.size();
  const std::size_t columns = header.cells.size();
  const bool is_short =
      cells < columns && !line.ends_in_delimiter && !may_be_null(field_name(header.cells[cells]));
  if (cells > columns || is_short) {
    input.refuse(number, fmt::format("{} cells under a header of {}", cells, columns));
  }
  if (line.lacks_newline && header.ends_in_delimiter && !line.ends_in_delimiter) {
    input.refuse(number, "the last figure may be cut short: no delimiter or newline follows it");
  }
}

/// One time or rate that shows its decimal mark settles the rest of the file.
DecimalMark decimal_mark(const std::vector<Record>& records, char delimiter) {
  for (const Record& record : records) {
    for (const char* name : {"us", "gb_per_s", "roof_us", "hipblas_us", "hipblas_gb/s",
                             "hipblas_gflops", "rocblas_gb/s", "rocblas_gflops"}) {
      const DecimalMark mark = mark_shown_by(record.text(name));
      if (mark != DecimalMark::unknown) return mark;
    }
  }
  return delimiter == ',' ? DecimalMark::point : DecimalMark::unknown;
}

}  // namespace

bool read_csv(std::string_view text, Input& input) {
  const std::optional<char> delimiter = find_delimiter(text);
  if (!delimiter) return false;
  Line header;
  Preamble preamble;
  Record next;
  for (std::size_t lines_read = 0; !text.empty();) {
    const std::size_t number = lines_read + 1;
    const std::string_view before = text;
    Line line = take_line(text, *delimiter);
    lines_read += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
    if (line.has_open_quote) input.refuse(number, "a quote is not closed");
    if (line.cells.size() > max_columns) {
      input.refuse(number, fmt::format("over the limit of {} columns", max_columns));
    }
    if (line.cells.empty() || line.cells[0].starts_with('#')) continue;
    if (is_header(line.cells)) {
      Cells names(line.cells.size());
      std::ranges::transform(line.cells, names.begin(), field_name);
      next.names = std::make_shared<const Cells>(std::move(names));
      header = std::move(line);
    } else if (read_preamble(shortened(joined(line.cells, ", "), 1000), preamble)) {
      next.preamble.reset();
    } else if (!looks_like_row(line.cells)) {
      if (next.names) input.warn_skipped(number);
    } else {
      if (!next.names) input.refuse(number, "a row comes before its header");
      check_width(line, header, number, input);
      if (!next.preamble) next.preamble = std::make_shared<const Preamble>(preamble);
      next.line = number;
      next.cells = std::move(line.cells);
      input.add(next);
    }
  }
  const DecimalMark mark = decimal_mark(input.records, *delimiter);
  for (Record& record : input.records) record.mark = mark;
  return true;
}

}  // namespace headrace::cli::report
