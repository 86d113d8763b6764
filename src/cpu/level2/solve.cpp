// Substitution, a few unknowns at a time. Those are found with scalars, and all that links them to
// the others is summed with vectors: x[i] = (b[i] - sums[i] - the terms nearby) / diagonal.

#include "cpu/level2/solve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cpu/level2/block_sums.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "problems/tiling.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// Unknowns that are found together: as many columns as a pass of block_sums takes. Starting a
/// group costs about 370 instructions, which bounds the speed of short solves.
constexpr Index group = 4;

/// Threads synchronise once for each panel of this many columns.
constexpr Index panel_width = 128;

/// Columns shorter than this leave a panel too little work to pay for that synchronisation.
constexpr Index threaded_column_bytes = 8 << 10;

/// Smith's division, after a scaling that keeps its sums in the normal range.
template <class T>
[[gnu::always_inline]] inline T divide(T a, T b) {
  if constexpr (parts_in<T> == 2) {
    using Limits = std::numeric_limits<RealOf<T>>;
    const auto largest_part = [](T z) { return std::max(std::abs(z.real()), std::abs(z.imag())); };
    const bool is_tiny = largest_part(b) < Limits::min() / Limits::epsilon();
    if (is_tiny || std::max(largest_part(a), largest_part(b)) > Limits::max() / 2) [[unlikely]] {
      const RealOf<T> factor = is_tiny ? 0x1p60 : 0.25;
      a *= factor;
      b *= factor;
    }
    // Multiplying both by a power of i puts the divisor's larger part first.
    if (std::abs(b.real()) < std::abs(b.imag())) {
      a = {a.imag(), -a.real()};
      b = {b.imag(), -b.real()};
    }
    const RealOf<T> ratio = b.imag() / b.real();
    const RealOf<T> scale = b.real() + b.imag() * ratio;
    return {(a.real() + a.imag() * ratio) / scale, (a.imag() - a.real() * ratio) / scale};
  } else {
    return a / b;
  }
}

/// ByRows: the terms are row sums. Forward: x[0] is found first.
template <class T, bool ByRows, bool Forward>
class Substitution {
 public:
  /// `x` is contiguous, and `sums` has room for as many elements, padded.
  Substitution(const Solve& solve, SumBlock sum_block, const T* a, T* x, T* sums)
      : shape_{solve.shape},
        terms_{solve.terms},
        sum_block_{sum_block},
        a_{a},
        x_{x},
        sums_{sums},
        n_{solve.shape.columns},
        diagonals_{std::max(shape_.below, shape_.above)},
        conjugate_{(ByRows ? terms_.rows : terms_.columns) == SUM_CONJUGATE} {}

  void run(bool may_thread) const {
    prefetch_first_columns();
    if (diagonals_ < group) return solve_with_scalars(0, n_, nullptr);
    clear(sums_, round_up(n_, vector_padding));
    if (diagonals_ * Index{sizeof(T)} < threaded_column_bytes) return solve_in_groups(0, n_);
    const auto panel_bytes = static_cast<double>(diagonals_ * panel_width) * sizeof(T);
    const int threads = may_thread ? threads_for(panel_bytes / 4) : 1;
    in_order(0, n_, panel_width, [&](Index first, Index end) {
      if constexpr (!ByRows) sum_beside_panel(first, end, threads);
      solve_in_groups(first, end);
      if constexpr (ByRows) sum_beside_panel(first, end, threads);
    });
  }

 private:
  static constexpr bool is_lower = ByRows == Forward;

  /// Visits [first, end) in runs of `width`, in the order of the substitution.
  template <class Visit>
  static void in_order(Index first, Index end, Index width, const Visit& visit) {
    const Index runs = divide_up(end - first, width);
    for (Index k = 0; k < runs; ++k) {
      const Index start = first + (Forward ? k : runs - 1 - k) * width;
      visit(start, std::min(end, start + width));
    }
  }

  [[gnu::always_inline]] void prefetch_first_columns() const {
    const Index span = column_start(shape_, n_ - 1) + n_;
    const Index count = std::min<Index>(span, first_prefetch_bytes / sizeof(T));
    prefetch_start(x_, n_);
    prefetch_start(Forward ? a_ : a_ + span - count, count);
  }

  /// The factor of x[known] in the equation for x[unknown].
  T factor(Index unknown, Index known) const {
    const Index i = ByRows ? unknown : known;
    const Index j = ByRows ? known : unknown;
    return conjugate_if(conjugate_, a_[column_start(shape_, j) + i]);
  }

  [[gnu::always_inline]] T divided(T remainder, Index i) const {
    return terms_.diagonal == DIAGONAL_UNIT ? remainder : divide(remainder, factor(i, i));
  }

  void solve_with_scalars(Index first, Index end, const T* sums) const {
    constexpr Index direction = Forward ? 1 : -1;
    T latest{};
    for (Index k = 0; k < end - first; ++k) {
      const Index i = Forward ? first + k : end - 1 - k;
      T remainder = sums ? x_[i] - sums[i] : x_[i];
      const Index reach = std::min(k, diagonals_);
      for (Index back = reach; back > 1; --back) {
        remainder -= multiply(factor(i, i - back * direction), x_[i - back * direction]);
      }
      if (reach > 0) remainder -= multiply(factor(i, i - direction), latest);
      x_[i] = latest = divided(remainder, i);
    }
  }

  /// solve_with_scalars for a whole group, held in registers.
  void solve_group(Index first) const {
    std::array<T, group> x;
#pragma GCC unroll 4
    for (Index k = 0; k < group; ++k) {
      const auto place = [&](Index turn) {
        return Forward ? first + turn : first + group - 1 - turn;
      };
      const Index i = place(k);
      T remainder = x_[i] - sums_[i];
#pragma GCC unroll 4
      for (Index known = 0; known < k; ++known)
        remainder -= multiply(factor(i, place(known)), x[known]);
      x_[i] = x[k] = divided(remainder, i);
    }
  }

  void solve_in_groups(Index first, Index end) const {
    in_order(first, end, group, [&](Index start, Index stop) {
      if constexpr (!ByRows) sum(is_lower ? stop : first, is_lower ? end : start, start, stop);
      stop - start == group ? solve_group(start) : solve_with_scalars(start, stop, sums_);
      // Row sums keep to the same vectors throughout. Those of known rows are not used again.
      if constexpr (ByRows) {
        sum(is_lower ? stop & -vector_padding : first, is_lower ? end : start, start, stop);
      }
    });
  }

  /// The sums of the panel's columns outside its diagonal block. A task owns the sums it adds to.
  void sum_beside_panel(Index first, Index end, int threads) const {
    const Index top = is_lower ? end : first_row(shape_, first) & -vector_padding;
    const Index bottom = is_lower ? end_row(shape_, end - 1) : first;
    if (top >= bottom) return;
    if constexpr (ByRows) {
      // The longest runs that employ every thread. A row's sum does not depend on the cut.
      const Index rows = round_up(divide_up(bottom - top, threads), vector_padding);
      parallel_for(threads, divide_up(bottom - top, rows), [&](Index k) {
        sum(top + k * rows, std::min(bottom, top + (k + 1) * rows), first, end);
      });
    } else {
      constexpr Index columns = 2 * group;
      parallel_for(threads, divide_up(end - first, columns), [&](Index k) {
        sum(top, bottom, first + k * columns, std::min(end, first + (k + 1) * columns));
      });
    }
  }

  void sum(Index top, Index bottom, Index first, Index end) const {
    if (top >= bottom) return;
    sum_block_(shape_, terms_,
               {.a = a_,
                .row = top,
                .rows = bottom - top,
                .column = first,
                .columns = end - first,
                .x_of_columns = x_ + first,
                .x_of_rows = x_ + top,
                .row_sums = sums_ + top,
                .column_sums = sums_ + first,
                .backwards = !Forward});
  }

  Shape shape_;
  ProductTerms terms_;
  SumBlock sum_block_;
  const T* a_;
  T* x_;
  T* sums_;
  Index n_;
  Index diagonals_;
  bool conjugate_;
};

template <class T>
void substitute(const Solve& solve, SumBlock sum_block, const T* a, T* x, T* sums,
                bool may_thread) {
  const bool is_lower = solve.shape.above < 0;
  if (solve.terms.rows != SUM_NONE) {
    is_lower ? Substitution<T, true, true>{solve, sum_block, a, x, sums}.run(may_thread)
             : Substitution<T, true, false>{solve, sum_block, a, x, sums}.run(may_thread);
  } else {
    is_lower ? Substitution<T, false, false>{solve, sum_block, a, x, sums}.run(may_thread)
             : Substitution<T, false, true>{solve, sum_block, a, x, sums}.run(may_thread);
  }
}

template <class T>
void solve_members(QueueImpl& queue, const Kernels& kernels, const Solve& solve) {
  const Index n = solve.shape.columns;
  const Index members = solve.members;
  const double bytes = (elements_to_move(solve.shape) + static_cast<double>(n)) * sizeof(T) *
                       static_cast<double>(members);
  const int threads = static_cast<int>(std::min<Index>(threads_for(bytes), members));
  const Index step = solve.x.step;
  const Index padded = round_up(n, vector_padding);
  const Index room = step == 1 ? padded : 2 * padded;
  T* const scratch = static_cast<T*>(queue.scratch(threads * room * Index{sizeof(T)}));
  const SumBlock sum_block = kernels.sum.of(solve.terms);
  parallel_for(
      threads, members, run_of_tasks(threads, members, bytes), [&](Index member, int thread) {
        T* const sums = scratch + thread * room;
        T* const given = pointer_to<T>(solve.x.address, member);
        T* const x = step == 1 ? given : sums + padded;
        if (step != 1) gather(given, step, 0, n, x);
        substitute(solve, sum_block, pointer_to<T>(solve.a, member), x, sums, threads == 1);
        for (Index i = 0; step != 1 && i < n; ++i) given[i * step] = x[i];
      });
}

}  // namespace

void run_solve(QueueImpl& queue, const Kernels& kernels, const Solve& solve) {
  with_type(solve.type, [&]<class T>(T) { solve_members<T>(queue, kernels, solve); });
}

}  // namespace headrace::cpu
