#pragma once

// Each command with its flags, as they were given. Those of `bench` are in bench/options.hpp.

#include <optional>
#include <string>
#include <vector>

namespace headrace::cli {

struct DevicesOptions {
  bool measure = false;
  std::string format = "table";
};

void list_devices(const DevicesOptions& options);

struct RandomOptions {
  std::string engine = "philox4x32-10";
  std::string seed = "0";
  std::string stream = "0";
  std::optional<std::string> count;
  bool raw = false;
  std::string device = "cpu";
};

/// Writes an engine's words to stdout, until the count is reached or the reader leaves.
void write_random_words(const RandomOptions& options);

/// An empty list stands for all.
struct TuneOptions {
  std::string device;
  double budget_seconds = 120;
  std::string families;
  std::string types;
  std::string sizes;
  std::string output;
  bool audit = false;
};

void tune_device(const TuneOptions& options);

/// Checks each entry in use, and times it beside the built-in settings.
void audit_tuning(const TuneOptions& options);

struct ReportOptions {
  std::vector<std::string> files;
  std::string output;
  std::string svg_folder;
  std::string title;
};

void write_report(const ReportOptions& options);

struct CheckOptions {
  std::string device;
  std::string output = "headrace-check.json";
  std::string match;
  double case_seconds = 60;
};

void check_device(const CheckOptions& options);

}  // namespace headrace::cli
