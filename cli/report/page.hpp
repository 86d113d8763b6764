#pragma once

#include <string>
#include <vector>

#include "report/chart.hpp"
#include "report/results.hpp"

namespace headrace::cli::report {

/// One HTML file, which has no script and loads nothing.
std::string page_of(const std::string& title, const Results& results,
                    const std::vector<Chart>& charts);

}  // namespace headrace::cli::report
