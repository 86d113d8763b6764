#pragma once

// From what a child did to a step's outcome.

#include "check/child.hpp"
#include "check/record.hpp"

namespace headrace::cli::check {

void judge_case(Step& step, const ChildRun& run);

/// Gives the devices if they were printed, as they are when a driver crashes only on closing.
std::optional<Listing> judge_listing(Step& step, const ChildRun& run);

}  // namespace headrace::cli::check
