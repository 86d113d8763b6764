#include "common/matrix_call.hpp"

#include <cstring>
#include <limits>

namespace headrace::dropin {
namespace {

// A size that overflows becomes one that the library refuses.
constexpr Index too_large = std::numeric_limits<Index>::max();

Index sum(Index a, Index b) { return __builtin_add_overflow(a, b, &a) ? too_large : a; }
Index product(Index a, Index b) { return __builtin_mul_overflow(a, b, &a) ? too_large : a; }

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

bool is_valid(const MatrixCall& call, Argument argument) {
  switch (argument) {
    case Argument::uplo: return call.uplo == option::upper || call.uplo == option::lower;
    case Argument::trans:
      return call.trans >= option::no_transpose && call.trans <= option::conjugate;
    case Argument::diag: return call.diag == option::non_unit || call.diag == option::unit;
    case Argument::m: return call.m >= 0;
    case Argument::n: return call.n >= 0;
    case Argument::k: return call.k >= 0;
    case Argument::kl: return call.kl >= 0;
    case Argument::ku: return call.ku >= 0;
    case Argument::lda: return call.lda >= 1 && call.lda >= call.a_runs().length;
    case Argument::incx: return call.incx != 0;
    case Argument::incy: return call.incy != 0;
    default: return true;
  }
}

/// Whether x has an element for each row of the stored matrix, and y for each column.
bool x_follows_rows(const MatrixCall& call) {
  return call.routine->is_update() || call.transposes();
}

}  // namespace

std::complex<double> scalar_at(const void* address, Type type) {
  switch (type) {
    case Type::f32: return load<float>(address);
    case Type::f64: return load<double>(address);
    case Type::c32: return load<std::complex<float>>(address);
    default: return load<std::complex<double>>(address);
  }
}

int MatrixCall::first_invalid() const {
  int position = 0;
  for (const Argument argument : routine->arguments) {
    ++position;
    if (!is_valid(*this, argument)) return position;
  }
  return 0;
}

bool MatrixCall::does_nothing() const {
  if (rows() == 0 || n == 0) return true;
  if (scalars_on_device || routine->is_in_place()) return false;
  return alpha_value() == 0.0 && (routine->is_update() || beta_value() == 1.0);
}

Runs MatrixCall::a_runs() const {
  if (routine->storage == Storage::packed) {
    const Index length = product(n, sum(n, 1)) / 2;
    return {1, length, length};
  }
  const Index runs = layout == column_major ? n : rows();
  // A routine has k, or else kl and ku.
  if (routine->storage == Storage::band) return {runs, sum(sum(kl, ku), sum(k, 1)), lda};
  return {runs, layout == column_major ? rows() : n, lda};
}

Runs MatrixCall::x_runs() const { return {x_follows_rows(*this) ? rows() : n, 1, incx}; }

Runs MatrixCall::y_runs() const { return {x_follows_rows(*this) ? n : rows(), 1, incy}; }

Type MatrixCall::alpha_type() const {
  const bool is_real =
      routine->structure == Structure::hermitian && routine->operation == Operation::update_x;
  return is_real ? real_type(type) : type;
}

std::complex<double> MatrixCall::alpha_value() const { return scalar_at(alpha, alpha_type()); }

std::complex<double> MatrixCall::beta_value() const { return scalar_at(beta, type); }

}  // namespace headrace::dropin
