#pragma once

// What a check has found so far, and the JSON that it is read from and written as.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::cli::check {

enum class Outcome : std::uint8_t {
  not_run,
  running,
  passed,
  skipped,
  wrong,
  failed,
  crashed,
  frozen,
  interrupted
};

std::string_view name_of(Outcome outcome);

/// One row of `headrace bench -v 1`. A fill's error is its count of wrong elements.
struct CheckedRow {
  double error = 0;
  double tolerance = 0;
  double roof_gb_per_s = 0;
  std::string json;

  bool is_wrong() const { return error > tolerance; }
};

/// A case, or the listing of the devices.
struct Step {
  std::string name;
  std::string command;
  Outcome outcome = Outcome::not_run;
  std::optional<double> seconds{};
  std::string reason{};   ///< for the outcome, in a few words
  std::string message{};  ///< whatever else the child and its driver printed
  std::vector<CheckedRow> rows{};

  /// The one whose error is the largest part of its tolerance, or null.
  const CheckedRow* worst_row() const;
};

struct ListedDevice {
  std::string id;
  std::string name;
  std::string backend;
  std::string driver;
  bool is_gpu = false;
  bool has_f64 = false;
  std::string json;
};

struct Listing {
  std::vector<ListedDevice> devices;
  std::map<std::string, std::string> why_absent;  ///< by back end
};

struct Record {
  std::string status = "running";
  std::string reason{};  ///< for stopping early
  double case_seconds = 0;
  std::optional<ListedDevice> device{};
  std::map<std::string, std::string> why_absent{};
  std::optional<double> roof_gb_per_s{};
  std::vector<Step> steps{};
};

/// Each gives nothing for any other line, such as one that a driver printed.
std::optional<CheckedRow> parse_row(std::string_view line);
std::optional<Listing> parse_listing(std::string_view line);

std::string file_text(const Record& record);

}  // namespace headrace::cli::check
