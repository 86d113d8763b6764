#pragma once

#include <string>
#include <string_view>

namespace headrace::cli::check {

/// Gives a file new contents, so that a reader, or a machine that then loses power, has all of the
/// old or all of the new. Stops if it cannot.
void replace_file(const std::string& path, std::string_view contents);

}  // namespace headrace::cli::check
