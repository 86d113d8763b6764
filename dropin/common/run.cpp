#include "common/run.hpp"

#include <limits>

#include "headrace/level2.hpp"

namespace headrace::dropin {
namespace {

/// BLAS is not told where an operand's memory ends.
Memory unbounded(Device device, void* handle) {
  return {device, handle, std::numeric_limits<Index>::max()};
}

View vector_view(Device device, void* handle, Type type, const Runs& runs) {
  // Unsigned, so that an overflow wraps. The view then refuses the stride that caused it.
  const std::uint64_t reach =
      static_cast<std::uint64_t>(runs.runs - 1) * runs.pitch * size_of(type);
  const Index first = runs.pitch < 0 ? static_cast<Index>(-reach) : 0;
  return {unbounded(device, handle), type, first, {runs.runs}, {runs.pitch}};
}

Matrix stored_matrix(Device device, const MatrixCall& call) {
  const auto [runs, length, pitch] = call.a_runs();
  const auto view = [&](const Extents& shape, const Extents& strides) {
    return View{unbounded(device, call.a), call.type, 0, shape, strides};
  };
  const bool is_general = call.routine->structure == Structure::general;
  const Triangle triangle = call.uplo == option::upper ? upper : lower;
  if (call.routine->storage == Storage::packed) {
    return packed(view({length}, {1}), call.n, triangle, call.layout);
  }
  if (call.routine->storage == Storage::band) {
    View elements = view({runs, length}, {pitch, 1});
    return is_general ? band(std::move(elements), call.m, call.n, call.kl, call.ku, call.layout)
                      : band(std::move(elements), call.n, call.k, triangle, call.layout);
  }
  View elements = view({call.rows(), call.n},
                       call.layout == column_major ? Extents{1, pitch} : Extents{pitch, 1});
  return is_general ? full(std::move(elements)) : full(std::move(elements), triangle);
}

Matrix structured_matrix(Device device, const MatrixCall& call) {
  switch (call.routine->structure) {
    case Structure::symmetric: return symmetric(stored_matrix(device, call));
    case Structure::hermitian: return hermitian(stored_matrix(device, call));
    case Structure::triangular:
      return triangular(stored_matrix(device, call), call.diag == option::unit ? unit : non_unit);
    default: return stored_matrix(device, call);
  }
}

Matrix matrix(Device device, const MatrixCall& call) {
  switch (call.trans) {
    case option::transpose: return transposed(structured_matrix(device, call));
    case option::adjoint: return adjoint(structured_matrix(device, call));
    case option::conjugate: return conjugated(structured_matrix(device, call));
    default: return structured_matrix(device, call);
  }
}

}  // namespace

void run(Queue& queue, const MatrixCall& call) {
  const Device device = queue.device();
  const auto on_device = [&](void* handle, Type type) {
    return Scalar{vector_view(device, handle, type, {1, 1, 1})};
  };
  const auto alpha = [&] {
    return call.scalars_on_device ? on_device(call.alpha, call.alpha_type()) : call.alpha_value();
  };
  const auto beta = [&] {
    return call.scalars_on_device ? on_device(call.beta, call.type) : call.beta_value();
  };
  const auto y = [&] { return vector_view(device, call.y, call.type, call.y_runs()); };
  const View x = vector_view(device, call.x, call.type, call.x_runs());
  const Matrix a = matrix(device, call);

  switch (call.routine->operation) {
    case Operation::product: return matvec(queue, alpha(), a, x, beta(), y());
    case Operation::product_in_place: return matvec(queue, a, x);
    case Operation::solve: return solve(queue, a, x);
    case Operation::update_x: return rank_update(queue, alpha(), x, a);
    case Operation::update_xy: return rank_update(queue, alpha(), x, y(), a);
    case Operation::update_x_conj_y: return rank_update(queue, alpha(), x, conjugated(y()), a);
  }
}

}  // namespace headrace::dropin
