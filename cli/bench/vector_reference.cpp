#include "bench/vector_reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace headrace::cli {
namespace {

constexpr Index later_sample = Index{1} << 16;
constexpr Index piece = Index{1} << 16;
constexpr double infinity = std::numeric_limits<double>::infinity();

Expected plus(const Expected& sum, Number a, Number b) {
  return {sum.value + times(a, b), sum.scale + size_of_number(a) * size_of_number(b)};
}

double rounded_to(Type real, double value) {
  return real == Type::f64 ? value : static_cast<float>(value);
}

/// Folds some elements of one member. For iamax and iamin the value is a place, and the scale is
/// the size there, negated for iamin.
Expected fold(const Problem& problem, const HostValues& x_values, const HostValues& y_values,
              Index member, Run elements) {
  const Level1 routine = problem.routine->level1;
  const VectorLayout xs = problem.x(), ys = problem.y();
  Expected sum;
  for (Index i = elements.first; i < elements.first + elements.count; ++i) {
    const Number x = x_values[xs.position(member, i)];
    if (problem.routine->finds_place()) {
      // Rounded as the routines round it.
      const double size = (routine == Level1::iamax ? 1 : -1) *
                          rounded_to(real_type(problem.type), size_of_number(x));
      if (i == elements.first || size > sum.scale) sum = {static_cast<long double>(i), size};
      continue;
    }
    if (routine == Level1::asum) {
      sum = plus(sum, size_of_number(x), 1);
    } else if (routine == Level1::nrm2) {
      sum = plus(sum, std::conj(x), x);
    } else {
      const Number y = y_values[ys.position(member, i)];
      sum = plus(sum, routine == Level1::dotc ? std::conj(x) : x, y);
    }
  }
  return sum;
}

std::vector<Expected> expected_results(const Problem& problem, const HostValues& x,
                                       const HostValues& y) {
  const Routine& routine = *problem.routine;
  const Index pieces = (problem.n + piece - 1) / piece;
  std::vector<Expected> folds(problem.batch_count * pieces);
#pragma omp parallel for
  for (Index k = 0; k < std::ssize(folds); ++k) {
    const Index first = k % pieces * piece;
    folds[k] = fold(problem, x, y, k / pieces, {first, std::min(piece, problem.n - first)});
  }
  std::vector<Expected> results(problem.batch_count);
  for (Index member = 0; member < problem.batch_count; ++member) {
    Expected& result = results[member];
    if (routine.finds_place()) result = {-1, -infinity};
    if (routine.level1 == Level1::sdsdot)
      result = plus({}, rounded_to(Type::f32, problem.alpha.real()), 1);
    for (const Expected& part : std::span{folds}.subspan(member * pieces, pieces)) {
      if (!routine.finds_place()) {
        result = {result.value + part.value, result.scale + part.scale};
      } else if (part.scale > result.scale) {
        result = part;
      }
    }
    if (routine.level1 == Level1::nrm2) {
      const long double norm = std::sqrt(result.value.real());
      result = {norm, static_cast<double>(norm)};
    }
  }
  return results;
}

/// The factors of x's and y's old elements in the new element of `operand`.
std::array<Number, 2> factors(const Problem& problem, Operand operand) {
  const bool is_x = operand == Operand::x;
  switch (problem.routine->level1) {
    case Level1::axpy: return {problem.alpha, 1};
    case Level1::scal: return {problem.alpha, 0};
    case Level1::copy: return {1, 0};
    case Level1::swap: return {is_x ? 0 : 1, is_x ? 1 : 0};
    default:
      return {is_x ? rotation_cosine : -rotation_sine, is_x ? rotation_sine : rotation_cosine};
  }
}

// The generators are judged by what their rotations must do. `was` and `is` are a member's numbers.

double rotg_error(Type type, const Number* was, const Number* is) {
  const Number a = was[0], b = was[1], c = is[2].real(), s = is[3];
  return std::max({error_of(type, is[0], plus(plus({}, c, a), s, b)),
                   error_of(type, 0, plus(plus({}, c, b), -std::conj(s), a)),
                   error_of(type, 1, plus(plus({}, c, c), std::conj(s), s))});
}

double rotmg_error(Type type, const Number* was, const Number* is) {
  const Number x = was[2], y = was[3];
  const double flag = is[4].real();
  if (flag == -2) return was[1] * y == 0.0 ? 0 : infinity;
  const Number h11 = flag == 0 ? 1 : is[5], h21 = flag > 0 ? -1 : is[6];
  const Number h12 = flag > 0 ? 1 : is[7], h22 = flag == 0 ? 1 : is[8];
  return std::max(
      {error_of(type, is[2], plus(plus({}, h11, x), h12, y)),
       error_of(type, 0, plus(plus({}, h21, x), h22, y)),
       error_of(type, is[0] * is[2] * is[2], plus(plus({}, was[0] * x, x), was[1] * y, y))});
}

template <class T>
std::vector<T> download_all(Queue& queue, const View& source) {
  std::vector<T> values(source.size());
  queue.download(source, std::as_writable_bytes(std::span{values}));
  return values;
}

}  // namespace

VectorReference::VectorReference(Queue& queue, const VectorWorkload& workload, Index sample)
    : workload_{workload},
      sample_{sample},
      x_{download(queue, workload.x().storage)},
      y_{download(queue, workload.y().storage)} {
  choose_positions(sample);
  if (workload.problem().routine->is_reduction())
    results_ = expected_results(workload.problem(), x_, y_);
}

void VectorReference::choose_positions(Index sample) {
  const Routine& routine = *workload_.problem().routine;
  if (routine.makes_rotation()) sample = 0;
  if (routine.writes_x()) x_runs_ = choose_runs(workload_.x().storage.size(), sample);
  if (routine.writes_y()) y_runs_ = choose_runs(workload_.y().storage.size(), sample);
}

void VectorReference::prepare_again(Queue& queue) {
  choose_positions(sample_ > 0 ? sample_ : later_sample);
  workload_.reset(queue);
}

double VectorReference::tolerance() const {
  const Problem& problem = workload_.problem();
  const bool is_wide =
      real_type(problem.type) == Type::f64 || problem.routine->level1 == Level1::dsdot;
  const double levels =
      problem.routine->is_reduction() ? std::log2(static_cast<double>(problem.n + 1)) : 0;
  return (8 + levels) *
         (is_wide ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon());
}

double VectorReference::error(Queue& queue, bool of_peer) const {
  const Routine& routine = *workload_.problem().routine;
  if (routine.is_reduction()) return result_error(queue, of_peer);
  if (routine.makes_rotation()) return rotation_error(queue);
  return std::max(vector_error(queue, Operand::x), vector_error(queue, Operand::y));
}

double VectorReference::vector_error(Queue& queue, Operand operand) const {
  const Problem& problem = workload_.problem();
  const bool is_x = operand == Operand::x;
  const VectorLayout x = problem.x(), y = problem.y(), own = is_x ? x : y;
  const View& storage = (is_x ? workload_.x() : workload_.y()).storage;
  const std::array<Number, 2> factor = factors(problem, operand);
  const bool is_plain = own.increment == 1 && own.members == 1;
  const auto error_at = [&](Index position, Number found) {
    const Index i = is_plain ? position : own.element_at(position);
    if (i < 0) return change_of(found, not_a_number);
    const Index member = is_plain ? 0 : position / own.stride;
    Expected sum;
    if (factor[0] != 0.0) sum = plus(sum, factor[0], x_[x.position(member, i)]);
    if (factor[1] != 0.0) sum = plus(sum, factor[1], y_[y.position(member, i)]);
    return error_of(problem.type, found, sum);
  };
  double largest = 0;
  for (const Run run : is_x ? x_runs_ : y_runs_) {
    const HostValues found = download(queue, storage, run);
#pragma omp parallel for reduction(max : largest) if (run.count > piece)
    for (Index k = 0; k < run.count; ++k) {
      largest = std::max(largest, error_at(run.first + k, found[k]));
    }
  }
  return largest;
}

double VectorReference::result_error(Queue& queue, bool of_peer) const {
  const View& results = workload_.results();
  if (!workload_.problem().routine->finds_place()) {
    double largest = 0;
    const HostValues found = download(queue, results);
    for (Index k = 0; k < results.size(); ++k) {
      largest = std::max(largest, error_of(results.type(), found[k], results_[k]));
    }
    return largest;
  }
  std::vector<Index> places = download_all<Index>(queue, results);
  if (of_peer) {
    std::ranges::transform(download_all<std::int32_t>(queue, workload_.peer_places()),
                           places.begin(), [](Index place) { return place - 1; });
  }
  const auto place_of = [](const Expected& e) { return static_cast<Index>(e.value.real()); };
  return std::ranges::equal(places, results_, {}, {}, place_of) ? 0 : infinity;
}

double VectorReference::rotation_error(Queue& queue) const {
  const Problem& problem = workload_.problem();
  const VectorLayout x = problem.x();
  const HostValues found = download(queue, workload_.x().storage);
  const auto error_in = problem.routine->level1 == Level1::rotg ? rotg_error : rotmg_error;
  double largest = 0;
  for (Index member = 0; member < x.members; ++member) {
    std::array<Number, 9> was, is;
    for (Index k = 0; k < x.length; ++k) {
      was[k] = x_[x.position(member, k)];
      is[k] = found[x.position(member, k)];
    }
    largest = std::max(largest, error_in(problem.type, was.data(), is.data()));
  }
  return largest;
}

}  // namespace headrace::cli
