#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// For a dense product. Runs nothing and returns false, unless it has short columns that lie nearly
/// end to end.
bool try_panel_product(GpuQueue& queue, const detail::Product& product);

}  // namespace headrace::gpu
