#include "cpu/convolution/loops.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/convolution/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::convolution::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::Vectors;
namespace hn = hwy::HWY_NAMESPACE;

// Six lines of this many vectors of sums leave registers for the factors.
constexpr Index held_lines = 6;
constexpr Index panel_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

/// The points of one vector. Their elements are in a few *pieces*, each of which is adjacent in
/// memory, or else they are fetched one by one.
template <class Real>
struct Lanes {
  using V = Vectors<Real>;
  using Integer = hwy::MakeSigned<Real>;
  static constexpr hn::RebindToSigned<typename V::Tag> integers{};
  static constexpr int most_pieces = 6;

  void describe(std::span<const Point> points) {
    pieces = 0;
    is_near = true;
    for (Index lane = 0; lane < V::lanes; ++lane) {
      const bool exists = lane < std::ssize(points);
      const Point& point = points[exists ? lane : 0];
      const Index distance = point.offset - points[0].offset;
      down[lane] = exists ? point.down : -(1 << 30);
      across[lane] = point.across;
      distances[lane] = static_cast<Integer>(distance);
      is_near &= distances[lane] == distance;
      if (exists && (lane == 0 || point.offset != points[lane - 1].offset + 1) &&
          pieces <= most_pieces) {
        starts[pieces] = point.offset - lane;
        first_lanes[pieces++] = lane;
      }
    }
  }

  HWY_INLINE static auto is_within(const Integer* own, Integer other, Index extent) {
    const auto position = hn::Add(hn::LoadU(integers, own), hn::Set(integers, other));
    return hn::And(hn::Gt(position, hn::Set(integers, -1)),
                   hn::Lt(position, hn::Set(integers, static_cast<Integer>(extent))));
  }

  template <class Stored>
  HWY_INLINE typename V::Vector load(const Source& source, const Point& line,
                                     const Point* points) const {
    const auto* const first = static_cast<const Stored*>(source.first);
    const auto exists = hn::And(is_within(down.data(), line.down, source.height),
                                is_within(across.data(), line.across, source.width));
    const auto wanted = hn::BitCast(V::d, hn::VecFromMask(integers, exists));
    if (pieces == 1) {
      const Stored* const from = first + (line.offset + starts[0]);
      return is_narrow<Stored> && hn::AllTrue(integers, exists) ? V::load(from)
                                                                : V::load_where(wanted, from);
    }
    if constexpr (!is_narrow<Stored>) {
      if (pieces <= most_pieces) {
        auto values = V::all(0);
        auto rest = wanted;
        for (int k = pieces - 1; k >= 0; --k) {
          const auto own = hn::And(rest, V::lanes_from(first_lanes[k]));
          values = hn::Or(values, V::load_where(own, first + (line.offset + starts[k])));
          rest = hn::Xor(rest, own);
        }
        return values;
      }
      if (is_near) {
        if (hn::AllFalse(integers, exists)) return V::all(0);
        // Lanes that do not exist read the element of one that does.
        const auto spare = hn::Set(integers, distances[hn::FindFirstTrue(integers, exists)]);
        const auto indices = hn::IfThenElse(exists, hn::LoadU(integers, distances.data()), spare);
        return hn::And(wanted, hn::GatherIndex(V::d, first + (line.offset + starts[0]), indices));
      }
    }
    std::array<Integer, V::lanes> is_wanted;
    hn::StoreU(hn::VecFromMask(integers, exists), integers, is_wanted.data());
    std::array<Stored, V::lanes> copy{};
    for (Index lane = 0; lane < V::lanes; ++lane) {
      if (is_wanted[lane] != 0) copy[lane] = first[line.offset + points[lane].offset];
    }
    return V::load(copy.data());
  }

  std::array<Integer, V::lanes> down;
  std::array<Integer, V::lanes> across;
  std::array<Integer, V::lanes> distances;    // from the first lane's element
  std::array<Index, most_pieces + 1> starts;  // where lane 0 would be, for each piece
  std::array<Index, most_pieces + 1> first_lanes;
  int pieces;
  bool is_near;  // the distances fit
};

template <class Stored>
void gather(const Block& to, const Source& source, std::span<const Point> lines,
            std::span<const Point> in_lanes) {
  using Real = Wide<Stored>;
  using V = Vectors<Real>;
  std::array<Lanes<Real>, most_in_lanes / V::lanes> vectors;
  const Index count = (std::ssize(in_lanes) + V::lanes - 1) / V::lanes;
  for (Index k = 0; k < count; ++k) vectors[k].describe(in_lanes.subspan(k * V::lanes));
  const Source own = source;
  const auto [first, pitch, panel_pitch] = to;
  auto* start = static_cast<Real*>(first);
  for (Index number = 0; number < std::ssize(lines); ++number) {
    const Point line = lines[number];
    // The lines are more streams than the processor's own prefetcher follows.
    const Stored* const later = static_cast<const Stored*>(own.first) +
                                lines[std::min(number + 4, std::ssize(lines) - 1)].offset;
    for (Index k = 0; k < count; ++k) {
      __builtin_prefetch(later + vectors[k].starts[0]);
      V::store(vectors[k].template load<Stored>(own, line, &in_lanes[k * V::lanes]),
               start + k / panel_vectors * panel_pitch + k % panel_vectors * V::lanes);
    }
    start += pitch;
  }
}

template <class Real, Index Width>
void multiply_panel(Real* sums, Index sums_pitch, bool adds, const Real* a, Index pitch,
                    const Real* panel, Index lines, Index depth) {
  using V = Vectors<Real>;
  for (Index top = 0; top < lines; top += held_lines) {
    std::array<const Real*, held_lines> own;
    std::array<typename V::Vector, held_lines * Width> totals;
#pragma GCC unroll 24
    for (Index n = 0; n < held_lines * Width; ++n) {
      own[n / Width] = a + std::min(top + n / Width, lines - 1) * pitch;
      totals[n] = V::all(0);
    }
    for (Index k = 0; k < depth; ++k) {
      std::array<typename V::Vector, Width> others;
#pragma GCC unroll 4
      for (Index j = 0; j < Width; ++j) {
        others[j] = V::load(panel + (k * panel_vectors + j) * V::lanes);
        V::hold_in_register(others[j]);
      }
#pragma GCC unroll 24
      for (Index n = 0; n < held_lines * Width; ++n)
        totals[n] = hn::MulAdd(V::all(own[n / Width][k]), others[n % Width], totals[n]);
    }
#pragma GCC unroll 24
    for (Index n = 0; n < held_lines * Width; ++n) {
      Real* const to = sums + (top + n / Width) * sums_pitch + n % Width * V::lanes;
      if (top + n / Width < lines) V::store(adds ? hn::Add(V::load(to), totals[n]) : totals[n], to);
    }
  }
}

template <class Real>
void multiply(const Block& sums, bool adds, const Block& a, const Block& b, Index lines,
              Index in_lanes, Index depth) {
  constexpr Index lanes = Vectors<Real>::lanes;
  constexpr Index panel = panel_vectors * lanes;
  constexpr std::array of_width{multiply_panel<Real, 1>, multiply_panel<Real, 2>,
                                multiply_panel<Real, std::min<Index>(3, panel_vectors)>,
                                multiply_panel<Real, panel_vectors>};
  for (Index first = 0; first < in_lanes; first += panel) {
    of_width[(std::min(panel, in_lanes - first) - 1) / lanes](
        static_cast<Real*>(sums.first) + first, sums.pitch, adds, static_cast<const Real*>(a.first),
        a.pitch, static_cast<const Real*>(b.first) + first / panel * b.panel_pitch, lines, depth);
  }
}

template <class Stored>
void scatter(void* result, const Block& sums, std::span<const Point> lines,
             std::span<const Point> in_lanes, const void* line_biases, const void* lane_biases) {
  using Real = Wide<Stored>;
  using V = Vectors<Real>;
  const Index count = std::ssize(in_lanes);
  // Whether a whole vector starts at a lane.
  std::array<bool, most_in_lanes> is_whole{};
  for (Index lane = count - 1, run = 0; lane >= 0 && !is_narrow<Stored>; --lane) {
    run = lane + 1 < count && in_lanes[lane + 1].offset == in_lanes[lane].offset + 1 ? run + 1 : 1;
    is_whole[lane] = run >= V::lanes;
  }
  const auto* const biases = static_cast<const Real*>(lane_biases);
  for (Index line = 0; line < std::ssize(lines); ++line) {
    const Real* const from = static_cast<const Real*>(sums.first) + line * sums.pitch;
    Stored* const to = static_cast<Stored*>(result) + lines[line].offset;
    const Real bias = static_cast<const Real*>(line_biases)[line];
    for (Index lane = 0; lane < count; ++lane) {
      if constexpr (!is_narrow<Stored>) {
        if (is_whole[lane]) {
          V::store(hn::Add(hn::Add(V::load(from + lane), V::load(biases + lane)), V::all(bias)),
                   to + in_lanes[lane].offset);
          lane += V::lanes - 1;
          continue;
        }
      }
      to[in_lanes[lane].offset] = round_to<Stored>(from[lane] + biases[lane] + bias);
    }
  }
}

template <class Stored>
Loops loops_of() {
  constexpr Index lanes = Vectors<Wide<Stored>>::lanes;
  return {lanes, panel_vectors * lanes, gather<Stored>, multiply<Wide<Stored>>, scatter<Stored>};
}

}  // namespace

Loops choose_loops(Type type) {
  switch (type) {
    case Type::f16: return loops_of<Float16>();
    case Type::bf16: return loops_of<BFloat16>();
    case Type::f64: return loops_of<double>();
    default: return loops_of<float>();
  }
}

}  // namespace headrace::cpu::convolution::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::convolution {

HWY_EXPORT(choose_loops);

Loops loops_for(Type type) { return HWY_DYNAMIC_DISPATCH(choose_loops)(type); }

}  // namespace headrace::cpu::convolution
#endif
