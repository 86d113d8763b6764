#include "bench/workload.hpp"

#include <cstddef>
#include <utility>

#include "headrace/level2.hpp"

namespace headrace::cli {
namespace {

/// A table on the device, with the address of each member.
Memory pointer_table(Queue& queue, const View& storage, Index members, Index stride) {
  static_assert(sizeof(void*) == size_of(Type::f64));
  const Index element = size_of(storage.type());
  auto* const first = static_cast<std::byte*>(storage.memory().handle) + storage.byte_offset();
  std::vector<std::byte*> pointers(members);
  for (Index k = 0; k < members; ++k) pointers[k] = first + k * stride * element;
  const View table = queue.allocate(Type::f64, {members});
  queue.upload(std::as_bytes(std::span{pointers}), table);
  Memory memory = table.memory();
  memory.bytes = stride * element;
  memory.indirect = true;
  return memory;
}

Extents without_first(const Extents& all) { return Extents{std::span{all.begin() + 1, all.end()}}; }

/// `members` as the problem's batching gives them to a routine.
View as_given(Queue& queue, const Problem& problem, const View& storage, const View& members) {
  if (problem.batching == Batching::strided) return members;
  if (problem.batching == Batching::none) {
    return {members.memory(), members.type(), members.byte_offset(), without_first(members.shape()),
            without_first(members.strides())};
  }
  Extents strides = members.strides();
  const Index stride = std::exchange(strides[0], 0);
  return {pointer_table(queue, storage, problem.batch_count, stride), members.type(),
          members.byte_offset() - storage.byte_offset(), members.shape(), strides};
}

DeviceOperand matrix_operand(Queue& queue, const Problem& problem, const View& storage) {
  const MatrixLayout a = problem.a();
  return {storage, as_given(queue, problem, storage, members_of(storage, a)), a.lda, a.stride};
}

Matrix matrix_of(const Problem& problem, const View& elements) {
  Matrix matrix = stored_matrix(problem, elements);
  if (problem.routine->structure == Structure::symmetric) return symmetric(matrix);
  if (problem.routine->is_hermitian()) return hermitian(matrix);
  if (problem.routine->is_triangular()) matrix = triangular(matrix, problem.diagonal);
  if (problem.transpose == Transpose::none) return matrix;
  return problem.transpose == Transpose::adjoint ? adjoint(matrix) : transposed(matrix);
}

}  // namespace

DeviceOperand vector_operand(Queue& queue, const Problem& problem, Operand operand) {
  const VectorLayout layout = operand == Operand::x ? problem.x() : problem.y();
  const View storage = queue.allocate(problem.type, {problem.offset + layout.size()})
                           .slice(problem.offset, layout.size());
  fill_vector(queue, problem, operand, storage);
  return {storage, as_given(queue, problem, storage, members_of(storage, layout)), layout.increment,
          layout.stride};
}

Workload::Workload(Queue& queue, const Problem& problem, const DeviceMatrix& matrix)
    : problem_{problem},
      data_{matrix.data},
      a_{matrix_operand(queue, problem, matrix.storage)},
      x_{vector_operand(queue, problem, Operand::x)},
      y_{vector_operand(queue, problem, Operand::y)},
      matrix_{matrix_of(problem, a_.elements)} {}

std::vector<Index> Workload::allocation_bytes(const Problem& problem) {
  std::vector<Index> sizes{problem.a().size(), problem.x().size(), problem.y().size()};
  for (Index& size : sizes) size = (size + problem.offset) * size_of(problem.type);
  return sizes;
}

void Workload::run(Queue& queue, const Scalar& alpha, const Scalar& beta) const {
  const Routine& routine = *problem_.routine;
  if (routine.has_beta()) {
    matvec(queue, alpha, matrix_, x_.elements, beta, y_.elements);
  } else if (routine.action == Action::product) {
    matvec(queue, matrix_, x_.elements);
  } else if (routine.action == Action::solve) {
    solve(queue, matrix_, x_.elements);
  } else if (routine.conjugates_y) {
    rank_update(queue, alpha, x_.elements, conjugated(y_.elements), matrix_);
  } else if (routine.has_y()) {
    rank_update(queue, alpha, x_.elements, y_.elements, matrix_);
  } else {
    rank_update(queue, alpha, x_.elements, matrix_);
  }
}

void Workload::run(Queue& queue) const { run(queue, problem_.alpha, problem_.beta); }

void Workload::run_with_device_scalars(Queue& queue) const {
  const Type type = compute_type(problem_.type);
  const View alpha = device_numbers(
      queue, problem_.routine->has_real_alpha() ? real_type(type) : type, {problem_.alpha});
  const View beta = device_numbers(queue, type, {problem_.beta});
  run(queue, alpha, beta);
  queue.wait();
}

const View& Workload::output() const {
  if (problem_.routine->is_update()) return a_.storage;
  return problem_.routine->has_beta() ? y_.storage : x_.storage;
}

void Workload::reset_output(Queue& queue, std::span<const Run> runs) const {
  if (problem_.routine->is_triangular()) return fill_vector(queue, problem_, Operand::x, output());
  if (runs.empty()) return;
  if (problem_.routine->has_beta()) return fill_vector(queue, problem_, Operand::y, output());
  if (data_.poisoned) return fill_matrix(queue, problem_, data_, output());
  for (const Run run : runs) fill_run(queue, problem_, output(), run);
}

}  // namespace headrace::cli
