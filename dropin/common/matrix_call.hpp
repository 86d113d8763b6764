#pragma once

// A level 2 call, the same whichever interface it came through.

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>

#include "headrace/matrix.hpp"

namespace headrace::dropin {

enum class Operation : std::uint8_t {
  product,
  product_in_place,
  solve,
  update_x,
  update_xy,
  update_x_conj_y,
};

enum class Storage : std::uint8_t { full, band, packed };
enum class Structure : std::uint8_t { general, symmetric, hermitian, triangular };

// clang-format off
enum class Argument : std::uint8_t {
  uplo, trans, diag, m, n, k, kl, ku, alpha, a, lda, x, incx, beta, y, incy
};
// clang-format on

/// A row of routines.txt.
struct Routine {
  bool is_update() const { return operation >= Operation::update_x; }
  bool is_in_place() const { return structure == Structure::triangular; }
  bool has_y() const { return !is_in_place() && operation != Operation::update_x; }

  std::string_view name;
  Operation operation;
  Storage storage;
  Structure structure;
  std::span<const Argument> arguments;
};

/// A call's options are numbered as in CBLAS and hipBLAS. The other interfaces translate theirs.
namespace option {
inline constexpr int invalid = 0;
inline constexpr int no_transpose = 111;
inline constexpr int transpose = 112;
inline constexpr int adjoint = 113;
inline constexpr int conjugate = 114;  // OpenBLAS's CblasConjNoTrans
inline constexpr int upper = 121;
inline constexpr int lower = 122;
inline constexpr int non_unit = 131;
inline constexpr int unit = 132;
}  // namespace option

/// An operand's memory: `runs` runs of `length` adjacent elements, `pitch` elements apart.
/// A vector's runs have one element, and a negative pitch reads them from the last to the first.
struct Runs {
  Index runs;
  Index length;
  Index pitch;
};

std::complex<double> scalar_at(const void* address, Type type);

struct MatrixCall {
  // An aggregate would be cleared first, with a string instruction that is slow to start.
  MatrixCall(const Routine& called, Type element) : routine{&called}, type{element} {}

  /// The position, from 1, of the first argument that BLAS refuses; or 0.
  int first_invalid() const;

  /// BLAS's quick returns, which leave even beta unapplied.
  bool does_nothing() const;

  Index rows() const { return routine->structure == Structure::general ? m : n; }
  bool transposes() const { return trans == option::transpose || trans == option::adjoint; }

  Runs a_runs() const;
  Runs x_runs() const;
  Runs y_runs() const;

  Type alpha_type() const;

  /// For scalars on the host.
  std::complex<double> alpha_value() const;
  std::complex<double> beta_value() const;

  const Routine* routine;
  Type type;
  Layout layout = column_major;
  bool scalars_on_device = false;
  int uplo = option::upper;
  int trans = option::no_transpose;
  int diag = option::non_unit;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index kl = 0;
  Index ku = 0;
  Index lda = 0;
  Index incx = 0;
  Index incy = 0;
  void* alpha = nullptr;
  void* beta = nullptr;
  void* a = nullptr;
  void* x = nullptr;
  void* y = nullptr;
};

}  // namespace headrace::dropin
