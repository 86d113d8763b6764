#pragma once

#include "array/plan.hpp"

namespace headrace::array {

/// Starts each kernel of a plan for the trace's key, and makes its outputs stored nodes.
void execute(Plan& plan, const Trace& trace, Device device);

}  // namespace headrace::array
