// Level 1's calls, and their definitions in long double.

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

/// a*b + c*d
Sum two_products(Complex a, Complex b, Complex c, Complex d) { return Sum{}.add(a, b).add(c, d); }

// The routines that make a rotation are judged by what it must do. `was` and `is` are the numbers
// of one member before and after the call.

double rotg_error(Type type, const Complex* was, const Complex* is) {
  const Complex a = was[0], b = was[1], c = is[2].real(), s = is[3];
  return std::max({error_of(type, is[0], two_products(c, a, s, b)),
                   error_of(type, 0, two_products(c, b, -std::conj(s), a)),
                   error_of(type, 1, two_products(c, c, std::conj(s), s))});
}

double rotmg_error(Type type, const Complex* was, const Complex* is) {
  const Complex x = was[2], y = was[3];
  const double flag = is[4].real();
  if (flag == -2) return was[1] * y == 0.0 ? 0 : INFINITY;
  const Complex h11 = flag == 0 ? 1 : is[5], h21 = flag > 0 ? -1 : is[6];
  const Complex h12 = flag > 0 ? 1 : is[7], h22 = flag == 0 ? 1 : is[8];
  return std::max(
      {error_of(type, is[2], two_products(h11, x, h12, y)),
       error_of(type, 0, two_products(h21, x, h22, y)),
       error_of(type, is[0] * is[2] * is[2], two_products(was[0] * x, x, was[1] * y, y))});
}

/// Takes the vectors' values when it is made, which must be before any call.
class Level1Reference {
 public:
  Level1Reference(Queue& queue, const Level1Operands& work)
      : work_{work}, x_{download(queue, work.x.storage)}, y_{download(queue, work.y.storage)} {
    if (!routine_.is_reduction()) return;
    results_.resize(problem_.batch_count);
#pragma omp parallel for if (problem_.batch_count > 1 && problem_.n < piece)
    for (Index member = 0; member < problem_.batch_count; ++member) {
      results_[member] = routine_.finds_place() ? place_of_extreme(member) : sum_of(member);
    }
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
  /// A long sum is taken in pieces of this many terms, which keeps its own error small.
  static constexpr Index piece = Index{1} << 16;

  /// The first, or -1 if there are no elements.
  Sum place_of_extreme(Index member) const {
    const double sign = routine_.level1 == Level1::iamax ? 1 : -1;
    const bool is_double = real_type(problem_.type) == Type::f64;
    Index place = -1;
    double extreme = 0;
    for (Index i = 0; i < problem_.n; ++i) {
      const double exact = sign * Sum::size_of(x_[xs_.position(member, i)]);
      const double size = is_double ? exact : static_cast<float>(exact);
      if (place >= 0 && size <= extreme) continue;
      extreme = size;
      place = i;
    }
    return {static_cast<long double>(place)};
  }

  Sum sum_of(Index member) const {
    const Level1 kind = routine_.level1;
    std::vector<Sum> pieces((problem_.n + piece - 1) / piece);
#pragma omp parallel for if (pieces.size() > 1)
    for (Index k = 0; k < std::ssize(pieces); ++k) {
      Sum sum;
      for (Index i = k * piece; i < std::min((k + 1) * piece, problem_.n); ++i) {
        const Complex x = x_[xs_.position(member, i)];
        if (kind == Level1::asum) {
          sum.add(Sum::size_of(x), 1);
        } else {
          sum.add(kind == Level1::dotc || kind == Level1::nrm2 ? std::conj(x) : x,
                  kind == Level1::nrm2 ? x : y_[ys_.position(member, i)]);
        }
      }
      pieces[k] = sum;
    }
    Sum total;
    if (kind == Level1::sdsdot) total.add(static_cast<float>(problem_.alpha.real()), 1);
    for (const Sum& part : pieces) total = {total.value + part.value, total.scale + part.scale};
    if (kind != Level1::nrm2) return total;
    const long double norm = std::sqrt(total.value.real());
    return {norm, static_cast<double>(norm)};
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
    const VectorLayout own = is_x ? xs_ : ys_;
    const View& storage = (is_x ? work_.x : work_.y).storage;
    const std::array<Complex, 2> factor = factors(is_x);
    const bool is_plain = own.increment == 1 && own.members == 1;
    return largest_error(queue, storage, choose_runs(storage.size(), sample),
                         [&](Index position, Complex found) {
                           const Index i = is_plain ? position : own.element_at(position);
                           if (i < 0) return change_of(found);
                           const Index member = is_plain ? 0 : position / own.stride;
                           Sum sum;
                           if (factor[0] != 0.0) sum.add(factor[0], x_[xs_.position(member, i)]);
                           if (factor[1] != 0.0) sum.add(factor[1], y_[ys_.position(member, i)]);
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
    const HostValues found = download(queue, work_.x.storage);
    const auto error_in = routine_.level1 == Level1::rotg ? rotg_error : rotmg_error;
    double largest = 0;
    for (Index member = 0; member < xs_.members; ++member) {
      std::array<Complex, 9> was, is;
      for (Index k = 0; k < xs_.length; ++k) {
        was[k] = x_[xs_.position(member, k)];
        is[k] = found[xs_.position(member, k)];
      }
      largest = std::max(largest, error_in(problem_.type, was.data(), is.data()));
    }
    return largest;
  }

  Level1Operands work_;
  const Problem& problem_ = work_.problem;
  const Routine& routine_ = *problem_.routine;
  VectorLayout xs_ = problem_.x();
  VectorLayout ys_ = problem_.y();
  HostValues x_;
  HostValues y_;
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

  const auto reference = std::make_shared<const Level1Reference>(queue, work);
  const Index sample = context.options.verify_sample;
  const Index later_sample = sample > 0 ? sample : 1 << 16;
  workload.restore = [&queue, work] { restore(queue, work); };
  workload.check = [=, &queue] {
    const double error = reference->error(queue, sample);
    restore(queue, work);
    call_with_device_scalars(queue, work);
    return Check{error, reference->tolerance(), reference->error(queue, later_sample)};
  };
  for (PeerCall& peer : workload.peers) {
    peer.error = [=, &queue] { return reference->error(queue, later_sample, true); };
  }
  return workload;
}

}  // namespace headrace::cli
