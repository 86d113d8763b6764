#pragma once

#include <string_view>
#include <vector>

#include "headrace/device.hpp"

namespace headrace::cli {

/// The GPUs that `--device 0`, `--device 1` ... name: those of the first back end that has any, so
/// that a card with two back ends is counted once.
std::vector<Device> numbered_gpus();

/// The device that --device names.
Device choose_device(std::string_view text);

/// Names on stderr the tuning files and entries that the device has not used.
void warn_of_ignored_tuning(Device device);

}  // namespace headrace::cli
