#pragma once

// docs/random.md, followed step by step. It shares no code with the library.

#include <array>
#include <cstdint>
#include <variant>

#include "headrace/headrace.hpp"

namespace headrace::testing {

inline constexpr std::array all_engines{Engine::philox4x32_10, Engine::philox4x32_7,
                                        Engine::threefry4x32_20, Engine::philox4x64_10};

using FourWords = std::array<std::uint64_t, 4>;

/// Philox reads two words of the key.
FourWords model_block(Engine engine, FourWords counter, FourWords key);

struct Raw {};
struct Bernoulli {
  double probability;
};
using Distribution = std::variant<Raw, Uniform, Integers, Normal, Bernoulli>;

void fill(Generator& generator, Queue& queue, const View& out, const Distribution& distribution);

/// Fills `count` elements, and describes the first part that is not the model's; else is empty.
/// A normal is compared with the exact transform, and so only to within its rounding.
std::string first_departure(Generator generator, Queue& queue, Type type, Index count,
                            const Distribution& distribution);

}  // namespace headrace::testing
