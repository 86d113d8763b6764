#pragma once

// What the generated cuBLAS and hipBLAS functions call.

#include <optional>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"
#include "shim/loader.hpp"

namespace headrace::dropin {

/// The name of the function that destroys a handle. The generated code defines it.
extern const char* const destroy_symbol;

/// As those of vendor/serve.hpp.
std::optional<int> offer(void* handle, MatrixCall& call);
std::optional<int> offer(void* handle, VectorCall& call);
void release(void* handle);

/// Calls the function of the vendor's library that `caller` links.
template <class... Args>
int pass_on(const char* name, const void* caller, Args... args) {
  constexpr int not_initialized = 1;  // for both vendors
  auto* const function = reinterpret_cast<int (*)(Args...)>(find_behind(name, caller).address);
  return function ? function(args...) : not_initialized;
}

}  // namespace headrace::dropin
