#pragma once

#include "problems/backend.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

/// Any pass of a convolution that is not depthwise, unless a side of its images has 2^28
/// pixels. For any other problem it runs nothing and returns false.
bool try_convolution_by_products(detail::QueueImpl& queue, const detail::Windowing& windowing);

}  // namespace headrace::cpu
