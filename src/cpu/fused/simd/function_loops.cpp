// These are apart from the other loops because their products may be fused with their sums.

#include "cpu/fused/simd/function_loops.hpp"

#include "cpu/fused/simd/functions.hpp"
#include "ir/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/function_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using ir::Op;

template <float (*Function)(float)>
void evaluate_all(void* result, const void* a, const void*, const void*, Index count) {
  const auto* const x = static_cast<const float*>(a);
#pragma omp simd
  for (Index k = 0; k < count; ++k) static_cast<float*>(result)[k] = Function(x[k]);
}

template <Op op, float (*Function)(float)>
void evaluate_angles(void* result, const void* a, const void* b, const void* c, Index count) {
  const auto* const x = static_cast<const float*>(a);
  int unusual = 0;
  for (Index k = 0; k < count; ++k) unusual |= !(std::abs(x[k]) <= largest_angle);
  if (unusual == 0) return evaluate_all<Function>(result, a, b, c, count);
  for (Index k = 0; k < count; ++k) static_cast<float*>(result)[k] = ir::apply(op, x[k]);
}

}  // namespace

Loop choose_function_loop(Op op) {
  switch (op) {
    case Op::exp: return evaluate_all<exp_of>;
    case Op::log: return evaluate_all<log_of>;
    case Op::tanh: return evaluate_all<tanh_of>;
    case Op::sin: return evaluate_angles<Op::sin, sine_of<0>>;
    case Op::cos: return evaluate_angles<Op::cos, sine_of<1>>;
    default: return nullptr;
  }
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_function_loop);

Loop function_loop_for(ir::Op op) { return HWY_DYNAMIC_DISPATCH(choose_function_loop)(op); }

}  // namespace headrace::cpu::fused
#endif
