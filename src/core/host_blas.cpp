#include "core/host_blas.hpp"

#include "core/environment.hpp"
#include "core/shared_library.hpp"

namespace headrace::detail {
namespace {

struct BlasLibrary {
  SharedLibrary file;
  std::string prefix;  // of its functions' names
};

/// The first OpenBLAS, which has everything, or else the separate libraries.
std::vector<BlasLibrary> open_host_blas() {
  std::vector<BlasLibrary> libraries;
  const auto open = [&](const std::string& file, const char* prefix = "") {
    try {
      libraries.push_back({SharedLibrary{{file}}, prefix});
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const std::string wheel = environment_variable("HEADRACE_BLAS_PATH");
  if (!wheel.empty() && open(wheel + "/libscipy_openblas.so", "scipy_")) return libraries;
  if (open("libopenblas.so.0")) return libraries;
  for (const char* file : {"liblapack.so.3", "libcblas.so.3", "libblas.so.3"}) open(file);
  return libraries;
}

}  // namespace

void* find_host_blas(std::string_view name) {
  static const auto& libraries = *new std::vector<BlasLibrary>(open_host_blas());
  for (const BlasLibrary& library : libraries) {
    if (void* const found = library.file.find<void>(library.prefix + std::string{name}))
      return found;
  }
  return nullptr;
}

}  // namespace headrace::detail
