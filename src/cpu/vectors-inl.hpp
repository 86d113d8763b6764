// Vectors of reals, or of interleaved complex numbers. Included once for each Highway target.

#if defined(HEADRACE_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_VECTORS_INL
#undef HEADRACE_CPU_VECTORS_INL
#else
#define HEADRACE_CPU_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "cpu/operands.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Highway's emulation of these instructions mishandles infinities and NaNs.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
inline constexpr bool has_f16_instructions = true;
#else
inline constexpr bool has_f16_instructions = false;
#endif

/// Whether a loop that only reads long streams asks for them ahead. That helps cores with AVX-512,
/// but costs an EPYC with AVX2 an eighth of its speed.
inline constexpr bool prefetches_streams = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// What one lane of a vector is loaded from.
template <class Stored>
using PartOf = std::conditional_t<is_narrow<Stored>, Stored, RealOf<Wide<Stored>>>;

template <class Real, Index Lanes = hn::MaxLanes(hn::ScalableTag<Real>{})>
struct Vectors {
  using Tag = hn::CappedTag<Real, Lanes>;
  using Vector = hn::Vec<Tag>;
  using Half = Vectors<Real, Lanes / 2>;
  static constexpr Tag d{};
  static constexpr Index lanes = Lanes;

  static HWY_INLINE Vector all(Real value) { return hn::Set(d, value); }
  static HWY_INLINE Vector pairs(Real re, Real im) { return hn::OddEven(all(im), all(re)); }
  static HWY_INLINE Vector swap(Vector v) { return hn::Reverse2(d, v); }
  static HWY_INLINE void store(Vector v, Real* to) { hn::StoreU(v, d, to); }
  static HWY_INLINE Real total(Vector v) { return hn::GetLane(hn::SumOfLanes(d, v)); }

  static HWY_INLINE Vector load(const Real* from) { return hn::LoadU(d, from); }

  static HWY_INLINE Vector load(const BFloat16* from) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Tag>{}, &from->bits);
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToSigned<Tag>{}, bits)));
  }

  static HWY_INLINE Vector load(const Float16* from) {
    if constexpr (has_f16_instructions) {
      const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Tag>{}, &from->bits);
      return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, Tag>{}, bits));
    } else {
      std::array<Real, lanes> wide;
      for (Index lane = 0; lane < lanes; ++lane) wide[lane] = widen(from[lane]);
      return load(wide.data());
    }
  }

  /// All ones from lane `first + shift` on, which must be within `reach` of lane 0. Calls that
  /// differ in a constant `shift` share one address calculation.
  static HWY_INLINE Vector lanes_from(Index first, Index shift = 0) {
    const auto* const origin = ramp.data() + (reach - first);
    return hn::BitCast(d, hn::LoadU(hn::RebindToSigned<Tag>{}, origin - shift));
  }

  /// Zero in the lanes where `wanted` is zero, whose memory is not touched.
  template <class Part>
  static HWY_INLINE Vector load_where(Vector wanted, const Part* from) {
    constexpr bool has_masked_load = !HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_AVX2;
    if constexpr (has_masked_load && !is_narrow<Part>) {
      return hn::MaskedLoad(hn::MaskFromVec(wanted), d, from);
    } else {
      return load_lane_by_lane(wanted, from);
    }
  }

  /// Stops the compiler from loading `v` again for each of its uses.
  static HWY_INLINE void hold_in_register([[maybe_unused]] Vector& v) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
    asm("" : "+v"(v.raw));
#endif
  }

  /// Adds the total of each vector to its own element of `sums`.
  template <std::size_t Count>
  static HWY_INLINE void add_totals(const std::array<Vector, Count>& v, Real* sums) {
    constexpr std::size_t per_block = 16 / sizeof(Real);
    if constexpr (Count % per_block != 0) {
      for (std::size_t k = 0; k < Count; ++k) sums[k] += total(v[k]);
    } else {
      using Block = Vectors<Real, per_block>;
      for (std::size_t k = 0; k < Count; k += per_block) {
        Vector totals = add_interleaved(d, v[k], v[k + 1]);
        if constexpr (per_block == 4) {
          totals = add_interleaved(hn::Repartition<double, Tag>{}, totals,
                                   add_interleaved(d, v[k + 2], v[k + 3]));
        }
        Block::store(hn::Add(Block::load(sums + k), add_blocks(totals)), sums + k);
      }
    }
  }

  /// The sum of a vector's 128-bit blocks.
  static HWY_INLINE auto add_blocks(Vector v) {
    if constexpr (sizeof(Real) * lanes == 16) {
      return v;
    } else {
      return Half::add_blocks(hn::Add(hn::LowerHalf(Half::d, v), hn::UpperHalf(Half::d, v)));
    }
  }

 private:
  static constexpr Index reach = 32;
  alignas(64) static constexpr auto ramp = [] {
    std::array<hwy::MakeSigned<Real>, 2 * reach + lanes> bits{};
    for (Index k = reach; k < 2 * reach + lanes; ++k) bits[k] = -1;
    return bits;
  }();

  template <class Units>
  static HWY_INLINE Vector add_interleaved(Units units, Vector a, Vector b) {
    const auto first = hn::BitCast(units, a);
    const auto second = hn::BitCast(units, b);
    return hn::Add(hn::BitCast(d, hn::InterleaveLower(units, first, second)),
                   hn::BitCast(d, hn::InterleaveUpper(units, first, second)));
  }

  template <class Part>
  static HWY_NOINLINE Vector load_lane_by_lane(Vector wanted, const Part* from) {
    constexpr hn::RebindToSigned<Tag> integers;
    std::array<hwy::MakeSigned<Real>, lanes> is_wanted;
    hn::StoreU(hn::BitCast(integers, wanted), integers, is_wanted.data());
    std::array<Part, lanes> copy{};
    for (Index lane = 0; lane < lanes; ++lane) {
      if (is_wanted[lane] != 0) copy[lane] = from[lane];
    }
    return load(copy.data());
  }
};

/// Multiplies vectors of T by one number.
template <class T, class V = Vectors<RealOf<T>>>
class Factor {
  using Vector = typename V::Vector;

 public:
  /// With `conjugate`, the vectors are conjugated first.
  HWY_INLINE explicit Factor(T value, bool conjugate = false)
      : straight_{V::all(std::real(value))} {
    if constexpr (parts_in<T> == 2) {
      crossed_ = V::all(value.imag());
      straight_ = hn::Xor(straight_, conjugate ? V::pairs(0, -0.0F) : V::all(0));
      crossed_ = hn::Xor(crossed_, conjugate ? V::all(0) : V::pairs(-0.0F, 0));
    }
  }

  HWY_INLINE Vector times(Vector v) const { return add_crossed(v, hn::Mul(v, straight_)); }

  HWY_INLINE Vector times_plus(Vector v, Vector addend) const {
    return add_crossed(v, hn::MulAdd(v, straight_, addend));
  }

 private:
  HWY_INLINE Vector add_crossed(Vector v, Vector sum) const {
    if constexpr (parts_in<T> == 2) sum = hn::MulAdd(V::swap(v), crossed_, sum);
    return sum;
  }

  Vector straight_;
  Vector crossed_ = V::all(0);
};

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
