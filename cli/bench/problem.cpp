#include "bench/problem.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <string>

#include "failure.hpp"

namespace headrace::cli {
namespace {

constexpr std::array routines{Routine{"hpmv", true}, Routine{"spmv", false}};

struct Precision {
  Type type;
  const char* letter;
  const char* name;
};

constexpr std::array precisions{
    Precision{Type::f32, "s", "f32_r"}, Precision{Type::f64, "d", "f64_r"},
    Precision{Type::c32, "c", "f32_c"}, Precision{Type::c64, "z", "f64_c"}};

const Precision& precision_of(Type type) {
  return *std::ranges::find(precisions, type, &Precision::type);
}

Index triangle_size(Index n) { return n * (n + 1) / 2; }

}  // namespace

const Routine& find_routine(std::string_view name) {
  const auto* found = std::ranges::find(routines, name, &Routine::name);
  if (found == routines.end()) stop("--function: '{}' is not one of hpmv, spmv", name);
  return *found;
}

Type parse_precision(std::string_view text) {
  const std::string given{text};
  for (const Precision& precision : precisions) {
    for (const char* spelling :
         {precision.letter, precision.name, name_of(precision.type).data()}) {
      if (strcasecmp(given.c_str(), spelling) == 0) return precision.type;
    }
  }
  stop("precision '{}' is not one of s, d, c, z, f32_r, f64_r, f32_c, f64_c", text);
}

std::string_view precision_name(Type type) { return precision_of(type).name; }

char precision_letter(Type type) { return *precision_of(type).letter; }

Index true_bytes(const Problem& problem) {
  const Index product = problem.alpha == 0.0 ? 0 : triangle_size(problem.n) + problem.n;
  const Index y = problem.beta == 0.0 ? problem.n : 2 * problem.n;
  return (product + y) * size_of(problem.type);
}

double hipblas_flops(const Problem& problem) {
  return static_cast<double>((is_complex(problem.type) ? 16 : 4) * triangle_size(problem.n));
}

double hipblas_bytes(const Problem& problem) {
  const Index element = size_of(problem.type);
  const Index vectors = problem.routine->hermitian ? 3 * problem.n : element * problem.n;
  return static_cast<double>(element * triangle_size(problem.n) + vectors);
}

}  // namespace headrace::cli
