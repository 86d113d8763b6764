#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "blas/routine.hpp"
#include "headrace/matrix.hpp"
#include "headrace/type.hpp"

namespace headrace::cli {

using reference::MatrixLayout;
using reference::VectorLayout;

enum class Initialization : std::uint8_t { hpl, rand_int, trig_float };
enum class Transpose : std::uint8_t { none, transpose, adjoint };

/// One call of a BLAS routine.
struct Problem {
  const Routine* routine = nullptr;
  Batching batching = Batching::none;
  Type type = Type::f32;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index kl = 0;
  Index ku = 0;
  Triangle triangle = upper;
  Transpose transpose = Transpose::none;
  Diagonal diagonal = non_unit;
  Index incx = 1;
  Index incy = 1;
  Index batch_count = 1;
  // Without a value, each is the smallest legal one.
  std::optional<Index> lda = {};
  std::optional<Index> stride_a = {};
  std::optional<Index> stride_x = {};
  std::optional<Index> stride_y = {};
  std::complex<double> alpha = {};
  std::complex<double> beta = {};
  Index offset = 0;
  Initialization initialization = Initialization::hpl;
  std::string_view line = {};  ///< of a suite's table

  /// Whether every BLAS has it: no batch, and no 16-bit type.
  bool is_classic() const { return batching == Batching::none && type == compute_type(type); }

  MatrixLayout a() const;
  VectorLayout x() const;
  VectorLayout y() const;
};

/// Why a call that is well formed cannot be timed. A replay passes over such a call.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Clears the fields that the routine does not have, and stops if the rest are not legal.
Problem checked(Problem problem);

std::optional<Type> find_precision(std::string_view text);

/// The same, but stops if there is none.
Type parse_precision(std::string_view text);

/// hipblas-bench's name, as in "f32_c".
std::string_view precision_name(Type type);

/// The letter that begins a BLAS routine's name.
char precision_letter(Type type);

std::string function_name(const Problem& problem);
inline char uplo_letter(const Problem& problem) { return problem.triangle == upper ? 'U' : 'L'; }
inline char diag_letter(const Problem& problem) { return problem.diagonal == unit ? 'U' : 'N'; }
inline char transpose_letter(const Problem& problem) {
  return "NTC"[static_cast<int>(problem.transpose)];
}

/// Those of uplo, transposeA and diag that the routine has, as in "LTN".
std::string option_letters(const Problem& problem);

/// Those that the routine has, by name.
std::vector<std::pair<std::string, Index>> sizes_of(const Problem& problem);

/// As in "n=100 k=4".
std::string sizes_text(const Problem& problem);

std::string describe(const Problem& problem);

/// What the call must move: each input once, and each output once.
Index true_bytes(const Problem& problem);

}  // namespace headrace::cli
