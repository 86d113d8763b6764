#pragma once

#include <string>

namespace headrace::cli {

/// The flags of `headrace check`, as given.
struct CheckOptions {
  std::string device;
  std::string output = "headrace-check.json";
  std::string match;
  double case_seconds = 60;
};

void check_device(const CheckOptions& options);

}  // namespace headrace::cli
