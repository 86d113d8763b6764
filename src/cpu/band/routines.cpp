// Gaussian elimination with partial pivoting, with one system in each lane of a vector.
//
// A thread copies its systems' rows to scratch, a block ahead of the elimination. There a row
// starts at the pivot's column, and moves left as that is eliminated, so that it ends as a row of
// U.

#include "cpu/band/routines.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "problems/band.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/band/routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/band/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

constexpr Index most_jobs = 64;
constexpr Index most_sides = 32;

/// A job is a member with a run of its right sides, and a task is `jobs` of them.
struct BandSchedule {
  BandSystems systems;
  std::array<std::byte*, BAND_OPERANDS> memories;
  Index runs;
  Index sides;
  Index jobs;
  bool is_across;  // neighbouring members lie closer together than neighbouring rows
};

/// With `IsTridiagonal`, and one right side, the loops along a row have known lengths.
template <class T, class Lanes, bool IsTridiagonal>
class BandTask {
  using Real = RealOf<T>;
  using Value = Pack<T, Lanes>;

 public:
  BandTask(const BandSchedule& schedule, Index task, Real* scratch)
      : schedule_{schedule},
        n_{schedule.systems.n},
        count_{std::min(schedule.jobs,
                        schedule.systems.members * schedule.runs - task * schedule.jobs)},
        packs_{divide_up(count_, Lanes::count)},
        scratch_{scratch} {
    // Spare lanes repeat the last job.
    for (Index k = 0; k < packs_ * Lanes::count; ++k)
      locate(k, task * schedule.jobs + std::min(k, count_ - 1));
    for (int operand = 0; operand < BAND_STATUS && schedule.is_across; ++operand) {
      for (Index pack = 0; pack < packs_; ++pack) {
        const auto first = starts_[operand].begin() + pack * Lanes::count;
        const auto has_gap = [](const std::byte* a, const std::byte* b) {
          return a + sizeof(T) != b;
        };
        is_dense_[operand][pack] =
            schedule.runs == 1 &&
            std::adjacent_find(first, first + Lanes::count, has_gap) == first + Lanes::count;
      }
    }
  }

  void run() {
    if constexpr (IsTridiagonal && Lanes::count == 1) {
      solve_in_registers();
    } else {
      solve_in_blocks();
    }
    const Index across = schedule_.systems.operands[BAND_STATUS].across;
    for (Index k = 0; k < count_; ++k) {
      for (Index side = 0; side < sides_[k]; ++side) {
        starts_[BAND_STATUS][k][side * across] = std::byte{is_singular_[k]};
        for (Index i = 0; i < n_ && is_singular_[k]; ++i)
          element(BAND_X, k, i, side) = std::numeric_limits<Real>::quiet_NaN();
      }
    }
  }

 private:
  void solve_in_blocks() {
    const Index block = schedule_.is_across ? 4 : std::max<Index>(128 / row_size(), 8);
    for (Index j = 0, loaded = 0; j < n_; ++j) {
      for (; loaded < std::min(j + below() + 1, n_); loaded += block)
        load(loaded, std::min(loaded + block, n_));
      for (Index pack = 0; pack < packs_; ++pack) eliminate(j, pack);
    }
    for (Index end = n_; end > 0; end -= block) {
      const Index first = std::max<Index>(end - block, 0);
      for (Index j = end - 1; j >= first; --j) {
        for (Index pack = 0; pack < packs_; ++pack) substitute(j, pack);
      }
      store(first, end);
    }
  }

  /// The same arithmetic for one system, whose speed is that of its chain of dependent steps.
  void solve_in_registers() {
    const auto read = [&](int operand, Index i, Index across) {
      return Value::load(reinterpret_cast<const Real*>(&element(operand, 0, i, across)));
    };
    const Value zero{};
    Value top[] = {read(BAND_MAIN, 0, 0), read(BAND_UPPER, 0, 1), zero, read(BAND_B, 0, 0)};
    bool is_singular = false;
    for (Index j = 0; j < n_; ++j) {
      Value other[] = {zero, zero, zero, zero};
      if (j + 1 < n_)
        other[0] = read(BAND_LOWER, j + 1, 1), other[1] = read(BAND_MAIN, j + 1, 0),
        other[3] = read(BAND_B, j + 1, 0);
      if (j + 2 < n_) other[2] = read(BAND_UPPER, j + 1, 1);
      if (other[0].size() > top[0].size()) std::swap(top, other);
      is_singular |= top[0].size() == 0;
      for (Index c = 0; c < 4; ++c) set(scratch_, 4 * j + c, top[c]);
      const Value multiplier = other[0].over(top[0]);
      top[0] = other[1].minus_product(multiplier, top[1]);
      top[1] = other[2].minus_product(multiplier, top[2]);
      top[2] = zero;
      top[3] = other[3].minus_product(multiplier, top[3]);
    }
    is_singular_[0] = is_singular;
    Value next = zero;
    Value after_next = zero;
    for (Index j = n_ - 1; j >= 0; --j) {
      const Real* const own = scratch_ + 4 * j * Value::reals;
      const Value sum =
          get(own, 3).minus_product(get(own, 2), after_next).minus_product(get(own, 1), next);
      after_next = std::exchange(next, sum.over(get(own, 0)));
      next.store(reinterpret_cast<Real*>(&element(BAND_X, 0, j, 0)));
    }
  }

  T& element(int operand, Index k, Index i, Index across) const {
    const BandOperand& place = schedule_.systems.operands[operand];
    return *reinterpret_cast<T*>(starts_[operand][k] + i * place.step + across * place.across);
  }

  Index below() const { return IsTridiagonal ? 1 : schedule_.systems.below; }
  Index width() const { return IsTridiagonal ? 3 : below() + schedule_.systems.above + 1; }
  Index row_size() const { return width() + (IsTridiagonal ? 1 : schedule_.sides); }
  Index row_pitch() const { return packs_ * row_size() * Value::reals; }
  Real* row(Index i, Index pack) const {
    return scratch_ + i * row_pitch() + pack * row_size() * Value::reals;
  }
  Real* lane(Index i, Index k) const { return row(i, k / Lanes::count) + k % Lanes::count; }
  static Value get(const Real* row, Index column) {
    return Value::load(row + column * Value::reals);
  }
  static void set(Real* row, Index column, Value value) {
    value.store(row + column * Value::reals);
  }

  void locate(Index k, Index job) {
    const BandSystems& systems = schedule_.systems;
    const Index side = job % schedule_.runs * schedule_.sides;
    sides_[k] = std::min(schedule_.sides, systems.sides - side);
    for (int operand = 0; operand < BAND_OPERANDS; ++operand) {
      const BandOperand& place = systems.operands[operand];
      starts_[operand][k] = schedule_.memories[operand] + place.offset +
                            (operand >= BAND_B ? side * place.across : 0);
    }
    for (Index axis = 0, member = job / schedule_.runs; axis < systems.rank; ++axis) {
      const Index index = member % systems.extents[axis];
      member /= systems.extents[axis];
      for (int operand = 0; operand < BAND_OPERANDS; ++operand)
        starts_[operand][k] += index * systems.operands[operand].strides[axis];
    }
  }

  /// Calls move(element of an operand, its place in scratch) for a column of the first `jobs` jobs'
  /// rows from `first` to `end`, in memory's order. It prefetches the rows `ahead` further on.
  template <class Move>
  HWY_INLINE void for_each_element(int operand, Index distance, Index column, Index first,
                                   Index end, Index ahead, Index jobs, const Move& move) const {
    const Index step = schedule_.systems.operands[operand].step;
    const Index side = column - width();
    const Index pitch = row_pitch();
    const auto& starts = starts_[operand];
    // A short run of right sides repeats its last.
    const auto start = [&](Index k) {
      return starts[k] +
             (IsTridiagonal || side < 0 ? distance : std::min(side, sides_[k] - 1) * distance);
    };
    if (schedule_.is_across) {
      for (Index i = first; i < end; ++i) {
        for (Index top = 0; top < jobs; top += Lanes::count) {
          Real* const place = lane(i, top) + column * Value::reals;
          prefetch_far(start(top) + (i + ahead) * step, Lanes::count * Index{sizeof(T)});
          if (!Value::is_complex && is_dense_[operand][top / Lanes::count]) {
            T* HWY_RESTRICT const elements = reinterpret_cast<T*>(start(top) + i * step);
            for (Index k = 0; k < Lanes::count; ++k) move(elements[k], place + k);
            continue;
          }
          for (Index k = 0; k < Lanes::count && top + k < jobs; ++k)
            move(*reinterpret_cast<T*>(start(top + k) + i * step), place + k);
        }
      }
      return;
    }
    for (Index k = 0; k < jobs; ++k) {
      std::byte* at = start(k) + first * step;
      Real* place = lane(first, k) + column * Value::reals;
      if (step == sizeof(T) || column == below())
        prefetch_far(at + ahead * step, std::min<Index>((end - first) * step, 4096));
      for (Index i = first; i < end; ++i, at += step, place += pitch)
        move(*reinterpret_cast<T*>(at), place);
    }
  }

  void load(Index first, Index end) {
    const BandSystems& systems = schedule_.systems;
    const auto copy = [](const T& given, Real* place) { Value::set_lane(place, given); };
    if (first < below() || end + width() > n_) std::fill(row(first, 0), row(end, 0), Real{0});
    for (Index column = 0; column < row_size(); ++column) {
      const Index k = column - below();
      const bool is_side = column >= width();
      const int operand = is_side ? BAND_B : k < 0 ? BAND_LOWER : k == 0 ? BAND_MAIN : BAND_UPPER;
      const Index across = systems.operands[operand].across;
      const Index distance = !is_side ? std::abs(k) * across : IsTridiagonal ? 0 : across;
      for_each_element(operand, distance, column, is_side ? first : std::max(first, -k),
                       is_side ? end : std::min(end, n_ - k), 2 * (end - first),
                       packs_ * Lanes::count, copy);
    }
    // The first rows start at column 0.
    for (Index i = first; i < std::min(end, below()); ++i) {
      for (Index pack = 0; pack < packs_; ++pack) {
        Real* const last = row(i, pack) + width() * Value::reals;
        std::fill(std::shift_left(row(i, pack), last, (below() - i) * Value::reals), last, Real{0});
      }
    }
  }

  HWY_INLINE void eliminate(Index j, Index pack) {
    Real* HWY_RESTRICT const top = row(j, pack);
    const Index rows = std::min(below(), n_ - 1 - j);
    const Index pitch = row_pitch();
    const Index columns = width();
    const Index size = row_size();
    for (Index r = 1; r <= rows; ++r) {
      Real* HWY_RESTRICT const other = top + r * pitch;
      const auto is_larger = get(other, 0).size() > get(top, 0).size();
      if (!Lanes::any(is_larger)) continue;
      for (Index c = 0; c < size; ++c) {
        const Value old = get(top, c);
        set(top, c, Value::choose(is_larger, get(other, c), old));
        set(other, c, Value::choose(is_larger, old, get(other, c)));
      }
    }
    const Value pivot = get(top, 0);
    static constexpr std::array<Real, Value::reals> zeros{};
    const Value zero = Value::load(zeros.data());
    if (Lanes::any(pivot.size() == zero.re)) {
      for (Index k = 0; k < Lanes::count; ++k)
        is_singular_[pack * Lanes::count + k] |= Value::lane_of(top + k) == T{0};
    }
    for (Index r = 1; r <= rows; ++r) {
      Real* HWY_RESTRICT const other = top + r * pitch;
      const Value multiplier = get(other, 0).over(pivot);
      for (Index c = 1; c < columns; ++c)
        set(other, c - 1, get(other, c).minus_product(multiplier, get(top, c)));
      set(other, columns - 1, zero);
      for (Index c = columns; c < size; ++c)
        set(other, c, get(other, c).minus_product(multiplier, get(top, c)));
    }
  }

  HWY_INLINE void substitute(Index j, Index pack) {
    Real* const own = row(j, pack);
    const Index pitch = row_pitch();
    for (Index side = width(); side < row_size(); ++side) {
      Value sum = get(own, side);
      // The latest unknown comes last, so that the other terms need not wait for it.
      for (Index c = width() - 1; c > 0; --c) {
        if (j + c < n_) sum = sum.minus_product(get(own, c), get(own + c * pitch, side));
      }
      set(own, side, sum.over(get(own, 0)));
    }
  }

  void store(Index first, Index end) {
    const BandOperand& x = schedule_.systems.operands[BAND_X];
    for (Index column = width(); column < row_size(); ++column) {
      for_each_element(BAND_X, IsTridiagonal ? 0 : x.across, column, first, end, 2 * (first - end),
                       count_,
                       [](T& unknown, const Real* place) { unknown = Value::lane_of(place); });
    }
  }

  const BandSchedule& schedule_;
  Index n_;
  Index count_;  // of jobs
  Index packs_;
  Real* scratch_;
  std::array<std::array<std::byte*, most_jobs>, BAND_OPERANDS> starts_;
  std::array<std::array<bool, most_jobs>, BAND_OPERANDS>
      is_dense_;  // a pack's lanes are neighbours
  std::array<Index, most_jobs> sides_;
  std::array<bool, most_jobs> is_singular_{};
};

template <class T, class Lanes>
void run_band_task(const BandSchedule& schedule, Index task, void* scratch) {
  const BandSystems& systems = schedule.systems;
  auto* const reals = static_cast<RealOf<T>*>(scratch);
  if (systems.below == 1 && systems.above == 1 && schedule.sides == 1) {
    BandTask<T, Lanes, true>{schedule, task, reals}.run();
  } else {
    BandTask<T, Lanes, false>{schedule, task, reals}.run();
  }
}

}  // namespace

void solve_bands(QueueImpl& queue, const BandSolve& problem) {
  Index lanes = 1;
  void (*run_one)(const BandSchedule&, Index, void*) = nullptr;
  void (*run_many)(const BandSchedule&, Index, void*) = nullptr;
  with_type(problem.type, [&]<class T>(T) {
    lanes = ManyLanes<RealOf<T>>::count;
    run_one = run_band_task<T, OneLane<RealOf<T>>>;
    run_many = run_band_task<T, ManyLanes<RealOf<T>>>;
  });

  // Finding the factors of three diagonals again costs little, and each right side then has a lane.
  const bool is_tridiagonal = problem.systems.below == 1 && problem.systems.above == 1;
  BandSchedule schedule{
      is_tridiagonal ? problem.systems : problem.with_shared_matrices(), {}, 0, 0, 0, false};
  const BandSystems& systems = schedule.systems;
  std::ranges::transform(problem.memories, schedule.memories.begin(), [](const Address& address) {
    return static_cast<std::byte*>(address.handle);
  });
  const Index element = size_of(problem.type);
  const Index width = systems.below + systems.above + 1;
  const int threads =
      threads_for(static_cast<double>(problem.systems.members * systems.n * element) *
                  static_cast<double>(width + 2) * 4);
  schedule.sides = divide_up(systems.sides, divide_up(systems.sides, most_sides));
  schedule.runs = divide_up(systems.sides, schedule.sides);
  const BandOperand& x = systems.operands[BAND_X];
  const Index jobs = systems.members * schedule.runs;
  const Index job_bytes = systems.n * (width + schedule.sides) * element;
  const Index share = divide_up(jobs, threads);
  // Lanes need several jobs for a thread, and must not push the elimination's window out of cache.
  const bool has_lanes =
      2 * share >= lanes && share > 1 &&
      (systems.below + 1) * width * lanes * element <= static_cast<Index>(own_cache_bytes);
  schedule.is_across = has_lanes && systems.rank > 0 && x.strides[0] < x.step;
  // A second vector hides the first one's latency. Across memory, more make a longer run of each
  // row.
  const Index wanted =
      schedule.is_across ? most_jobs : std::max<Index>(2 * lanes * (width <= 5), lanes);
  const Index fitting = (2 << 20) / job_bytes;
  schedule.jobs =
      has_lanes ? round_up(std::max<Index>(std::min({wanted, share, fitting}), 1), lanes) : 1;

  const Index tasks = divide_up(jobs, schedule.jobs);
  const Index bytes = round_up(schedule.jobs * job_bytes, line_bytes);
  const auto used = static_cast<int>(std::min<Index>(threads, tasks));
  auto* const scratch = static_cast<std::byte*>(queue.scratch(used * bytes));
  parallel_for(used, tasks, std::max<Index>(tasks / (16 * used), 1), [&](Index task, int thread) {
    (has_lanes ? run_many : run_one)(schedule, task, scratch + thread * bytes);
  });
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(solve_bands);

void run_band_solve(detail::QueueImpl& queue, fused::Executor& /*executor*/,
                    const detail::BandSolve& problem) {
  HWY_DYNAMIC_DISPATCH(solve_bands)(queue, problem);
}

}  // namespace headrace::cpu
#endif
