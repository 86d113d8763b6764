#pragma once

#include "problems/roof.hpp"

namespace headrace::cpu {

void run_roof_pass(const detail::RoofPass& pass);

}  // namespace headrace::cpu
