#pragma once

#include <vector>

#include "headrace/device.hpp"

namespace headrace::ops {

/// Loads no other back end's driver.
std::vector<Device> devices_of(Backend backend);

}  // namespace headrace::ops
