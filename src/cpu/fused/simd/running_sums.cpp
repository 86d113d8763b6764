#include "cpu/fused/simd/running_sums.hpp"

#include <array>

#include "core/index_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/running_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/widening-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

/// Adding it changes nothing, not even a -0.
template <class Tag>
HWY_INLINE auto nothing(Tag d) {
  return hn::Set(d, static_cast<hn::TFromD<Tag>>(-0.0));
}

/// Each lane has a column. The last vector of a row overlaps the one before.
template <class Stored, class Sum>
HWY_NOINLINE HWY_FLATTEN void add_wide_rows(const RunningSums& given, Prefetcher& prefetcher) {
  constexpr hn::ScalableTag<Sum> d;
  constexpr Index lanes = hn::MaxLanes(d);
  const RunningSums sums = given;
  const auto* const terms = static_cast<const Stored*>(sums.terms);
  auto* const running = static_cast<Sum*>(sums.running);
  const Index size = sums.rows * sums.width;
  const auto load = [=](const void* row, Index column)
                        HWY_ATTR { return hn::LoadU(d, static_cast<const Sum*>(row) + column); };
  // `totals` has neighbouring vectors.
  const auto go_down = [&](Index first, Index column, auto totals) HWY_ATTR {
    constexpr Index count = std::tuple_size_v<decltype(totals)>;
    auto bases = totals;
    for (Index v = 0; v < count; ++v)
      bases[v] = sums.base ? load(sums.base, column + v * lanes) : nothing(d);
    for (Index k = first + column; k < first + size; k += sums.width) {
      prefetcher.pace(2 * count * lanes * Index{sizeof(Sum)});
      for (Index v = 0; v < count; ++v) {
        totals[v] = hn::Add(totals[v], load_as(d, terms + k + v * lanes));
        hn::StoreU(hn::Add(bases[v], totals[v]), d,
                   static_cast<Sum*>(sums.results) + k + v * lanes);
      }
    }
    for (Index v = 0; sums.continues && v < count; ++v)
      hn::StoreU(totals[v], d, running + column + v * lanes);
  };
  const Index last = sums.width - lanes;
  const std::array last_totals{load(running, last)};
  for (Index first = 0; first < sums.members * size; first += size) {
    Index k = 0;
    for (; k + 3 * lanes <= last; k += 4 * lanes) {
      go_down(first, k,
              std::array{load(running, k), load(running, k + lanes), load(running, k + 2 * lanes),
                         load(running, k + 3 * lanes)});
    }
    for (; k < last; k += lanes) go_down(first, k, std::array{load(running, k)});
    if (k < sums.width) go_down(first, last, last_totals);
  }
}

/// A vector has several rows, perhaps of several matrices. It is scanned by doubling (Hillis and
/// Steele), and each lane then adds the latest sum of its column from the vector before.
template <class Stored, class Sum, bool IsOneMatrix>
HWY_NOINLINE HWY_FLATTEN void add_narrow_rows(const RunningSums& given, Prefetcher& prefetcher) {
  const RunningSums sums = given;
  constexpr hn::ScalableTag<Sum> d;
  constexpr hn::RebindToSigned<decltype(d)> integers;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index most_steps = detail::log2_floor(lanes);
  using Place = hwy::MakeSigned<Sum>;
  const auto all = [=](Index value)
                       HWY_ATTR { return hn::Set(integers, static_cast<Place>(value)); };
  const auto add_where = [=](auto wanted, auto sum, auto term) HWY_ATTR {
    return hn::IfThenElse(hn::RebindMask(d, wanted), hn::Add(sum, term), sum);
  };
  const Index width = sums.width;
  const Index size = sums.rows * width;
  const Index count = sums.members * size;
  const auto none = static_cast<Sum>(-0.0);
  std::array<Place, lanes> first_places, latest;
  std::array<Sum, lanes> bases;
  std::array<Sum, 2 * lanes> ends{};
  for (Index k = 0, column = 0, place = 0; k < lanes; ++k) {
    first_places[k] = static_cast<Place>(place);
    latest[k] = static_cast<Place>(lanes - width + column);
    bases[k] = sums.base ? static_cast<const Sum*>(sums.base)[column] : none;
    ends[latest[k]] = static_cast<const Sum*>(sums.running)[column];
    column = column + 1 == width ? 0 : column + 1;
    place = place + 1 == size ? 0 : place + 1;
  }
  const auto lane = hn::Iota(integers, 0);
  const auto from_latest = hn::SetTableIndices(d, latest.data());
  const auto to_latest = lane + all(lanes - 1) - hn::LoadU(integers, latest.data());
  const auto advance = all(lanes < size ? lanes : lanes % size);
  std::array<decltype(hn::SetTableIndices(d, latest.data())), most_steps> shifts;
  Index steps = 0;
  for (Index step = 0; step < most_steps; ++step) {
    shifts[step] = hn::IndicesFromVec(d, hn::Max(lane - all(width << step), all(0)));
    steps += Index{width << step < std::min(lanes, size)};
  }

  auto place = hn::LoadU(integers, first_places.data());  // in the lane's matrix
  // Several matrices each begin from the identity.
  auto base = IsOneMatrix ? hn::LoadU(d, bases.data()) : hn::Set(d, ends[lanes - 1]);
  auto earlier = hn::LoadU(d, ends.data());
  const auto scan = [&](Index k, auto sum) HWY_ATTR {
    const auto reach = IsOneMatrix ? lane : hn::Min(place, lane);
#pragma GCC unroll 4
    for (Index step = 0; step < most_steps; ++step) {
      if (step > 0 && step >= steps) break;
      sum =
          add_where(reach > all((width << step) - 1), sum, hn::TableLookupLanes(sum, shifts[step]));
    }
    const auto carried = hn::TableLookupLanes(earlier, from_latest);
    earlier = IsOneMatrix ? hn::Add(sum, carried) : add_where(place > to_latest, sum, carried);
    hn::StoreU(hn::Add(base, earlier), d, static_cast<Sum*>(sums.results) + k);
    if constexpr (IsOneMatrix) {
      base = hn::TableLookupLanes(base, from_latest);
    } else {
      place = place + advance;
      place = hn::IfThenElse(place > all(size - 1), place - all(size), place);
    }
  };
  const auto* const terms = static_cast<const Stored*>(sums.terms);
  Index k = 0;
  while (k + lanes < count) {
    prefetcher.pace(32 * lanes * Index{sizeof(Sum)});
    for (const Index stop = std::min(k + 8 * lanes, count - lanes); k < stop; k += lanes)
      scan(k, load_as(d, terms + k));
  }
  hn::StoreU(earlier, d, ends.data());
  scan(k, load_before(d, terms + k, reinterpret_cast<const std::byte*>(terms + count)));
  hn::StoreU(earlier, d, ends.data() + lanes);
  if (sums.continues)
    std::copy_n(&ends[lanes + count - k - width], width, static_cast<Sum*>(sums.running));
}

template <class Stored, class Sum>
void add_rows(const RunningSums& sums, Prefetcher& prefetcher) {
  if (sums.width >= Index{hn::MaxLanes(hn::ScalableTag<Sum>{})})
    return add_wide_rows<Stored, Sum>(sums, prefetcher);
  if (sums.members == 1) return add_narrow_rows<Stored, Sum, true>(sums, prefetcher);
  add_narrow_rows<Stored, Sum, false>(sums, prefetcher);
}

}  // namespace

RunningLoop choose_running_loop(Type stored) {
  return with_stored_type(stored, []<class Stored>(Stored) -> RunningLoop {
    return add_rows<Stored,
                    std::conditional_t<std::is_integral_v<Stored>, std::uint64_t, Wide<Stored>>>;
  });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_running_loop);

RunningLoop running_loop_for(Type stored) {
  return HWY_DYNAMIC_DISPATCH(choose_running_loop)(stored);
}

}  // namespace headrace::cpu::fused
#endif
