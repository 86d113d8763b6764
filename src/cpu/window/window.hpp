#pragma once

#include "problems/backend.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

/// Pooling or depthwise convolution with a small window, on images whose rows are dense. For any
/// other problem it returns false.
bool try_windowing_by_lines(detail::QueueImpl& queue, const detail::Windowing& windowing);

void fold_windows_directly(const detail::Windowing& windowing);

void run_windowing(detail::QueueImpl& queue, const detail::Windowing& windowing);

}  // namespace headrace::cpu
