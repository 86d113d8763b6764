#pragma once

// A file of results as named cells, whatever its format.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli::report {

inline constexpr std::size_t max_file_mib = 64;
inline constexpr std::size_t max_rows = 100'000;

struct DeviceDetails {
  std::string id;
  std::string name;
  std::vector<std::pair<std::string, std::string>> facts;

  bool operator==(const DeviceDetails&) const = default;
};

/// What the lines above a row say of it.
struct Preamble {
  std::vector<DeviceDetails> banner;
  // From a bench command line that was logged with its output.
  std::string function;
  std::string precision;
};

enum class DecimalMark : char { unknown = 0, point = '.', comma = ',' };

/// In lower case, with '_' between words, so that "Roof us" is roof_us.
std::string field_name(std::string_view heading);

/// One row of a file. Its accessors throw the cause alone; the caller adds the file and line.
struct Record {
  std::size_t line = 0;
  std::shared_ptr<const std::vector<std::string>> names;  ///< from field_name
  std::vector<std::string> cells;
  std::shared_ptr<const Preamble> preamble;
  DecimalMark mark = DecimalMark::point;

  bool has(std::string_view name) const;
  /// Empty for a field that is absent or null.
  std::string text(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;
};

struct Input {
  std::string path;
  std::vector<Record> records;
  std::vector<Record> devices;  ///< from `headrace devices`

  void add(Record record);
  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const;
  void warn_skipped(std::size_t line) const;
};

Input read_input(const std::string& path);

void read_json(const std::string& text, Input& input);

/// False if no line is a header of results.
bool read_csv(std::string_view text, Input& input);

/// The decimal mark that a number shows. That of 12 is unknown, and so is that of 1,234.
DecimalMark mark_shown_by(std::string_view number);

std::optional<double> parse_number(std::string_view text, DecimalMark mark);

}  // namespace headrace::cli::report
