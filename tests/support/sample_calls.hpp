#pragma once

// One call for each kernel, on whole numbers whose sums are exact in any order.

#include <functional>
#include <string_view>
#include <vector>

#include "headrace/headrace.hpp"

namespace headrace::testing {

struct SampleCall {
  std::vector<View> inputs;
  View output;
  std::function<void()> run;
};

/// The tuner's families, and then the kernels that have none.
const std::vector<std::string_view>& sample_kernels();

struct SamplePolicies {
  CachePolicy inputs = CachePolicy::standard;
  CachePolicy output = CachePolicy::standard;
};

/// Its largest operand has about side * side elements. `variant` picks one of the kernel's shapes.
SampleCall sample_call(const Queue& queue, std::string_view kernel, Type type, Index side,
                       int variant = 0, SamplePolicies policies = {});

/// Gives the operands the same numbers every time, makes the call, and returns all of the output's
/// memory.
std::vector<std::byte> result_of(Queue& queue, const SampleCall& call);

}  // namespace headrace::testing
