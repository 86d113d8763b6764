#pragma once

// Checks a distribution against a type, and finds its terms. docs/random.md specifies the results.

#include <string_view>

#include "headrace/random.hpp"
#include "problems/fill.hpp"

namespace headrace::ops {

/// How the parts of one type are drawn.
struct Drawing {
  int method;
  int draw_bits;
  bool in_f64;
  detail::RandomTerms terms = {};
};

Drawing raw_drawing(Type type);
Drawing integers_drawing(Type type, const Integers& distribution);
Drawing normal_drawing(Type type, const Normal& distribution);
Drawing bernoulli_drawing(Type type, double probability);

/// A matrix's draws are always as wide as its reals.
Drawing uniform_drawing(Type type, const Uniform& distribution, bool for_matrix = false);

}  // namespace headrace::ops
