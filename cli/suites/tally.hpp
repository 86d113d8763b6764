#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "common/device_flag.hpp"
#include "failure.hpp"

namespace headrace::cli {

/// The rows of a run that have failed or were wrong. One such need not waste the rest.
class Tally {
 public:
  void add_failure(std::string_view name, const std::exception& error) {
    if (failures_++ < 10) fmt::print(stderr, "headrace: {}: {}\n", name, error.what());
  }

  void add_wrong(std::string name) { wrong_.push_back(std::move(name)); }

  std::size_t failures() const { return failures_; }

  /// Stops if there were any.
  void finish(Device device, std::size_t rows, std::string_view where = "") const {
    warn_of_ignored_tuning(device);
    if (!wrong_.empty()) stop("wrong result in {} row(s), first in {}", wrong_.size(), wrong_[0]);
    if (failures_ > 0) stop("{} of {} rows failed{}", failures_, rows, where);
  }

 private:
  std::vector<std::string> wrong_;
  std::size_t failures_ = 0;
};

}  // namespace headrace::cli
