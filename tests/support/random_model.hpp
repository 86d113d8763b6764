#pragma once

#include "headrace/headrace.hpp"
#include "reference/random.hpp"

namespace headrace::testing {

inline constexpr std::array all_engines{Engine::philox4x32_10, Engine::philox4x32_7,
                                        Engine::threefry4x32_20, Engine::philox4x64_10};

using reference::Bernoulli;
using reference::Distribution;
using reference::fill;
using reference::FourWords;
using reference::Raw;

/// Fills `count` elements, and describes the first part that is not the reference's; else is empty.
/// A normal is compared with the exact transform, and so only to within its rounding.
std::string first_departure(Generator generator, Queue& queue, Type type, Index count,
                            const Distribution& distribution);

}  // namespace headrace::testing
