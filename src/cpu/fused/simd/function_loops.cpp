// An element's result depends on its own arguments alone: every element, the last few too, goes
// through the same vector code, and only those that it does not cover go to the C library.

#include "cpu/fused/simd/function_loops.hpp"

#include <algorithm>

#include "ir/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/function_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using ir::Op;

template <class Real>
using Lanes = std::array<Real, hn::MaxLanes(hn::ScalableTag<Real>{})>;

/// The result may be the same elements as an input.
template <class Real>
[[gnu::cold]] HWY_NOINLINE void store_mended(Op op, Real* result, const Real* a, const Real* b,
                                             const Lanes<Real>& values, const Lanes<Real>& valid) {
  for (std::size_t k = 0; k < values.size(); ++k)
    result[k] = valid[k] != 0 ? values[k] : ir::apply(op, a[k], b[k]);
}

template <class Real, Op op, auto function>
HWY_NOINLINE void evaluate_vectors(Real* result, const Real* a, const Real* b, Index count) {
  constexpr hn::ScalableTag<Real> d;
  for (Index k = 0; k < count; k += hn::MaxLanes(d)) {
    typename Functions<Real>::Result found;
    if constexpr (input_count(op) == 1) {
      const auto x = hn::LoadU(d, a + k);
      found = function(x);
      if (HWY_UNLIKELY(!hn::AllTrue(d, found.is_valid)))
        found = {hn::IfThenElse(hn::IsNaN(x), x, found.value),
                 hn::Or(hn::IsNaN(x), found.is_valid)};
    } else {
      found = function(hn::LoadU(d, a + k), hn::LoadU(d, b + k));
    }
    if (HWY_LIKELY(hn::AllTrue(d, found.is_valid))) {
      hn::StoreU(found.value, d, result + k);
      continue;
    }
    Lanes<Real> values, valid;
    hn::StoreU(found.value, d, values.data());
    hn::StoreU(hn::IfThenElseZero(found.is_valid, hn::Set(d, 1)), d, valid.data());
    store_mended(op, result + k, a + k, b + k, values, valid);
  }
}

template <class Real>
HWY_NOINLINE void evaluate_all(void (*vectors)(Real*, const Real*, const Real*, Index),
                               Real* result, const Real* a, const Real* b, Index count) {
  constexpr Index width = std::tuple_size_v<Lanes<Real>>;
  const Index whole = count - count % width;
  vectors(result, a, b, whole);
  if (whole == count) return;
  Lanes<Real> x, y;
  for (Index k = 0; k < width; ++k) {
    x[k] = a[std::min(whole + k, count - 1)];
    y[k] = b[std::min(whole + k, count - 1)];
  }
  vectors(x.data(), x.data(), y.data(), width);
  std::copy_n(x.begin(), count - whole, result + whole);
}

template <class Real, Op op, auto function>
void loop(void* result, const void* a, const void* b, const void*, Index count) {
  evaluate_all(evaluate_vectors<Real, op, function>, static_cast<Real*>(result),
               static_cast<const Real*>(a), static_cast<const Real*>(input_count(op) > 1 ? b : a),
               count);
}

template <class Real>
Loop loop_of(Op op) {
  using F = Functions<Real>;
  switch (op) {
    case Op::exp: return loop<Real, Op::exp, F::exp>;
    case Op::exp2: return loop<Real, Op::exp2, F::exp2>;
    case Op::expm1: return loop<Real, Op::expm1, F::expm1>;
    case Op::log: return loop<Real, Op::log, F::log>;
    case Op::log2: return loop<Real, Op::log2, F::log2>;
    case Op::log10: return loop<Real, Op::log10, F::log10>;
    case Op::log1p: return loop<Real, Op::log1p, F::log1p>;
    case Op::asin: return loop<Real, Op::asin, F::asin>;
    case Op::acos: return loop<Real, Op::acos, F::acos>;
    case Op::atan: return loop<Real, Op::atan, F::atan>;
    case Op::sinh: return loop<Real, Op::sinh, F::sinh>;
    case Op::cosh: return loop<Real, Op::cosh, F::cosh>;
    case Op::tanh: return loop<Real, Op::tanh, F::tanh>;
    case Op::asinh: return loop<Real, Op::asinh, F::asinh>;
    case Op::acosh: return loop<Real, Op::acosh, F::acosh>;
    case Op::atanh: return loop<Real, Op::atanh, F::atanh>;
    case Op::atan2: return loop<Real, Op::atan2, F::atan2>;
    case Op::hypot: return loop<Real, Op::hypot, F::hypot>;
    default: break;
  }
  // These need products that are not rounded.
  if constexpr (HWY_NATIVE_FMA) {
    if (op == Op::sin) return loop<Real, Op::sin, F::sin>;
    if (op == Op::cos) return loop<Real, Op::cos, F::cos>;
    if (op == Op::tan) return loop<Real, Op::tan, F::tan>;
    if (op == Op::cbrt) return loop<Real, Op::cbrt, F::cbrt>;
    if (op == Op::erf) return loop<Real, Op::erf, F::erf>;
    if (op == Op::erfc) return loop<Real, Op::erfc, F::erfc>;
    if (op == Op::pow) return loop<Real, Op::pow, F::pow>;
    if (op == Op::remainder) return loop<Real, Op::remainder, F::fmod>;
  }
  return nullptr;
}

}  // namespace

Loop choose_function_loop(Op op, Type type) {
  return type == Type::f32 ? loop_of<float>(op) : type == Type::f64 ? loop_of<double>(op) : nullptr;
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_function_loop);

Loop function_loop_for(ir::Op op, Type type) {
  return HWY_DYNAMIC_DISPATCH(choose_function_loop)(op, type);
}

}  // namespace headrace::cpu::fused
#endif
