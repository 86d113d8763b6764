#include "bench/workload.hpp"

#include <cstdlib>
#include <limits>

#include "headrace/level2.hpp"

namespace headrace::cli {
namespace {

Index matrix_size(const Problem& problem) { return problem.n * (problem.n + 1) / 2; }

Index storage_size(Index length, Index increment) {
  return length == 0 ? 0 : 1 + (length - 1) * std::abs(increment);
}

View allocate(Queue& queue, const Problem& problem, Index size) {
  return queue.allocate(problem.type, {problem.offset + size}).slice(problem.offset, size);
}

StridedVector allocate_vector(Queue& queue, const Problem& problem, Index length, Index increment) {
  const View storage = allocate(queue, problem, storage_size(length, increment));
  return {storage, storage.slice(increment < 0 ? storage.size() - 1 : 0, length, increment),
          increment};
}

/// The gaps between elements hold NaN, so reading one shows in the result.
void fill(Queue& queue, const Problem& problem, Operand operand, const StridedVector& vector) {
  const Index step = std::abs(vector.increment);
  const Index last = vector.elements.size() - 1;
  upload(queue, vector.storage, [&](Index k) -> Number {
    if (k % step != 0) return std::numeric_limits<double>::quiet_NaN();
    return datum(problem, operand, vector.increment < 0 ? last - k / step : k / step);
  });
}

}  // namespace

Workload::Workload(Queue& queue, const Problem& problem)
    : problem_{problem},
      a_{allocate(queue, problem, matrix_size(problem))},
      x_{allocate_vector(queue, problem, problem.n, problem.incx)},
      y_{allocate_vector(queue, problem, problem.n, problem.incy)} {
  upload(queue, a_, [&](Index k) { return datum(problem, Operand::a, k); });
  fill(queue, problem, Operand::x, x_);
  reset_output(queue);
}

std::vector<Index> Workload::allocation_bytes(const Problem& problem) {
  std::vector<Index> sizes{matrix_size(problem), storage_size(problem.n, problem.incx),
                           storage_size(problem.n, problem.incy)};
  for (Index& size : sizes) size = (size + problem.offset) * size_of(problem.type);
  return sizes;
}

void Workload::run(Queue& queue, const Scalar& alpha, const Scalar& beta) const {
  const Matrix stored = packed(a_, problem_.n, problem_.triangle);
  matvec(queue, alpha, problem_.routine->hermitian ? hermitian(stored) : symmetric(stored),
         x_.elements, beta, y_.elements);
}

void Workload::run(Queue& queue) const { run(queue, problem_.alpha, problem_.beta); }

void Workload::run_with_device_scalars(Queue& queue) const {
  const View scalars = queue.allocate(problem_.type, {2});
  upload(queue, scalars, [&](Index k) { return k == 0 ? problem_.alpha : problem_.beta; });
  run(queue, scalars.slice(0, 1), scalars.slice(1, 1));
}

void Workload::reset_output(Queue& queue) const { fill(queue, problem_, Operand::y, y_); }

std::vector<Number> Workload::output(Queue& queue) const {
  const std::vector<Number> storage = download(queue, y_.storage);
  const Index first = y_.increment < 0 ? std::ssize(storage) - 1 : 0;
  std::vector<Number> values(y_.elements.size());
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = storage[first + i * y_.increment];
  return values;
}

}  // namespace headrace::cli
