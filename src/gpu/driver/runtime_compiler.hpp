#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "core/shared_library.hpp"

namespace headrace::driver {

/// NVRTC or hipRTC: one API under two prefixes. Neither needs a GPU.
class RuntimeCompiler {
 public:
  /// A driver cannot load code from a later major version, so `newest_major` is the driver's.
  static RuntimeCompiler nvrtc(int newest_major);
  /// The one beside the file of a HIP runtime, if there is one: it makes code that this runtime
  /// loads.
  static RuntimeCompiler hiprtc(const std::filesystem::path& runtime = {});

  /// As in "nvrtc 13.0".
  std::string version() const;

  /// All that compile() tells the compiler.
  std::vector<std::string> options(const std::string& architecture) const;

  /// Machine code for an architecture such as "sm_90" or "gfx942"; PTX for "compute_90".
  std::string compile(const std::string& source, const std::string& architecture) const;

 private:
  struct Vocabulary {
    std::string prefix;
    std::string code;
    std::string architecture_option;
  };

  RuntimeCompiler(detail::SharedLibrary library, Vocabulary vocabulary);

  template <class... Args>
  int call(const std::string& function, Args... args) const;
  std::array<int, 2> version_numbers() const;
  std::string fetch(void* program, const std::string& what) const;

  detail::SharedLibrary library_;
  Vocabulary vocabulary_;
};

}  // namespace headrace::driver
