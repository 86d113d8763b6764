#pragma once

#include <string>

namespace headrace::cli {

/// The flags of `headrace tune`, as given. An empty list is all.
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

}  // namespace headrace::cli
