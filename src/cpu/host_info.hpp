#pragma once

#include "headrace/device.hpp"

namespace headrace::cpu {

DeviceInfo describe_host();

}  // namespace headrace::cpu
