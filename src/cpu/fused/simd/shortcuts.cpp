#include "cpu/fused/simd/shortcuts.hpp"

#include <array>

#include "cpu/prefetch.hpp"
#include "ir/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/shortcuts.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/row_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using ir::Op;

template <Index Count, class T>
HWY_INLINE void prefetch_past(const T* terms) {
  for (Index k = 0; k < Count; k += line_bytes / Index{sizeof(T)}) prefetch_ahead(terms + k);
}

template <class T>
HWY_INLINE T total(const T* terms, Index count) {
  constexpr hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  Index k = 0;
  T sum = 0;
  if (count >= lanes) {
    std::array sums{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (; k + 4 * lanes <= count; k += 4 * lanes) {
      prefetch_past<4 * lanes>(terms + k);
      for (Index v = 0; v < 4; ++v) sums[v] = hn::Add(sums[v], hn::LoadU(d, terms + k + v * lanes));
    }
    for (; k + lanes <= count; k += lanes) sums[0] = hn::Add(sums[0], hn::LoadU(d, terms + k));
    const auto all = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    sum = hn::GetLane(hn::SumOfLanes(d, all));
  }
  for (; k < count; ++k) sum += terms[k];
  return sum;
}

/// Returns how many rows it has done.
template <Index Length, class T>
Index add_short_rows(T* sums, const T* terms, Index rows) {
  constexpr hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  [[maybe_unused]] const auto load = [=](Index k) HWY_ATTR { return hn::LoadU(d, terms + k); };
  Index row = 0;
  for (; row + lanes <= rows; row += lanes) {
    prefetch_past<Length * lanes>(terms + row * Length);
    // As in any sum, adding the identity turns -0 into 0.
    if constexpr (Length == 3) {
      hn::Vec<decltype(d)> a, b, c;
      hn::LoadInterleaved3(d, terms + row * Length, a, b, c);
      hn::StoreU(hn::Add(hn::Add(hn::Add(hn::Zero(d), a), b), c), d, sums + row);
    } else {
      hn::StoreU(hn::Add(hn::Zero(d), row_sums<Length>(d, load, row * Length)), d, sums + row);
    }
  }
  return row;
}

/// Adds each row down to one vector, and then a vector's count of those together. The last vector
/// of a row may pass its end, so that of the last rows comes from a copy.
template <class T>
HWY_FLATTEN void add_many_rows(T* sums, const T* terms, Index rows, Index length) {
  constexpr hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  const Index last = (length - 1) / lanes * lanes;
  const auto is_in_row = hn::FirstN(d, static_cast<std::size_t>(length - last));
  const T* const last_vector = terms + rows * length - lanes;
  std::array<T, 2 * lanes> copy{};
  hn::StoreU(hn::LoadU(d, last_vector), d, copy.data());
  const auto add_group = [&](Index first, auto is_last) HWY_ATTR {
    const auto add_row = [&](Index lane) HWY_ATTR {
      const Index place = first + lane / lanes;
      const T* const row = terms + (is_last ? std::min(place, rows - 1) : place) * length;
      const T* end = row + last;
      prefetch_ahead(end);
      if (is_last && end > last_vector) end = copy.data() + (end - last_vector);
      auto sum = hn::IfThenElseZero(is_in_row, hn::LoadU(d, end));
      for (Index k = 0; k < last; k += lanes) {
        prefetch_ahead(row + k);
        sum = hn::Add(sum, hn::LoadU(d, row + k));
      }
      return sum;
    };
    return hn::Add(hn::Zero(d), row_sums<lanes>(d, add_row, 0));
  };
  Index row = 0;
  for (; (row + lanes - 1) * length + last + lanes <= rows * length; row += lanes)
    hn::StoreU(add_group(row, std::false_type{}), d, sums + row);
  for (; row < rows; row += lanes) {
    std::array<T, lanes> group;
    hn::StoreU(add_group(row, std::true_type{}), d, group.data());
    std::copy_n(group.begin(), std::min(lanes, rows - row), sums + row);
  }
}

template <class T>
void add_rows(void* result, const void* source, Index rows, Index length) {
  auto* const sums = static_cast<T*>(result);
  const auto* const terms = static_cast<const T*>(source);
  Index row = 0;
  if (length == 2) row = add_short_rows<2>(sums, terms, rows);
  if (length == 3) row = add_short_rows<3>(sums, terms, rows);
  if (length == 4) row = add_short_rows<4>(sums, terms, rows);
  if (length == 8) row = add_short_rows<8>(sums, terms, rows);
  if (row == 0 && length > 1 && 2 * rows >= Index{hn::MaxLanes(hn::ScalableTag<T>{})} && rows > 1)
    return add_many_rows(sums, terms, rows, length);
  for (; row < rows; ++row) sums[row] = total(terms + row * length, length);
}

template <class T>
void add_running(void* result, const void* carry, const void* source, Index count) {
  constexpr hn::Full128<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  auto* const sums = static_cast<T*>(result);
  const auto* const terms = static_cast<const T*>(source);
  // The carry may be large. It is kept apart so that it rounds each sum only once.
  const T start = *static_cast<const T*>(carry);
  const auto nothing = hn::Set(d, static_cast<T>(-0.0));  // adding +0 would change a -0
  auto running = nothing;
  Index k = 0;
  for (; k + lanes <= count; k += lanes) {
    prefetch_ahead(terms + k);
    auto own = hn::LoadU(d, terms + k);
    own = hn::Add(own, hn::CombineShiftRightLanes<lanes - 1>(d, own, nothing));
    if constexpr (lanes == 4) own = hn::Add(own, hn::CombineShiftRightLanes<2>(d, own, nothing));
    hn::StoreU(hn::Add(hn::Set(d, start), hn::Add(running, own)), d, sums + k);
    running = hn::Add(running, hn::Broadcast<lanes - 1>(own));
  }
  for (T sum = hn::GetLane(running); k < count; ++k) sums[k] = start + (sum += terms[k]);
}

template <class T>
constexpr Sums sums{add_rows<T>, add_running<T>};

template <Op op, class T>
bool update_extreme(void* holder, const void* source, Index count) {
  constexpr hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  const auto* const terms = static_cast<const T*>(source);
  const T record = *static_cast<T*>(holder);
  if (std::isnan(record)) return false;
  const auto extreme = [](auto a, auto b)
                           HWY_ATTR { return op == Op::min ? hn::Min(a, b) : hn::Max(a, b); };
  const auto records = hn::Set(d, record);
  auto leaders = records;
  auto nans = hn::FirstN(d, 0);
  Index k = 0;
  // Near the end, vectors overlap.
  for (; k < count && count >= lanes; k += 2 * lanes) {
    prefetch_past<2 * lanes>(terms + k);
    const auto a = hn::LoadU(d, terms + std::min(k, count - lanes));
    const auto b = hn::LoadU(d, terms + std::min(k + lanes, count - lanes));
    leaders = extreme(leaders, extreme(a, b));
    if constexpr (std::is_floating_point_v<T>) {
      nans = hn::Or(nans, hn::Or(hn::IsNaN(a), hn::IsNaN(b)));
    }
  }
  T best = record;
  if (!hn::AllFalse(d, nans)) {
    best = std::numeric_limits<T>::quiet_NaN();
  } else if constexpr (sizeof(T) >= 4) {
    best = hn::GetLane(op == Op::min ? hn::MinOfLanes(d, leaders) : hn::MaxOfLanes(d, leaders));
  } else if (!hn::AllTrue(d, hn::Eq(leaders, records))) {
    std::array<T, lanes> finalists;
    hn::StoreU(leaders, d, finalists.data());
    for (const T finalist : finalists) best = ir::apply(op, best, finalist);
  }
  for (; k < count; ++k) best = ir::apply(op, best, terms[k]);
  *static_cast<T*>(holder) = best;
  return best != record;
}

template <Op op, class T>
Index find_extreme(void* holder, const void* source, Index count) {
  constexpr hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  const auto* const terms = static_cast<const T*>(source);
  T record = terms[0];
  update_extreme<op, T>(&record, terms, count);
  Index k = 0;
  for (; count >= lanes && !std::isnan(record); k = std::min(k + lanes, count - lanes)) {
    const Index lane = hn::FindFirstTrue(d, hn::Eq(hn::LoadU(d, terms + k), hn::Set(d, record)));
    if (lane < 0) continue;
    k += lane;
    break;
  }
  while (terms[k] != record && !std::isnan(terms[k])) ++k;
  *static_cast<T*>(holder) = terms[k];
  return k;
}

template <Op op, class T>
constexpr Extremes extremes{update_extreme<op, T>, find_extreme<op, T>};

}  // namespace

const Sums* choose_sums(Type type) {
  if (type == Type::f32) return &sums<float>;
  if (type == Type::f64) return &sums<double>;
  return type == Type::i64 || type == Type::u64 ? &sums<std::uint64_t> : nullptr;
}

const Extremes* choose_extremes(Op op, Type type) {
  return ir::with_arithmetic_type(type, [&]<class T>(T) -> const Extremes* {
    using Lane = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    return op == Op::min ? &extremes<Op::min, Lane> : &extremes<Op::max, Lane>;
  });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_sums);
HWY_EXPORT(choose_extremes);

const Sums* sums_for(Type type) { return HWY_DYNAMIC_DISPATCH(choose_sums)(type); }

const Extremes* extremes_for(ir::Op op, Type type) {
  return HWY_DYNAMIC_DISPATCH(choose_extremes)(op, type);
}

}  // namespace headrace::cpu::fused
#endif
