#pragma once

#include "gpu/driver/opencl/api.hpp"

namespace headrace::driver {

/// Gives false if CLBlast is not installed, or has not queued the product.
bool multiply_in_clblast(cl_command_queue queue, const detail::Gemm& gemm);

}  // namespace headrace::driver
