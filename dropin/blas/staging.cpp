#include "blas/staging.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "common/run.hpp"

namespace headrace::dropin {
namespace {

/// The elements [first, end) of one run of the output that the call writes.
std::pair<Index, Index> written_part(const MatrixCall& call, const Runs& runs, Index run) {
  const Routine& routine = *call.routine;
  const bool is_triangle = routine.is_update() && routine.storage == Storage::full &&
                           routine.structure != Structure::general;
  if (!is_triangle) return {0, runs.length};
  const bool ends_at_diagonal = (call.uplo == option::upper) == (call.layout == column_major);
  if (ends_at_diagonal) return {0, run + 1};
  return {run, runs.length};
}

}  // namespace

void Staging::run_on_copies(Queue& queue, const MatrixCall& call) {
  const Routine& routine = *call.routine;
  const bool is_product = routine.operation == Operation::product;
  const bool reads_a_and_x = !is_product || call.alpha_value() != 0.0;
  const bool reads_y = !is_product || call.beta_value() != 0.0;

  // A copy keeps its operand's order in memory, and so the sign of its increment.
  MatrixCall staged = call;
  const View a = copy_in(queue, a_, reads_a_and_x ? call.a : nullptr, call.a_runs(), call.type);
  staged.a = a.memory().handle;
  staged.lda = call.a_runs().length;
  const View x = copy_in(queue, x_, reads_a_and_x ? call.x : nullptr, call.x_runs(), call.type);
  staged.x = x.memory().handle;
  staged.incx = call.incx < 0 ? -1 : 1;
  const Runs y_runs = routine.has_y() ? call.y_runs() : Runs{0, 1, 1};
  const View y = copy_in(queue, y_, reads_y ? call.y : nullptr, y_runs, call.type);
  staged.y = y.memory().handle;
  staged.incy = call.incy < 0 ? -1 : 1;

  run(queue, staged);

  if (is_product) return copy_out(queue, y, call.y, y_runs, call);
  if (routine.is_update()) return copy_out(queue, a, call.a, call.a_runs(), call);
  copy_out(queue, x, call.x, call.x_runs(), call);
}

// A copy has its elements in their logical order, so one program serves every increment.
void Staging::run_on_copies(Queue& queue, const VectorCall& call) {
  const auto each_element = [&](std::size_t k, const auto& visit) {
    const Index size = size_of(call.parameter(k).type);
    auto* const first = static_cast<std::byte*>(call.operands[k].data) + call.first(k) * size;
    for (Index i = 0; i < call.length(k); ++i) {
      visit(first + i * call.operands[k].increment * size, &compact_[i * size], size);
    }
  };
  const auto copy_of = [&](std::size_t k) {
    View copy = copy_in(queue, level1_[k], nullptr, {call.length(k), 1, 1}, call.parameter(k).type);
    compact_.resize(copy.size() * size_of(copy.type()));
    return copy;
  };
  VectorCall staged = call;
  for (std::size_t k = 0; k < call.size(); ++k) {
    if (call.parameter(k).role == Role::factor) continue;
    const View copy = copy_of(k);
    staged.operands[k] = {copy.memory().handle};
    if (call.routine->has_result() && call.parameter(k).written) continue;
    each_element(k, [](auto* own, auto* copied, Index size) { std::memcpy(copied, own, size); });
    queue.upload(compact_, copy);
  }

  run(queue, staged);

  for (std::size_t k = 0; k < call.size(); ++k) {
    if (!call.parameter(k).written) continue;
    const View copy = copy_of(k);
    queue.download(copy, compact_);
    each_element(k, [](auto* own, auto* copied, Index size) { std::memcpy(own, copied, size); });
  }
}

// With a null source the copy is left uninitialised.
View Staging::copy_in(Queue& queue, std::optional<View>& buffer, const void* source,
                      const Runs& runs, Type type) {
  const Index count = runs.runs * runs.length;
  const Index size = size_of(type);
  if (!buffer || buffer->memory().bytes < count * size) {
    buffer.reset();
    buffer = queue.allocate(type, {count});
  }
  View copy{buffer->memory(), type, 0, {count}, {1}};
  if (!source) return copy;

  const auto* bytes = static_cast<const std::byte*>(source);
  const Index pitch = std::abs(runs.pitch);
  if (pitch != runs.length) {
    compact_.resize(count * size);
    for (Index run = 0; run < runs.runs; ++run) {
      std::memcpy(&compact_[run * runs.length * size], bytes + run * pitch * size,
                  runs.length * size);
    }
    bytes = compact_.data();
  }
  queue.upload({bytes, static_cast<std::size_t>(count * size)}, copy);
  return copy;
}

// What lies between the written elements may belong to another thread.
void Staging::copy_out(Queue& queue, const View& copy, void* target, const Runs& runs,
                       const MatrixCall& call) {
  const Index size = size_of(call.type);
  compact_.resize(copy.size() * size);
  queue.download(copy, compact_);
  for (Index run = 0; run < runs.runs; ++run) {
    const auto [first, end] = written_part(call, runs, run);
    std::memcpy(static_cast<std::byte*>(target) + (run * std::abs(runs.pitch) + first) * size,
                &compact_[(run * runs.length + first) * size], (end - first) * size);
  }
}

}  // namespace headrace::dropin
