#pragma once

// The files that the build puts in the library, by their paths within a folder.

#include <map>
#include <string_view>

namespace headrace::detail {

using EmbeddedFiles = std::map<std::string_view, std::string_view>;

const EmbeddedFiles& embedded_kernels();
const EmbeddedFiles& embedded_tables();

}  // namespace headrace::detail
