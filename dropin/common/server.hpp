#pragma once

// A drop-in is two libraries. The shim has the program's symbols, and needs only the C library.
// It opens the server, which links Headrace and all that Headrace links, when a call needs it.
// This is what a server exports to its shim.

#include <optional>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"

namespace headrace::dropin {

struct Terms {
  /// Why the library behind the shim gets this call, which is then only logged; or null.
  const char* passed_on = nullptr;
  /// Whether the server may leave the call to that library.
  bool may_decline = false;
  /// The most CPU threads to use, or 0 for OpenMP's count.
  int threads = 0;
};

/// Each takes a valid call, and returns whether it ran it.
struct BlasServer {
  bool (*level1)(const VectorCall& call, const Terms& terms) noexcept;
  bool (*level2)(const MatrixCall& call, const Terms& terms) noexcept;
};

/// The functions of vendor/serve.hpp.
struct VendorServer {
  std::optional<int> (*level1)(void* handle, VectorCall& call) noexcept;
  std::optional<int> (*level2)(void* handle, MatrixCall& call) noexcept;
  void (*forget)(void* handle) noexcept;
};

}  // namespace headrace::dropin
