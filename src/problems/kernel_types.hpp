#pragma once

// The definitions that the host shares with the kernels, so that the two cannot disagree.

#include "headrace/type.hpp"

namespace headrace::detail {

using Coordinate = Index;

#define FUNCTION inline
// clang-format off
#include "kernels/common/operands.h"
#include "kernels/level2/shape.h"
#include "kernels/level2/tiling.h"
#include "kernels/level2/partials.h"
#include "kernels/level2/product_terms.h"
#include "kernels/level2/update_terms.h"
#include "kernels/level2/conversion_terms.h"
#include "kernels/level2/arguments.h"
#include "kernels/level2/single.h"
#include "kernels/fused/schedules.h"
// clang-format on
#undef FUNCTION

}  // namespace headrace::detail
