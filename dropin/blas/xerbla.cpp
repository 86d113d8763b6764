#include "blas/xerbla.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string>

// The program's own, else those of the BLAS that serves its other levels, else null.
extern "C" {
__attribute__((weak)) HEADRACE_API void xerbla_(const char* name, const int* position,
                                                std::size_t name_length);
__attribute__((weak)) HEADRACE_API void cblas_xerbla(int position, const char* name,
                                                     const char* format, ...);
__attribute__((weak)) HEADRACE_API extern int RowMajorStrg;
}

namespace headrace::dropin {
namespace {

std::string typed_name(const Call& call) {
  const std::string_view letters = is_complex(call.type) ? "cz" : "sd";
  return letters[real_type(call.type) == Type::f32 ? 0 : 1] + std::string{call.routine->name};
}

void print(const std::string& name, int position) {
  std::fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n",
               name.c_str(), position);
}

}  // namespace

void report_to_fortran(const Call& call, int position) {
  std::string name = typed_name(call);
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  name.resize(6, ' ');
  if (!xerbla_) return print(name, position);
  xerbla_(name.c_str(), &position, name.size());
}

void report_to_cblas(const Call& call, int position) {
  const std::string name = "cblas_" + typed_name(call);
  if (!cblas_xerbla) return print(name, position);
  // While this is set, Netlib's handlers take positions to be those of the transposed call.
  if (&RowMajorStrg) RowMajorStrg = 0;
  cblas_xerbla(position, name.c_str(), "");
}

}  // namespace headrace::dropin
