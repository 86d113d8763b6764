#pragma once

#include <string>
#include <vector>

namespace headrace::cli {

/// The flags of `headrace report`, as given.
struct ReportOptions {
  std::vector<std::string> files;
  std::string output;
  std::string svg_folder;
  std::string title;
};

void write_report(const ReportOptions& options);

}  // namespace headrace::cli
