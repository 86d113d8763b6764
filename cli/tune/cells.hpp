#pragma once

#include <string>
#include <vector>

#include "commands.hpp"
#include "tuning/space.hpp"

namespace headrace::cli::tune {

namespace tuning = detail::tuning;

/// Those that the flags leave, with large sizes and common types first.
std::vector<tuning::Cell> choose_cells(const TuneOptions& options, const DeviceInfo& device);

/// As in "map f32 large".
std::string describe(const tuning::Cell& cell);

/// As in "group_size=512 cache=streaming".
std::string describe(const tuning::Settings& settings);

}  // namespace headrace::cli::tune
