#include "report/input.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace headrace::cli::report {
namespace {

/// It reads to the end, not by size, so that a pipe works too.
std::string contents_of(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rb")};
  if (!file) stop("cannot read {}: {}", path, std::strerror(errno));
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) stop("cannot read {}: {}", path, std::strerror(errno));
    if (bytes.size() > max_file_mib << 20) stop("{}: over the limit of {} MiB", path, max_file_mib);
  }
  return bytes;
}

/// PowerShell's `>` and a spreadsheet's "Unicode text" write UTF-16.
std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) stop("{}: cannot decode its UTF-16; save it as UTF-8", path);
  text.resize(text.size() - room);
  return text;
}

/// With "\n" at the end of lines. Files that were joined have byte-order marks in the middle.
std::string plain_text(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const std::string_view rest = bytes.substr(at);
    if (rest.starts_with("\uFEFF")) {
      at += 2;
    } else if (rest.starts_with("\u00A0")) {
      text += ' ';
      ++at;
    } else if (!rest.starts_with("\r\n")) {
      text += rest[0] == '\r' ? '\n' : rest[0];
    }
  }
  return text;
}

/// As in 1,234,567: up to three digits, and then threes.
bool is_grouped(std::string_view whole, char separator) {
  whole = trimmed(whole, "+-");
  const std::size_t first = whole.find(separator);
  if (first == 0 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const bool is_digit = whole[at] >= '0' && whole[at] <= '9';
    if (at % 4 == first % 4 ? whole[at] != separator : !is_digit) return false;
  }
  return true;
}

}  // namespace

DecimalMark mark_shown_by(std::string_view number) {
  const std::size_t last = number.find_last_of(".,");
  if (last == npos || is_grouped(number, number[last])) return DecimalMark::unknown;
  return static_cast<DecimalMark>(number[last]);
}

std::optional<double> parse_number(std::string_view text, DecimalMark mark) {
  std::string digits{text.substr(text.starts_with('+') ? 1 : 0)};
  if (const DecimalMark shown = mark_shown_by(digits); shown != DecimalMark::unknown) mark = shown;
  if (mark != DecimalMark::unknown) {
    const char decimal = static_cast<char>(mark);
    const std::string whole = digits.substr(0, digits.find(decimal));
    for (const char separator : {',', '.', ' ', '\''}) {
      if (is_grouped(whole, separator)) std::erase(digits, separator);
    }
    std::ranges::replace(digits, decimal, '.');
  } else if (digits.find_first_of(".,") != npos) {
    return {};
  }
  return to_number<double>(digits);
}

std::string field_name(std::string_view heading) {
  const std::string name = joined(words_of(lower_case(heading), " -_"), "_");
  // The tools write transA and transB as one word.
  return name == "trans_a" ? "transa" : name == "trans_b" ? "transb" : name;
}

bool Record::has(std::string_view name) const {
  return std::ranges::find(*names, name) != names->end();
}

std::string Record::text(std::string_view name) const {
  const auto column = static_cast<std::size_t>(std::ranges::find(*names, name) - names->begin());
  return column < cells.size() ? shortened(trimmed(cells[column]), 400) : "";
}

std::optional<double> Record::number(std::string_view name) const {
  const std::string cell = text(name);
  if (cell.empty()) return {};
  const std::optional<double> value = parse_number(cell, mark);
  if (!value && parse_number(cell, DecimalMark::point)) {
    stop(
        "{} is '{}', whose mark may be for decimals or for thousands; save the file with commas "
        "between cells and no marks for thousands",
        name, cell);
  }
  if (!value) stop("{} is '{}', which is not a number", name, shortened(cell, 40));
  return value;
}

void Input::add(Record record) {
  if (records.size() == max_rows) {
    refuse(record.line, fmt::format("over the limit of {} rows", max_rows));
  }
  records.push_back(std::move(record));
}

void Input::refuse(std::size_t line, std::string_view cause) const {
  stop("{}:{}: {}", path, line, cause);
}

void Input::warn_skipped(std::size_t line) const {
  warn("{}:{}: skipped, as it is not a result", path, line);
}

Input read_input(const std::string& path) {
  std::string bytes = contents_of(path);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    bytes = from_utf16(std::move(bytes), path);
  }
  const std::string text = plain_text(bytes);
  Input input;
  input.path = path;
  const auto refuse_if_found = [&](std::string_view sign, std::string_view cause) {
    const std::size_t at = text.find(sign);
    if (at == npos) return;
    input.refuse(1 + std::ranges::count(std::string_view{text}.substr(0, at), '\n'), cause);
  };
  refuse_if_found({"\0", 1}, "not text; unpack an archive, or save a spreadsheet as CSV");
  refuse_if_found(
      " calls, caches ",
      "this is the table format; run headrace bench with --format json, csv or hipblas");
  const std::string_view start = trimmed(text, "[ \t\n");
  if (start.empty()) stop("{}: the file is empty", path);
  if (start.starts_with('{') || text.find("\n{\"") != npos) {
    read_json(text, input);
  } else if (!read_csv(text, input)) {
    input.refuse(1,
                 "no header with a column 'us' or 'hipblas-us' follows; give the output of "
                 "hipblas-bench, rocblas-bench, or headrace with --format json, csv or hipblas");
  }
  if (input.records.empty() && input.devices.empty()) stop("{}: the file has no results", path);
  return input;
}

}  // namespace headrace::cli::report
