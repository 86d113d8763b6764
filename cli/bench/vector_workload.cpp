#include "bench/vector_workload.hpp"

#include "headrace/level1.hpp"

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

}  // namespace

VectorWorkload::VectorWorkload(Queue& queue, const Problem& problem)
    : problem_{problem},
      x_{vector_operand(queue, problem, Operand::x)},
      y_{vector_operand(queue, problem, Operand::y)},
      results_{queue.allocate(result_type(problem), {problem.batch_count})},
      peer_places_{queue.allocate(Type::i32, {problem.batch_count})} {}

View VectorWorkload::number(Index k, bool real_part) const {
  const Type type = real_part ? real_type(problem_.type) : problem_.type;
  const Index element = size_of(problem_.type);
  return {x_.storage.memory(),
          type,
          x_.storage.byte_offset() + k * element,
          {problem_.batch_count},
          {x_.stride * element / size_of(type)}};
}

void VectorWorkload::run(Queue& queue, const Scalar& alpha, const Scalar& c,
                         const Scalar& s) const {
  const View &x = x_.elements, &y = y_.elements;
  switch (problem_.routine->level1) {
    case Level1::axpy: return axpy(queue, alpha, x, y);
    case Level1::scal: return scal(queue, alpha, x);
    case Level1::copy: return copy(queue, x, y);
    case Level1::swap: return swap(queue, x, y);
    case Level1::dot: return dot(queue, x, y, results_);
    case Level1::dotc: return dotc(queue, x, y, results_);
    case Level1::dsdot: return dsdot(queue, x, y, results_);
    case Level1::sdsdot: return sdsdot(queue, alpha, x, y, results_);
    case Level1::nrm2: return nrm2(queue, x, results_);
    case Level1::asum: return asum(queue, x, results_);
    case Level1::iamax: return iamax(queue, x, results_);
    case Level1::iamin: return iamin(queue, x, results_);
    case Level1::rot: return rot(queue, x, y, c, s);
    case Level1::rotm: return rotm(queue, x, y, rotation_param);
    case Level1::rotg: return rotg(queue, number(0), number(1), number(2, true), number(3));
    case Level1::rotmg:
      return rotmg(queue, number(0), number(1), number(2), number(3),
                   x.slice(4, 5, 1, x.rank() - 1));
    case Level1::none: return;
  }
}

void VectorWorkload::run(Queue& queue) const {
  run(queue, problem_.alpha, rotation_cosine, rotation_sine);
}

void VectorWorkload::run_with_device_scalars(Queue& queue) const {
  const View param = device_numbers(queue, real_type(problem_.type),
                                    {rotation_param.begin(), rotation_param.end()});
  const View alpha = device_numbers(queue, problem_.type, {problem_.alpha});
  if (problem_.routine->level1 == Level1::rotm) {
    rotm(queue, x_.elements, y_.elements, param);
  } else {
    run(queue, alpha, param.slice(1, 1), param.slice(3, 1));
  }
  queue.wait();
}

void VectorWorkload::reset(Queue& queue) const {
  if (problem_.routine->writes_x()) fill_vector(queue, problem_, Operand::x, x_.storage);
  if (problem_.routine->writes_y()) fill_vector(queue, problem_, Operand::y, y_.storage);
  // NaN, or -1 as an integer.
  const std::vector spoilt(results_.size() * size_of(results_.type()), std::byte{0xFF});
  queue.upload(spoilt, results_);
}

}  // namespace headrace::cli
