#pragma once

#include <complex>
#include <cstdint>
#include <string_view>

#include "headrace/matrix.hpp"
#include "headrace/type.hpp"

namespace headrace::cli {

struct Routine {
  std::string_view name;
  bool hermitian;
};

enum class Initialization : std::uint8_t { hpl, rand_int, trig_float };

/// One row of a benchmark.
struct Problem {
  const Routine* routine = nullptr;
  Type type = Type::f32;
  Index n = 0;
  Triangle triangle = upper;
  Index incx = 1;
  Index incy = 1;
  std::complex<double> alpha;
  std::complex<double> beta;
  Index offset = 0;
  Initialization initialization = Initialization::hpl;
};

const Routine& find_routine(std::string_view name);

Type parse_precision(std::string_view text);

/// hipblas-bench's name, as in "f32_c".
std::string_view precision_name(Type type);

/// The letter that begins a BLAS routine's name.
char precision_letter(Type type);

inline char uplo_letter(const Problem& problem) { return problem.triangle == upper ? 'U' : 'L'; }

/// What the call must move: each input once, and each output once.
Index true_bytes(const Problem& problem);

// hipblas-bench's own counts, for its format only.
double hipblas_flops(const Problem& problem);
double hipblas_bytes(const Problem& problem);

}  // namespace headrace::cli
