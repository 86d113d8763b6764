#pragma once

// The mapping from a seed to values in docs/random.md, followed step by step.

#include <array>
#include <cmath>
#include <variant>

#include "headrace/random.hpp"
#include "reference/numbers.hpp"

namespace headrace::reference {

using FourWords = std::array<std::uint64_t, 4>;

/// Philox reads two words of the key.
FourWords block_of(Engine engine, FourWords counter, FourWords key);

struct Raw {};
struct Bernoulli {
  double probability;
};
using Distribution = std::variant<Raw, Uniform, Integers, Normal, Bernoulli>;

/// The ends are equal but for a normal, whose transform a device only approximates.
struct Bounds {
  Real least;
  Real most;

  bool hold(Real x) const { return std::isnan(least) ? std::isnan(x) : x >= least && x <= most; }
};

/// One part of the generator's next fill, counted from that fill's first.
Bounds random_part(const Generator& generator, Type type, const Distribution& distribution,
                   Index part);

/// The library's own call for a distribution, whose result random_part describes.
void fill(Generator& generator, Queue& queue, const View& out, const Distribution& distribution);

}  // namespace headrace::reference
