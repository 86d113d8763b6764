#pragma once

#include "headrace/export.hpp"
#include "headrace/matrix.hpp"
#include "headrace/queue.hpp"
#include "headrace/scalar.hpp"
#include "headrace/view.hpp"

namespace headrace {

// Operands have one type and live on the queue's device, and an output shares no element with
// another operand.
//
// An output with one more axis, in front, makes the call a batch. Each input then has that axis
// too, or lacks it and is shared by all the members. So a scalar on the device has one element, or
// one for each member.

/// y = alpha * A * x + beta * y: gemv, gbmv, symv, sbmv, spmv, hemv, hbmv and hpmv.
///
/// beta = 0 does not read y, and alpha = 0 reads neither A nor x. With an f16 or bf16 matrix, x and
/// y each have that type or f32, and the scalars and the sums are f32.
HEADRACE_API void matvec(Queue& queue, const Scalar& alpha, const Matrix& a, const View& x,
                         const Scalar& beta, const View& y);

/// x = A * x, for a triangular A: trmv, tbmv and tpmv.
HEADRACE_API void matvec(Queue& queue, const Matrix& a, const View& x);

/// x = inverse(A) * x, for a triangular A, by substitution: trsv, tbsv and tpsv. As in BLAS, a zero
/// on the diagonal is not detected.
HEADRACE_API void solve(Queue& queue, const Matrix& a, const View& x);

/// A += alpha * x * x' for a symmetric A: syr and spr. For a Hermitian A, x' is conjugated and
/// alpha is real: her and hpr.
///
/// Every update takes full or packed storage. It leaves a Hermitian diagonal real, unless
/// alpha = 0, which reads and writes nothing.
HEADRACE_API void rank_update(Queue& queue, const Scalar& alpha, const View& x, const Matrix& a);

/// A += alpha * x * y' for a general A: ger and geru.
/// A += alpha * (x * y' + y * x') for a symmetric A: syr2 and spr2.
/// A += alpha * x * conj(y') + conj(alpha) * y * conj(x') for a Hermitian A: her2 and hpr2.
HEADRACE_API void rank_update(Queue& queue, const Scalar& alpha, const View& x, const View& y,
                              const Matrix& a);

struct ConjugatedVector {
  View elements;
};

inline ConjugatedVector conjugated(View vector) { return {std::move(vector)}; }

/// A += alpha * x * conj(y') for a general A: gerc.
HEADRACE_API void rank_update(Queue& queue, const Scalar& alpha, const View& x,
                              const ConjugatedVector& y, const Matrix& a);

/// Sets each element that `target` stores to the same element of `source`, whose mirror, zeros and
/// unit diagonal count as elements. The two may differ in storage, layout and structure.
HEADRACE_API void convert(Queue& queue, const Matrix& source, const Matrix& target);

}  // namespace headrace
