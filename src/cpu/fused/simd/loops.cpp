#include "cpu/fused/simd/loops.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "cpu/fused/simd/function_loops.hpp"
#include "cpu/fused/simd/quotients.hpp"
#include "cpu/fused/simd/words.hpp"
#include "cpu/narrow.hpp"
#include "ir/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using ir::Op;

/// How a value lies in a block. GCC does not vectorise loops over `bool`.
template <class T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class T>
HWY_INLINE T element_at(const void* block, Index k) {
  return static_cast<const T*>(block)[k];
}

/// Before AVX-512, x86 converts 64-bit integers one by one, and then dividing them is quicker.
template <class T>
constexpr bool divides_by_reals =
    std::is_integral_v<T> && (sizeof(T) < 8 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3));

template <Op op, class T>
HWY_INLINE T apply_one(T a, T b, T c = {}) {
  if constexpr ((op == Op::divide || op == Op::remainder) && divides_by_reals<T>) {
    return divide_by_reals<op>(a, b);
  } else {
    return ir::apply(op, a, b, c);
  }
}

template <Op op, class T>
void apply_all(void* result, const void* a, const void* b, const void* c, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    if constexpr (is_comparison(op)) {
      static_cast<std::uint8_t*>(result)[k] =
          ir::compare(op, element_at<T>(a, k), element_at<T>(b, k));
    } else {
      static_cast<T*>(result)[k] =
          apply_one<op>(element_at<T>(a, k), input_count(op) > 1 ? element_at<T>(b, k) : T{},
                        input_count(op) > 2 ? element_at<T>(c, k) : T{});
    }
  }
}

template <Fusion fusion, class Real>
void fuse_all(void* result, const void* a, const void* b, const void* c, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    const Real factor =
        fusion == Fusion::c_minus_ab ? -element_at<Real>(a, k) : element_at<Real>(a, k);
    const Real addend =
        fusion == Fusion::ab_minus_c ? -element_at<Real>(c, k) : element_at<Real>(c, k);
    static_cast<Real*>(result)[k] = factor * element_at<Real>(b, k) + addend;
  }
}

template <class To, class From>
void convert_all(void* result, const void* a, const void*, const void*, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    static_cast<Lane<To>*>(result)[k] = ir::convert<To>(element_at<From>(a, k));
  }
}

template <class Narrow>
constexpr bool has_instruction = has_f16_instructions && std::is_same_v<Narrow, Float16>;

constexpr hn::ScalableTag<float> floats;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
constexpr Index float_lanes = hn::MaxLanes(floats);

template <class Narrow>
void widen_all(void* result, const void* a, const void*, const void*, Index count) {
  Index done = 0;
  for (; has_instruction<Narrow> && done + float_lanes <= count; done += float_lanes) {
    const auto narrow = hn::LoadU(halves, static_cast<const hwy::float16_t*>(a) + done);
    hn::StoreU(hn::PromoteTo(floats, narrow), floats, static_cast<float*>(result) + done);
  }
#pragma omp simd
  for (Index k = done; k < count; ++k) {
    static_cast<float*>(result)[k] = widen(Narrow{element_at<std::uint16_t>(a, k)});
  }
}

template <class Narrow>
void narrow_all(void* result, const void* a, const void*, const void*, Index count) {
  Index done = 0;
  for (; has_instruction<Narrow> && done + float_lanes <= count; done += float_lanes) {
    const auto wide = hn::LoadU(floats, static_cast<const float*>(a) + done);
    hn::StoreU(hn::DemoteTo(halves, wide), halves, static_cast<hwy::float16_t*>(result) + done);
  }
#pragma omp simd
  for (Index k = done; k < count; ++k) {
    static_cast<std::uint16_t*>(result)[k] = round_to<Narrow>(element_at<float>(a, k)).bits;
  }
}

template <class Word>
void copy_all(void* result, const void* a, const void*, const void*, Index count) {
  std::memmove(result, a, static_cast<std::size_t>(count) * sizeof(Word));
}

template <class Word>
void select_all(void* result, const void* a, const void* b, const void* c, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    const Word if_true = element_at<Word>(b, k);
    const Word if_false = element_at<Word>(c, k);
    static_cast<Word*>(result)[k] = element_at<std::uint8_t>(a, k) != 0 ? if_true : if_false;
  }
}

template <class Word>
void load_all(void* result, const void* a, const void*, const void*, Index count) {
  for (Index k = 0; k < count; ++k) static_cast<Word*>(result)[k] = *element_at<const Word*>(a, k);
}

template <class Real, Index Part>
void take_part(void* result, const void* a, const void*, const void*, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k)
    static_cast<Real*>(result)[k] = element_at<Real>(a, 2 * k + Part);
}

template <class Real>
void join_parts(void* result, const void* a, const void* b, const void*, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    static_cast<Real*>(result)[2 * k] = element_at<Real>(a, k);
    static_cast<Real*>(result)[2 * k + 1] = element_at<Real>(b, k);
  }
}

/// The unsigned twin of an integer type, so that the two can share a loop.
template <class T>
using Unsigned = std::conditional_t<std::is_integral_v<T> && std::is_signed_v<T>, ir::BitsOf<T>, T>;

constexpr bool ignores_sign(Op op) {
  return op == Op::negate || op == Op::bit_not || (op >= Op::add && op <= Op::multiply) ||
         op == Op::shift_left || (op >= Op::bit_and && op <= Op::bit_xor) || op == Op::equal ||
         op == Op::not_equal;
}

template <Op op, class T>
constexpr Loop arithmetic_loop() {
  if constexpr (ir::takes<T>(op)) {
    return apply_all<op, std::conditional_t<ignores_sign(op), Unsigned<T>, T>>;
  } else {
    return nullptr;
  }
}

template <class T, std::size_t... Ops>
Loop arithmetic_loop(Op op, std::index_sequence<Ops...>) {
  static constexpr std::array loops{arithmetic_loop<static_cast<Op>(Ops), T>()...};
  return loops[static_cast<std::size_t>(op)];
}

template <class To, class From>
Loop conversion_loop() {
  if constexpr (std::is_floating_point_v<From> || std::is_floating_point_v<To>) {
    return convert_all<To, From>;
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return convert_all<Unsigned<To>, From>;
  } else {
    return convert_all<Unsigned<To>, Unsigned<From>>;
  }
}

Loop conversion_loop(Type to, Type from) {
  if (to == from) return with_word(size_of(to), []<class W>(W) -> Loop { return copy_all<W>; });
  if (from == Type::f16) return widen_all<Float16>;
  if (from == Type::bf16) return widen_all<BFloat16>;
  if (to == Type::f16) return narrow_all<Float16>;
  if (to == Type::bf16) return narrow_all<BFloat16>;
  return ir::with_arithmetic_type(to, [&]<class To>(To) {
    return ir::with_arithmetic_type(
        from, []<class From>(From) { return conversion_loop<To, Lane<From>>(); });
  });
}

template <class Real>
Loop loop_of_reals(const Operation& operation) {
  switch (operation.fusion) {
    case Fusion::ab_plus_c: return fuse_all<Fusion::ab_plus_c, Real>;
    case Fusion::ab_minus_c: return fuse_all<Fusion::ab_minus_c, Real>;
    case Fusion::c_minus_ab: return fuse_all<Fusion::c_minus_ab, Real>;
    default: break;
  }
  switch (operation.op) {
    case Op::real_part: return take_part<Real, 0>;
    case Op::imaginary_part: return take_part<Real, 1>;
    case Op::make_complex: return join_parts<Real>;
    default: return nullptr;
  }
}

}  // namespace

Loop choose_loop(const Operation& operation) {
  if (const Loop loop = function_loop_for(operation.op, operation.input)) return loop;
  if (operation.op == Op::convert) return conversion_loop(operation.result, operation.input);
  if (operation.op == Op::reinterpret) return conversion_loop(operation.result, operation.result);
  if (operation.op == Op::load)
    return with_word(size_of(operation.result), []<class W>(W) -> Loop { return load_all<W>; });
  if (operation.op == Op::select) {
    return with_word(size_of(operation.result), []<class W>(W) -> Loop { return select_all<W>; });
  }
  return ir::with_arithmetic_type(real_type(operation.input), [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      if (const Loop loop = loop_of_reals<T>(operation)) return loop;
    }
    constexpr auto ops = static_cast<std::size_t>(Op::select);
    return arithmetic_loop<Lane<T>>(operation.op, std::make_index_sequence<ops>{});
  });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_loop);

Loop loop_for(const Operation& operation) { return HWY_DYNAMIC_DISPATCH(choose_loop)(operation); }

}  // namespace headrace::cpu::fused
#endif
