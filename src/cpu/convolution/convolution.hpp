#pragma once

#include "problems/backend.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

/// Runs nothing and returns false, unless is_product() holds and the sides of the images are under
/// 2^28 pixels.
bool try_convolution_by_products(detail::QueueImpl& queue, const detail::Windowing& windowing);

}  // namespace headrace::cpu
