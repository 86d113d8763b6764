#pragma once

#include "problems/backend.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

void run_windowing(detail::QueueImpl& queue, const detail::Windowing& windowing);

// These two take pooling and depthwise convolution with a small window, and otherwise give false.

/// Only the forward pass, on images whose rows are dense.
bool try_windowing_by_lines(detail::QueueImpl& queue, const detail::Windowing& windowing);

/// Any pass, with any strides. It needs several channels to fill its vectors.
bool try_windowing_by_lanes(detail::QueueImpl& queue, const detail::Windowing& windowing);

/// Any forward pass that has no indices.
void fold_windows_directly(const detail::Windowing& windowing);

/// Any other single pass.
void run_windowing_by_planes(detail::QueueImpl& queue, const detail::Windowing& windowing);

}  // namespace headrace::cpu
