#include "cpu/fused/simd/segments.hpp"

#include "cpu/prefetch.hpp"
#include "ir/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/segments.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/halves-inl.hpp"
#include "cpu/fused/simd/row_sums-inl.hpp"
#include "cpu/fused/simd/widening-inl.hpp"
#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::prefetches_streams;
using cpu::HWY_NAMESPACE::Vectors;
using ir::Op;

/// How many bytes ahead a segment prefetches.
constexpr Index reach = 1536;

template <Op Form, class Stored>
class Terms {
 public:
  using T = TermOf<Stored>;
  static constexpr hn::ScalableTag<T> d{};
  static constexpr Index line = line_bytes / sizeof(Stored);

  HWY_INLINE explicit Terms(const Segments& segments) : segments_{segments} {
    if constexpr (Form == Op::add) segments_.count *= 2;  // Both parts get their element's term.
  }

  Index count() const { return segments_.count; }
  Index in_whole_lines() const { return count() / line * line; }

  HWY_INLINE auto vector(int segment, Index k) const {
    const auto x = load_terms(address(segment, k));
    if constexpr (Form == Op::add) return hn::Add(hn::Abs(x), Vectors<T>::swap(hn::Abs(x)));
    if constexpr (Form == Op::abs) return hn::Abs(x);
    if constexpr (Form == Op::multiply) return hn::Mul(x, x);
    return x;
  }

  HWY_INLINE SumOf<Stored> one(int segment, Index k) const {
    const SumOf<Stored> x = as_sum(*address(segment, k));
    if constexpr (Form == Op::add) return std::abs(x) + std::abs(*address(segment, k ^ 1));
    return Form == Op::operand ? x : ir::apply(Form, x, x);
  }

  /// The sums over the segments.
  HWY_INLINE auto across(Index k) const {
    return hn::Add(hn::Add(vector(0, k), vector(1, k)), hn::Add(vector(2, k), vector(3, k)));
  }
  HWY_INLINE auto one_across(Index k) const {
    return (one(0, k) + one(1, k)) + (one(2, k) + one(3, k));
  }

  /// The bytes from term k to the one worth prefetching.
  Index ahead_of(Index k) const {
    return lead() * size + (k < count() - lead() ? 0 : segments_.gap);
  }

  template <Index Count>
  HWY_INLINE void prefetch_past(int segment, Index k, Index ahead) const {
    prefetch<Count * size>(reinterpret_cast<const std::byte*>(address(segment, k)) + ahead);
  }

  /// Calls step(k) for each vector of the whole lines from `first` to `end`.
  template <class Step>
  HWY_INLINE void for_each_vector(Index first, Index end, const Step& step) const {
    const Index turn = count() - lead();
    for (Index k = first; k < end;) {
      const Index ahead = ahead_of(k);
      for (const Index stop = k < turn ? std::min(turn, end) : end; k < stop; k += line) {
        for (int s = 0; prefetches_streams && s < segment_count; ++s)
          prefetch_past<line>(s, k, ahead);
        for (Index lane = 0; lane < line; lane += hn::MaxLanes(d)) step(k + lane);
      }
    }
  }

 private:
  static constexpr Index size = sizeof(Stored);

  Index lead() const { return std::min(reach / size, count()); }

  const Stored* address(int segment, Index k) const {
    return static_cast<const Stored*>(segments_.firsts[segment]) + k;
  }

  Segments segments_;
};

template <Op Form, class Stored, class T = TermOf<Stored>>
HWY_FLATTEN void add_across(void* result, void*, const Segments& segments) {
  constexpr hn::ScalableTag<T> d;
  const Terms<Form, Stored> terms{segments};
  auto* const sums = static_cast<T*>(result);
  terms.for_each_vector(0, terms.in_whole_lines(), [&](Index k) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(d, sums + k), terms.across(k)), d, sums + k);
  });
  for (Index k = terms.in_whole_lines(); k < terms.count(); ++k) {
    sums[k] = static_cast<T>(sums[k] + terms.one_across(k));
  }
}

template <class Narrow>
void add_narrow_sums(void* result, const void* narrow, Index count) {
  auto* const sums = static_cast<std::uint64_t*>(result);
  for (Index k = 0; k < count; ++k) sums[k] += as_sum(static_cast<const Narrow*>(narrow)[k]);
}

template <class Real>
HWY_INLINE Terms<Op::operand, Real> parts_of(const Segments& numbers) {
  return Terms<Op::operand, Real>{{numbers.firsts, 2 * numbers.count, numbers.gap}};
}

template <class Real>
HWY_FLATTEN void add_complex_across(void* real, void* imaginary, const Segments& segments) {
  constexpr hn::ScalableTag<Real> d;
  constexpr hn::Half<hn::ScalableTag<Real>> half;
  const auto parts = parts_of<Real>(segments);
  const std::array sums{static_cast<Real*>(real), static_cast<Real*>(imaginary)};
  parts.for_each_vector(0, parts.in_whole_lines(), [&](Index k) HWY_ATTR {
    const auto pairs = parts.across(k);
    for (const int part : {0, 1}) {
      const auto twice =
          part == 0 ? hn::ConcatEven(d, pairs, pairs) : hn::ConcatOdd(d, pairs, pairs);
      Real* const to = sums[part] + k / 2;
      hn::StoreU(hn::Add(hn::LoadU(half, to), hn::LowerHalf(half, twice)), half, to);
    }
  });
  for (Index k = parts.in_whole_lines(); k < parts.count(); ++k) {
    sums[k % 2][k / 2] += parts.one_across(k);
  }
}

template <Op Form, class Stored, class T = SumOf<Stored>>
HWY_FLATTEN void add_along(void* result, Index step, const Segments& segments) {
  constexpr hn::ScalableTag<T> d;
  constexpr hn::ScalableTag<TermOf<Stored>> narrow;
  constexpr Index leaf = 64 * hn::MaxLanes(narrow);
  const Terms<Form, Stored> terms{segments};
  const Index whole = terms.in_whole_lines();
  std::array totals{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  for (Index first = 0; first < whole; first += leaf) {
    std::array leaves{hn::Zero(narrow), hn::Zero(narrow), hn::Zero(narrow), hn::Zero(narrow)};
    terms.for_each_vector(first, std::min(whole, first + leaf), [&](Index k) HWY_ATTR {
      for (int s = 0; s < segment_count; ++s) leaves[s] = hn::Add(leaves[s], terms.vector(s, k));
    });
    for (int s = 0; s < segment_count; ++s) {
      for_each_widened(leaves[s],
                       [&](auto part, Index) HWY_ATTR { totals[s] = hn::Add(totals[s], part); });
    }
  }
  for (int s = 0; s < segment_count; ++s) {
    T rest = 0;
    for (Index k = whole; k < terms.count(); ++k) rest += terms.one(s, k);
    static_cast<T*>(result)[s * step] = hn::GetLane(hn::SumOfLanes(d, totals[s])) + rest;
  }
}

/// Calls add(segment, row) for each vector of the sums of rows that have `Length` stored terms.
template <Index Length, Op Form, class Stored, class Add>
HWY_INLINE void for_each_vector_of_rows(const Terms<Form, Stored>& terms, const Add& add) {
  constexpr Index lanes = hn::MaxLanes(hn::ScalableTag<TermOf<Stored>>{});
  static_assert(short_row_group % lanes == 0);
  const Index rows = terms.count() / Length;
  if constexpr (prefetches_streams || !std::is_floating_point_v<Stored>) {
    // These segments lie end to end, and are read one after another. One long stream is faster than
    // four short ones, except for f32 and f64 on older cores.
    constexpr Index ahead = 8 << 10;
#pragma GCC unroll 1
    for (int s = 0; s < segment_count; ++s) {
      for (Index row = 0; row < rows; row += lanes) {
        terms.template prefetch_past<Length * lanes>(s, row * Length, ahead);
        add(s, row);
      }
    }
  } else {
    for (Index row = 0; row < rows; row += lanes) {
#pragma GCC unroll 1
      for (int s = 0; s < segment_count; ++s) add(s, row);
    }
  }
}

/// As in any sum, adding the identity turns -0 into 0.
template <class Vector, class T>
HWY_INLINE void store_sums(Vector sums, T* to) {
  constexpr hn::ScalableTag<T> d;
  hn::StoreU(hn::Add(hn::Zero(d), sums), d, to);
}

template <Index Length, Op Form, class Stored, class T = SumOf<Stored>>
HWY_INLINE void add_rows_of(T* sums, const Terms<Form, Stored>& terms) {
  constexpr hn::ScalableTag<TermOf<Stored>> narrow;
  const Index rows = terms.count() / Length;
  for_each_vector_of_rows<Length>(terms, [&](int s, Index row) HWY_ATTR {
    const auto load = [&](Index k) HWY_ATTR { return terms.vector(s, k); };
    for_each_widened(row_sums<Length>(narrow, load, row * Length),
                     [&](auto part, Index lane)
                         HWY_ATTR { store_sums(part, sums + s * rows + row + lane); });
  });
}

template <Op Form, class Stored, class T = SumOf<Stored>>
HWY_FLATTEN void add_short_rows(void* result, void*, Index length, const Segments& segments) {
  const Terms<Form, Stored> terms{segments};
  auto* const sums = static_cast<T*>(result);
  if (length == 2) add_rows_of<2>(sums, terms);
  if (length == 4) add_rows_of<4>(sums, terms);
  if (length == 8) add_rows_of<8>(sums, terms);
}

template <Index Length, class Real>
HWY_INLINE void add_complex_rows_of(void* real, void* imaginary,
                                    const Terms<Op::operand, Real>& parts) {
  constexpr hn::ScalableTag<Real> d;
  constexpr Index lanes = hn::MaxLanes(d);
  const Index rows = parts.count() / (2 * Length);
  for_each_vector_of_rows<2 * Length>(parts, [&](int s, Index row) HWY_ATTR {
    const auto reals = [&](Index k) HWY_ATTR {
      return hn::ConcatEven(d, parts.vector(s, 2 * k + lanes), parts.vector(s, 2 * k));
    };
    const auto imaginaries = [&](Index k) HWY_ATTR {
      return hn::ConcatOdd(d, parts.vector(s, 2 * k + lanes), parts.vector(s, 2 * k));
    };
    const auto real_sums = row_sums<Length>(d, reals, row * Length);
    const auto imaginary_sums = row_sums<Length>(d, imaginaries, row * Length);
    store_sums(real_sums, static_cast<Real*>(real) + s * rows + row);
    store_sums(imaginary_sums, static_cast<Real*>(imaginary) + s * rows + row);
  });
}

template <class Real>
HWY_FLATTEN void add_complex_short_rows(void* real, void* imaginary, Index length,
                                        const Segments& segments) {
  const auto parts = parts_of<Real>(segments);
  if (length == 2) add_complex_rows_of<2>(real, imaginary, parts);
  if (length == 4) add_complex_rows_of<4>(real, imaginary, parts);
  if (length == 8) add_complex_rows_of<8>(real, imaginary, parts);
}

template <Op Extreme, Op Form, class T>
HWY_FLATTEN unsigned find(void* holders, const Segments& segments) {
  constexpr hn::ScalableTag<T> d;
  const Terms<Form, T> terms{segments};
  auto* const records = static_cast<T*>(holders);
  std::array leaders{hn::Set(d, records[0]), hn::Set(d, records[1]), hn::Set(d, records[2]),
                     hn::Set(d, records[3])};
  // The vector instructions lose NaNs. This sum has one if the terms do, and seldom otherwise.
  auto witness = hn::Zero(d);
  terms.for_each_vector(0, terms.in_whole_lines(), [&](Index k) HWY_ATTR {
    const std::array x{terms.vector(0, k), terms.vector(1, k), terms.vector(2, k),
                       terms.vector(3, k)};
    for (int s = 0; s < segment_count; ++s) {
      leaders[s] = Extreme == Op::min ? hn::Min(leaders[s], x[s]) : hn::Max(leaders[s], x[s]);
    }
    witness = hn::Add(witness, hn::Add(hn::Add(x[0], x[1]), hn::Add(x[2], x[3])));
  });
  const Index trusted = hn::AllFalse(d, hn::IsNaN(witness)) ? terms.in_whole_lines() : 0;
  unsigned fallen = 0;
  for (int s = 0; s < segment_count; ++s) {
    if (std::isnan(records[s])) continue;
    T best = records[s];
    if (trusted > 0) {
      best = hn::GetLane(Extreme == Op::min ? hn::MinOfLanes(d, leaders[s])
                                            : hn::MaxOfLanes(d, leaders[s]));
    }
    for (Index k = trusted; k < terms.count(); ++k)
      best = ir::apply(Extreme, best, terms.one(s, k));
    fallen |= unsigned{best != records[s]} << s;
    records[s] = best;
  }
  return fallen;
}

template <Op Form, class Stored>
const SegmentLoops* loops() {
  static constexpr SegmentLoops all = [] {
    SegmentLoops made{add_across<Form, Stored>, add_along<Form, Stored>,
                      add_short_rows<Form, Stored>, nullptr, nullptr};
    if constexpr (!std::is_same_v<TermOf<Stored>, SumOf<Stored>>) {
      made.add_narrow_sums = add_narrow_sums<TermOf<Stored>>;
    }
    if constexpr (std::is_floating_point_v<Stored>) {
      made.find_least = find<Op::min, Form, Stored>;
      made.find_greatest = find<Op::max, Form, Stored>;
    }
    return made;
  }();
  return &all;
}

template <class T>
const SegmentLoops* loops_of(Op op) {
  if (op == Op::abs) return loops<Op::abs, T>();
  if (op == Op::multiply) return loops<Op::multiply, T>();
  return op == Op::operand ? loops<Op::operand, T>() : nullptr;
}

template <class Real>
constexpr SegmentLoops complex_loops{add_complex_across<Real>, nullptr,
                                     add_complex_short_rows<Real>, find<Op::min, Op::add, Real>,
                                     find<Op::max, Op::add, Real>};

}  // namespace

const SegmentLoops* choose_segment_loops(Op op, Type type) {
  if (is_complex(type)) {
    if (op != Op::add && op != Op::operand) return nullptr;
    return type == Type::c32 ? &complex_loops<float> : &complex_loops<double>;
  }
  if (is_integer(type) && op == Op::operand) {
    return ir::with_arithmetic_type(type, []<class T>(T) -> const SegmentLoops* {
      if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
        return nullptr;
      } else {
        return loops<Op::operand, std::conditional_t<sizeof(T) == 8, std::uint64_t, T>>();
      }
    });
  }
  if (type == Type::f32) return loops_of<float>(op);
  if (type == Type::bf16) return loops_of<BFloat16>(op);
  if constexpr (has_f16_instructions) {
    if (type == Type::f16) return loops_of<Float16>(op);
  }
  return type == Type::f64 ? loops_of<double>(op) : nullptr;
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_segment_loops);

const SegmentLoops* segment_loops_for(ir::Op op, Type type) {
  return HWY_DYNAMIC_DISPATCH(choose_segment_loops)(op, type);
}

}  // namespace headrace::cpu::fused
#endif
