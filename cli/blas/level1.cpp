// Level 1's calls, and their checks against the reference.

#include "headrace/level1.hpp"

#include <algorithm>
#include <cmath>

#include "blas/family.hpp"
#include "blas/operands.hpp"
#include "peers/peer.hpp"

namespace headrace::cli {
namespace {

Type result_type(const Problem& problem) {
  switch (problem.routine->level1) {
    case Level1::iamax:
    case Level1::iamin: return Type::i64;
    case Level1::dsdot: return Type::f64;
    case Level1::nrm2:
    case Level1::asum: return real_type(problem.type);
    default: return problem.type;
  }
}

void call(Queue& queue, const Level1Operands& work, const Scalar& alpha, const Scalar& c,
          const Scalar& s) {
  const View &x = work.x.elements, &y = work.y.elements, &results = work.results;
  const auto number = [&](Index k, bool real_part = false) { return work.number(k, real_part); };
  switch (work.problem.routine->level1) {
    case Level1::axpy: return axpy(queue, alpha, x, y);
    case Level1::scal: return scal(queue, alpha, x);
    case Level1::copy: return copy(queue, x, y);
    case Level1::swap: return swap(queue, x, y);
    case Level1::dot: return dot(queue, x, y, results);
    case Level1::dotc: return dotc(queue, x, y, results);
    case Level1::dsdot: return dsdot(queue, x, y, results);
    case Level1::sdsdot: return sdsdot(queue, alpha, x, y, results);
    case Level1::nrm2: return nrm2(queue, x, results);
    case Level1::asum: return asum(queue, x, results);
    case Level1::iamax: return iamax(queue, x, results);
    case Level1::iamin: return iamin(queue, x, results);
    case Level1::rot: return rot(queue, x, y, c, s);
    case Level1::rotm: return rotm(queue, x, y, rotation_param);
    case Level1::rotg: return rotg(queue, number(0), number(1), number(2, true), number(3));
    case Level1::rotmg:
      return rotmg(queue, number(0), number(1), number(2), number(3),
                   x.slice(4, 5, 1, x.rank() - 1));
    case Level1::none: return;
  }
}

void call_with_device_scalars(Queue& queue, const Level1Operands& work) {
  const Problem& problem = work.problem;
  const View param = device_numbers(queue, real_type(problem.type),
                                    {rotation_param.begin(), rotation_param.end()});
  const View alpha = device_numbers(queue, problem.type, {problem.alpha});
  if (problem.routine->level1 == Level1::rotm) {
    rotm(queue, work.x.elements, work.y.elements, param);
  } else {
    call(queue, work, alpha, param.slice(1, 1), param.slice(3, 1));
  }
  queue.wait();
}

/// Refills the vectors that are written, and sets the results to NaN, or -1 as integers.
void restore(Queue& queue, const Level1Operands& work) {
  if (work.problem.routine->writes_x())
    fill_vector(queue, work.problem, Operand::x, work.x.storage);
  if (work.problem.routine->writes_y())
    fill_vector(queue, work.problem, Operand::y, work.y.storage);
  for (const View& results : {work.results, work.peer_places}) {
    queue.upload(std::vector(results.size() * size_of(results.type()), std::byte{0xFF}), results);
  }
}

/// Takes the vectors' values when it is made, which must be before any call.
class Level1Check {
 public:
  Level1Check(Queue& queue, const Level1Operands& work)
      : work_{work},
        x_{download(queue, work.x.storage), problem_.x()},
        y_{download(queue, work.y.storage), problem_.y()} {
    if (!routine_.is_reduction()) return;
    results_.resize(problem_.batch_count);
    for (Index member = 0; member < problem_.batch_count; ++member)
      results_[member] = result_of(member);
  }

  /// Of every result, or of about `sample` positions of each written vector; 0 is all.
  double error(Queue& queue, Index sample, bool of_peer = false) const {
    if (routine_.makes_rotation()) return rotation_error(queue);
    if (routine_.finds_place()) return place_error(queue, of_peer);
    if (routine_.is_reduction()) {
      return largest_error(queue, work_.results, choose_runs(work_.results.size(), 0),
                           [&](Index k, Complex found) {
                             return error_of(work_.results.type(), found, results_[k]);
                           });
    }
    return std::max(routine_.writes_x() ? vector_error(queue, Operand::x, sample) : 0,
                    routine_.writes_y() ? vector_error(queue, Operand::y, sample) : 0);
  }

  double tolerance() const {
    const double levels =
        routine_.is_reduction() ? std::log2(static_cast<double>(problem_.n + 1)) : 0;
    const Type type = routine_.level1 == Level1::dsdot ? Type::f64 : problem_.type;
    return (8 + levels) * static_cast<double>(reference::epsilon_of(type));
  }

 private:
  Sum result_of(Index member) const {
    switch (routine_.level1) {
      case Level1::iamax: return {place_of_extreme(x_, member, 1)};
      case Level1::iamin: return {place_of_extreme(x_, member, -1)};
      case Level1::nrm2: return nrm2_of(x_, member);
      case Level1::asum: return asum_of(x_, member);
      case Level1::sdsdot:
        return dot_of(x_, y_, member, false).add(static_cast<float>(problem_.alpha.real()), 1);
      default: return dot_of(x_, y_, member, routine_.level1 == Level1::dotc);
    }
  }

  /// The factors of x's and y's old elements in the new element of one of them.
  std::array<Complex, 2> factors(bool is_x) const {
    switch (routine_.level1) {
      case Level1::axpy: return {problem_.alpha, 1};
      case Level1::scal: return {problem_.alpha, 0};
      case Level1::copy: return {1, 0};
      case Level1::swap: return {is_x ? 0 : 1, is_x ? 1 : 0};
      default:
        return {is_x ? rotation_cosine : -rotation_sine, is_x ? rotation_sine : rotation_cosine};
    }
  }

  double vector_error(Queue& queue, Operand operand, Index sample) const {
    const bool is_x = operand == Operand::x;
    const VectorLayout own = (is_x ? x_ : y_).layout;
    const View& storage = (is_x ? work_.x : work_.y).storage;
    const std::array<Complex, 2> factor = factors(is_x);
    const bool is_plain = own.increment == 1 && own.members == 1;
    return largest_error(queue, storage, choose_runs(storage.size(), sample),
                         [&](Index position, Complex found) {
                           const Index i = is_plain ? position : own.element_at(position);
                           if (i < 0) return change_of(found);
                           const Index member = is_plain ? 0 : position / own.stride;
                           Sum sum;
                           if (factor[0] != 0.0) sum.add(factor[0], x_.at(member, i));
                           if (factor[1] != 0.0) sum.add(factor[1], y_.at(member, i));
                           return error_of(problem_.type, found, sum);
                         });
  }

  double place_error(Queue& queue, bool of_peer) const {
    const View& places = of_peer ? work_.peer_places : work_.results;
    return largest_error(queue, places, choose_runs(places.size(), 0), [&](Index k, Complex found) {
      return change_of(found.real() - (of_peer ? 1 : 0), Complex{results_[k].value});
    });
  }

  double rotation_error(Queue& queue) const {
    const reference::Vectors found{download(queue, work_.x.storage), x_.layout};
    const auto error_in =
        routine_.level1 == Level1::rotg ? reference::rotg_error : reference::rotmg_error;
    double largest = 0;
    for (Index member = 0; member < problem_.batch_count; ++member) {
      largest = std::max(largest, error_in(x_, found, member));
    }
    return largest;
  }

  Level1Operands work_;
  const Problem& problem_ = work_.problem;
  const Routine& routine_ = *problem_.routine;
  reference::Vectors x_;
  reference::Vectors y_;
  std::vector<Sum> results_;  ///< one for each member
};

Timer::Work peer_call(Context& context, const Level1Operands& work) {
  // Some peers return at once from scal by 1, which is no time to compare with.
  const bool is_idle = work.problem.routine->level1 == Level1::scal && work.problem.alpha == 1.0;
  if (!context.options.peer || is_idle) return nullptr;
  try {
    return context.shared<OpenPeer>().library->bind_level1(work);
  } catch (const PeerLacks&) {
    return nullptr;  // libraries differ in what they have of level 1
  }
}

}  // namespace

Workload level1_workload(Context& context, const Problem& problem) {
  Queue& queue = context.queue;
  const Level1Operands work{problem, vector_operand(queue, problem, Operand::x),
                            vector_operand(queue, problem, Operand::y),
                            queue.allocate(result_type(problem), {problem.batch_count}),
                            queue.allocate(Type::i32, {problem.batch_count})};
  Workload workload{
      [work](Queue& on) { call(on, work, work.problem.alpha, rotation_cosine, rotation_sine); }};
  if (const Timer::Work peer = peer_call(context, work)) {
    workload.peers.push_back({context.shared<OpenPeer>().library->name(), peer});
  }
  if (context.options.verify == 0) return workload;

  const auto checker = std::make_shared<const Level1Check>(queue, work);
  const Index sample = context.options.verify_sample;
  const Index later_sample = sample > 0 ? sample : 1 << 16;
  workload.restore = [&queue, work] { restore(queue, work); };
  workload.check = [=, &queue] {
    const double error = checker->error(queue, sample);
    restore(queue, work);
    call_with_device_scalars(queue, work);
    return Check{error, checker->tolerance(), checker->error(queue, later_sample)};
  };
  for (PeerCall& peer : workload.peers) {
    peer.error = [=, &queue] { return checker->error(queue, later_sample, true); };
  }
  return workload;
}

}  // namespace headrace::cli
