#pragma once

#include <vector>

#include "headrace/device.hpp"

namespace headrace::cli {

/// Rates are in GB/s.
struct Bandwidth {
  struct WorkingSet {
    Index bytes;
    double read;
  };

  Index bytes;  ///< of the next three
  double read;
  double fill;
  double copy;
  std::vector<WorkingSet> working_sets;  ///< doubling from 16 KiB, each read over and over
};

Bandwidth measure_bandwidth(Device device);

}  // namespace headrace::cli
