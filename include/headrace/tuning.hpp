#pragma once

#include <string>
#include <vector>

#include "headrace/device.hpp"
#include "headrace/export.hpp"

namespace headrace {

/// What a device has taken from the files that `headrace tune` writes. docs/tuning.md has the
/// rules.
struct TuningStatus {
  std::vector<std::string> files;    ///< those in use, the closest match first
  std::vector<std::string> ignored;  ///< a line for each file or entry that cannot be used, and why
};

/// A setting that the device refuses joins `ignored` when a call first tries it.
HEADRACE_API TuningStatus tuning_status(Device device);

}  // namespace headrace
