#pragma once

#include <memory>

#include "problems/backend.hpp"

namespace headrace::cpu {

std::unique_ptr<detail::DeviceImpl> make_device();

}  // namespace headrace::cpu
