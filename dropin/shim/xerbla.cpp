#include "shim/xerbla.hpp"

#include <array>
#include <cctype>
#include <cstdio>
#include <span>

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

using Name = std::array<char, 16>;

Name typed_name(const char* prefix, const MatrixCall& call) {
  const std::string_view letters = is_complex(call.type) ? "cz" : "sd", stem = call.routine->name;
  Name name{};
  std::snprintf(name.data(), name.size(), "%s%c%.*s", prefix,
                letters[real_type(call.type) == Type::f32 ? 0 : 1], static_cast<int>(stem.size()),
                stem.data());
  return name;
}

void print(const Name& name, int position) {
  std::fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n",
               name.data(), position);
}

}  // namespace

void report_to_fortran(const MatrixCall& call, int position) {
  constexpr std::size_t length = 6;
  Name name = typed_name("", call);
  for (char& c : std::span{name}.first(length)) c = c ? static_cast<char>(std::toupper(c)) : ' ';
  if (!xerbla_) return print(name, position);
  xerbla_(name.data(), &position, length);
}

void report_to_cblas(const MatrixCall& call, int position) {
  const Name name = typed_name("cblas_", call);
  if (!cblas_xerbla) return print(name, position);
  // While this is set, Netlib's handlers take positions to be those of the transposed call.
  if (&RowMajorStrg) RowMajorStrg = 0;
  cblas_xerbla(position, name.data(), "");
}

}  // namespace headrace::dropin
