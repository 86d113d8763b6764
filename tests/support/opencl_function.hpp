#pragma once

#include "gpu/driver/opencl/api.hpp"

/// A function that the library itself does not bind.
#define OPENCL_FUNCTION(name) ::headrace::driver::opencl().library.require<decltype(::name)>(#name)
