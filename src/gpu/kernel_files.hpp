#pragma once

#include <string_view>

namespace headrace::gpu {

/// The text of a file of kernels/, which the build embeds.
std::string_view kernel_file(std::string_view path);

}  // namespace headrace::gpu
