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
};

void tune_device(const TuneOptions& options);

}  // namespace headrace::cli
