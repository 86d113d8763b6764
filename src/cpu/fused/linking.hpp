#pragma once

#include "cpu/fused/plan.hpp"

namespace headrace::cpu::fused {

/// A chain that does what the steps do. It has no links unless it can do them all.
Chain link_steps(std::span<const Step> steps, std::span<const Uniform> uniforms);

}  // namespace headrace::cpu::fused
