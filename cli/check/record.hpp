#pragma once

// What a check has found so far. Results and devices stay in the JSON that the children print.

#include "check/child.hpp"
#include "common/json.hpp"

namespace headrace::cli::check {

// clang-format off
enum class Outcome : std::uint8_t {
  not_run, running, passed, skipped, wrong, failed, crashed, frozen, interrupted
};
// clang-format on

std::string_view name_of(Outcome outcome);

/// A row of `headrace bench -v 1`. A fill's error is its count of wrong elements.
struct CheckedRow {
  double error = 0;
  double tolerance = 0;
  Json fields;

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
  Json listing{};  ///< of `headrace devices`, which is printed even if a driver crashes on closing

  /// Takes in what a child printed, and how it ended.
  void judge(const ChildRun& run);

  /// The one whose error is the largest part of its tolerance, or null.
  const CheckedRow* worst_row() const;
};

struct Record {
  std::string status = "running";
  std::string reason{};  ///< for stopping early
  double case_seconds = 0;
  Json device{};
  std::optional<double> roof_gb_per_s{};
  std::vector<Step> steps{};  ///< the listing first

  std::string file_text() const;
};

/// Puts `~` for the home folder, and `<user>` and `<host>` for those names.
std::string anonymous(std::string_view text);

// The rules of `bench` for --device, applied to a listing, since this process opens no driver.

/// The flag, else HEADRACE_DEVICE, with a back end's name completed to an id. It may still be a
/// GPU's number, or empty for the default.
std::string wanted_device(const std::string& flag);
bool is_device_id(const std::string& wanted);

/// Stops if there is none.
Json find_device(const Json& listing, const std::string& wanted);

}  // namespace headrace::cli::check
