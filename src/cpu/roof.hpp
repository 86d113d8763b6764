#pragma once

#include "core/problems.hpp"

namespace headrace::cpu {

void run_roof_pass(const detail::RoofPass& pass);

}  // namespace headrace::cpu
