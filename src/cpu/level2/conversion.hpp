#pragma once

#include "problems/backend.hpp"

namespace headrace::cpu {

void run_conversion(const detail::Conversion& conversion);

}  // namespace headrace::cpu
