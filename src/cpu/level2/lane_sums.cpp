#include "cpu/level2/lane_sums.hpp"

#include <algorithm>
#include <array>

#include "cpu/operands.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/level2/lane_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

/// One operand of every lane, read and written in bundles.
template <class T>
class Lanes {
 public:
  using Real = RealOf<T>;
  static constexpr Index parts = parts_in<T>;

  /// A block is 128 bits of one lane. As many blocks as it has reals make a square to transpose.
  static constexpr Index block_reals = 16 / sizeof(Real);
  static constexpr Index block = block_reals / parts;

  using V = Vectors<Real, std::min(Vectors<Real>::lanes, 2 * block_reals)>;
  using Vector = typename V::Vector;
  using Bundle = std::array<Vector, parts>;
  static_assert(V::lanes <= most_lanes);

  HWY_INLINE explicit Lanes(const LaneOrigins& origins) {
    for (Index lane = 0; lane < V::lanes; ++lane) {
      origins_[lane] = reinterpret_cast<Real*>(origins[lane]);
    }
  }

  HWY_INLINE Bundle load(Index k) const {
    if constexpr (block == 1) return load_block(k)[0];
    Bundle bundle;
    for (Index part = 0; part < parts; ++part) bundle[part] = load_reals<V>(0, k * parts + part);
    return bundle;
  }

  HWY_INLINE void prefetch_line(Index k) const {
    for (const Real* const origin : origins_) prefetch_far(origin + k * parts, 1);
  }

  HWY_INLINE void store(const Bundle& bundle, Index k) const {
    std::array<Real, V::lanes> reals;
    for (Index part = 0; part < parts; ++part) {
      V::store(bundle[part], reals.data());
      for (Index lane = 0; lane < V::lanes; ++lane) origins_[lane][k * parts + part] = reals[lane];
    }
  }

  HWY_INLINE std::array<Bundle, block> load_block(Index k) const {
    Square square;
    for (Index lane = 0; lane < block_reals; ++lane) {
      if constexpr (V::lanes == block_reals) {
        square[lane] = V::load(origins_[lane] + k * parts);
      } else {
        square[lane] = hn::Combine(V::d, V::Half::load(origins_[lane + block_reals] + k * parts),
                                   V::Half::load(origins_[lane] + k * parts));
      }
    }
    transpose(square);
    std::array<Bundle, block> bundles;
    for (Index r = 0; r < block_reals; ++r) bundles[r / parts][r % parts] = square[r];
    return bundles;
  }

  HWY_INLINE void store_block(const std::array<Bundle, block>& bundles, Index k) const {
    Square square;
    for (Index r = 0; r < block_reals; ++r) square[r] = bundles[r / parts][r % parts];
    transpose(square);
    for (Index lane = 0; lane < block_reals; ++lane) {
      if constexpr (V::lanes == block_reals) {
        V::store(square[lane], origins_[lane] + k * parts);
      } else {
        using Half = typename V::Half;
        Half::store(hn::LowerHalf(Half::d, square[lane]), origins_[lane] + k * parts);
        Half::store(hn::UpperHalf(Half::d, square[lane]), origins_[lane + block_reals] + k * parts);
      }
    }
  }

 private:
  using Square = std::array<Vector, block_reals>;

  template <class Part>
  HWY_INLINE typename Part::Vector load_reals(Index lane, Index at) const {
    if constexpr (Part::lanes == 1) {
      return Part::load(origins_[lane] + at);
    } else {
      return hn::Combine(Part::d, load_reals<typename Part::Half>(lane + Part::lanes / 2, at),
                         load_reals<typename Part::Half>(lane, at));
    }
  }

  template <class Units>
  static HWY_INLINE void interleave(Units units, Vector& a, Vector& b) {
    const auto first = hn::BitCast(units, a);
    const auto second = hn::BitCast(units, b);
    a = hn::BitCast(V::d, hn::InterleaveLower(units, first, second));
    b = hn::BitCast(V::d, hn::InterleaveUpper(units, first, second));
  }

  static HWY_INLINE void transpose(Square& square) {
    interleave(V::d, square[0], square[1]);
    if constexpr (block_reals == 4) {
      constexpr hn::Repartition<double, typename V::Tag> pairs;
      interleave(V::d, square[2], square[3]);
      interleave(pairs, square[0], square[2]);
      interleave(pairs, square[1], square[3]);
      square = {square[0], square[2], square[1], square[3]};
    }
  }

  std::array<Real*, V::lanes> origins_;
};

/// Arithmetic on bundles, which is that of scalars.
template <class T>
struct Bundles {
  using V = typename Lanes<T>::V;
  using Vector = typename V::Vector;
  using Bundle = typename Lanes<T>::Bundle;
  static constexpr Index parts = parts_in<T>;

  static HWY_INLINE Bundle all(T value) {
    Bundle bundle;
    bundle.back() = V::all(std::imag(value));
    bundle.front() = V::all(std::real(value));
    return bundle;
  }

  static HWY_INLINE Bundle load(const void* bundles, Index k) {
    const auto* const reals = static_cast<const RealOf<T>*>(bundles) + k * parts * V::lanes;
    Bundle bundle;
    for (Index part = 0; part < parts; ++part) bundle[part] = V::load(reals + part * V::lanes);
    return bundle;
  }

  static HWY_INLINE void store(const Bundle& bundle, void* bundles, Index k) {
    auto* const reals = static_cast<RealOf<T>*>(bundles) + k * parts * V::lanes;
    for (Index part = 0; part < parts; ++part) V::store(bundle[part], reals + part * V::lanes);
  }

  static HWY_INLINE Bundle add(Bundle a, const Bundle& b) {
    for (Index part = 0; part < parts; ++part) a[part] = hn::Add(a[part], b[part]);
    return a;
  }

  static HWY_INLINE Bundle scale_add(Vector factor, Bundle x, const Bundle& addend) {
    for (Index part = 0; part < parts; ++part) x[part] = hn::MulAdd(factor, x[part], addend[part]);
    return x;
  }

  /// x times i, or times -i.
  static HWY_INLINE Bundle turn(const Bundle& x, bool backwards) {
    if constexpr (parts == 2) {
      const Vector sign = V::all(backwards ? -0.0F : 0.0F);
      return {hn::Xor(hn::Neg(x[1]), sign), hn::Xor(x[0], sign)};
    } else {
      return x;
    }
  }

  /// a*x + addend = re(a)*x + im(a)*turned + addend. Turning x backwards conjugates a.
  static HWY_INLINE Bundle multiply_add(const Bundle& a, const Bundle& x, const Bundle& turned,
                                        const Bundle& addend) {
    const Bundle sum = scale_add(a.front(), x, addend);
    return parts == 2 ? scale_add(a.back(), turned, sum) : sum;
  }

  /// For a rule that reads the diagonal.
  static HWY_INLINE Bundle add_diagonal(Index rule, const Bundle& a, const Bundle& x,
                                        const Bundle& addend) {
    if (parts == 1 || rule == DIAGONAL_REAL) return scale_add(a.front(), x, addend);
    return multiply_add(a, x, turn(x, rule == DIAGONAL_CONJUGATE), addend);
  }
};

template <class T>
void gather_lanes(const LaneOrigins& origins, Index step, Range elements, void* bundles) {
  constexpr Index block = Lanes<T>::block;
  const Lanes<T> x{origins};
  Index k = elements.first;
  for (; step == 1 && k + block <= elements.end; k += block) {
    const auto loaded = x.load_block(k);
    for (Index b = 0; b < block; ++b) Bundles<T>::store(loaded[b], bundles, k + b - elements.first);
  }
  for (; k < elements.end; ++k) Bundles<T>::store(x.load(k * step), bundles, k - elements.first);
}

/// Each sum takes its terms in the order of the columns, wherever `outputs` begins and ends.
template <class T, bool RowSums, bool ColumnSums>
void sum_lanes(const Product& product, const LaneOrigins& origins, Range inputs, Range outputs,
               const void* x, void* sums) {
  using B = Bundles<T>;
  using Bundle = typename B::Bundle;
  constexpr Index block = Lanes<T>::block;
  const Shape shape = product.shape;
  const ProductTerms terms = product.terms;
  const Lanes<T> a{origins};
  const Bundle zero = B::all(0);
  const Range columns =
      RowSums ? inputs : Range{outputs.first, std::min(outputs.end, shape.columns)};
  Index start = column_start(shape, columns.first);
  // A column's cache lines are prefetched all at once, and those of a long one would delay its
  // loads.
  const Index length = std::min(shape.below + shape.above, shape.rows);
  const bool prefetches = length * Index{sizeof(T)} <= 512;
  constexpr Index line = line_bytes / sizeof(T);
  constexpr Index lead = 16 * line;
  Index fetched = 0;
  for (Index j = columns.first; j < columns.end; start += shape.pitch + shape.curve * j++) {
    const bool is_output = !RowSums || (j >= outputs.first && j < outputs.end);
    const Range wanted = ColumnSums && is_output ? inputs : outputs;
    const Index end = std::min(wanted.end, j + shape.below + 1);
    const Bundle x_j = RowSums ? B::load(x, j - inputs.first) : zero;
    const Bundle turned_x_j = B::turn(x_j, terms.rows == SUM_CONJUGATE);
    // Two chains of additions: of the real and imaginary parts of a, or of alternate reals.
    std::array<Bundle, 2> chains{zero, zero};
    const auto add_term = [&](const Bundle& element, Index i, Index chain) HWY_ATTR {
      const Index at = i - inputs.first;
      if constexpr (RowSums) {
        B::store(B::multiply_add(element, x_j, turned_x_j, B::load(sums, at)), sums, at);
      }
      for (Index part = 0; ColumnSums && part < B::parts; ++part) {
        Bundle& sum = chains[B::parts == 2 ? part : chain];
        sum = B::scale_add(element[part], B::load(x, at), sum);
      }
    };
    Index i = std::max(wanted.first, j - shape.above);
    if (prefetches) {
      fetched = std::max(fetched, start + i + lead);
      for (; fetched < start + end + lead; fetched += line) a.prefetch_line(fetched);
    }
    for (; i + block <= end; i += block) {
      const auto elements = a.load_block(start + i);
#pragma GCC unroll 4
      for (Index b = 0; b < block; ++b) add_term(elements[b], i + b, b % 2);
    }
#pragma GCC unroll 1
    for (; block > 1 && i < end; ++i) add_term(a.load(start + i), i, 0);

    if (!is_output || (!ColumnSums && terms.diagonal == DIAGONAL_NONE)) continue;
    const Index at = j - inputs.first;
    Bundle sum = B::load(sums, at);
    if constexpr (ColumnSums) {
      sum = B::add(sum, B::add(chains[0], B::turn(chains[1], terms.columns == SUM_CONJUGATE)));
    }
    if (terms.diagonal == DIAGONAL_UNIT) {
      sum = B::add(sum, B::load(x, at));
    } else if (terms.diagonal != DIAGONAL_NONE) {
      sum = B::add_diagonal(terms.diagonal, a.load(start + j), B::load(x, at), sum);
    }
    B::store(sum, sums, at);
  }
}

/// A factor of 1 is skipped: as a complex number it would turn an infinity into a NaN.
template <class T>
void store_lanes(const Product& product, const void* sums, Range outputs,
                 const LaneOrigins& origins) {
  using B = Bundles<T>;
  using Bundle = typename B::Bundle;
  constexpr Index block = Lanes<T>::block;
  const Lanes<T> y{origins};
  const Index step = product.y.step;
  const T alpha = value_of<T>(product.alpha, 0);
  const T beta = value_of<T>(product.beta, 0);
  const bool scales_sums = alpha != T{1};
  const bool reads_y = beta != T{};
  const bool scales_y = beta != T{1};
  const auto times_plus = [](T factor, const Bundle& x, const Bundle& addend) HWY_ATTR {
    return B::multiply_add(B::all(factor), x, B::turn(x, false), addend);
  };
  const auto scaled_sum = [&](Index k) HWY_ATTR {
    const Bundle sum = B::load(sums, k - outputs.first);
    return scales_sums ? times_plus(alpha, sum, B::all(-T{})) : sum;
  };
  const auto with_old = [&](const Bundle& old, const Bundle& sum) HWY_ATTR {
    return scales_y ? times_plus(beta, old, sum) : B::add(old, sum);
  };
  Index k = outputs.first;
  for (; step == 1 && k + block <= outputs.end; k += block) {
    std::array<Bundle, block> results;
    for (Index b = 0; b < block; ++b) results[b] = scaled_sum(k + b);
    if (reads_y) {
      const auto old = y.load_block(k);
      for (Index b = 0; b < block; ++b) results[b] = with_old(old[b], results[b]);
    }
    y.store_block(results, k);
  }
  for (; k < outputs.end; ++k) {
    y.store(reads_y ? with_old(y.load(k * step), scaled_sum(k)) : scaled_sum(k), k * step);
  }
}

}  // namespace

LaneSteps choose_lane_steps(const Product& product) {
  LaneSteps chosen{};
  with_type(product.type, [&]<class T>(T) {
    chosen = {Lanes<T>::V::lanes, Lanes<T>::V::lanes == Vectors<RealOf<T>>::lanes, gather_lanes<T>,
              product.terms.columns == SUM_NONE ? sum_lanes<T, true, false>
              : product.terms.rows == SUM_NONE  ? sum_lanes<T, false, true>
                                                : sum_lanes<T, true, true>,
              store_lanes<T>};
  });
  return chosen;
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_lane_steps);

LaneSteps lane_steps_for(const detail::Product& product) {
  return HWY_DYNAMIC_DISPATCH(choose_lane_steps)(product);
}

}  // namespace headrace::cpu
#endif
