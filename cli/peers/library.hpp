#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <tuple>
#include <vector>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "headrace/view.hpp"

namespace headrace::cli {

struct PeerLacks : std::runtime_error {
  explicit PeerLacks(const std::string& function)
      : std::runtime_error{"--peer: the peer has no " + function} {}
};

/// Where else to look, after the loader's own search.
enum class Toolkit : std::uint8_t { none, cuda, rocm };

/// A shared library, which stays loaded.
class Library {
 public:
  /// Opens the first of `names` that loads, or stops.
  explicit Library(const std::vector<std::string>& names, Toolkit toolkit = Toolkit::none) {
    const bool is_cuda = toolkit == Toolkit::cuda;
    const char* home = std::getenv(is_cuda ? "CUDA_HOME" : "ROCM_PATH");
    if (home == nullptr || *home == 0) home = is_cuda ? "/usr/local/cuda" : "/opt/rocm";
    std::vector<std::string> folders{""};
    if (toolkit != Toolkit::none)
      folders.push_back(home + std::string{is_cuda ? "/lib64/" : "/lib/"});
    std::string reason;
    for (const std::string& folder : folders) {
      for (const std::string& name : names) {
        handle_ = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (handle_ != nullptr) return;
        if (reason.empty()) reason = dlerror();
      }
    }
    stop("--peer: cannot load {} ({})", joined(names, " or "), reason);
  }

  bool has(const std::string& name) const { return dlsym(handle_, name.c_str()) != nullptr; }

  /// Throws PeerLacks if there is none.
  template <class Signature>
  Signature* function(const std::string& name) const {
    if (!has(name)) throw PeerLacks{name};
    return reinterpret_cast<Signature*>(dlsym(handle_, name.c_str()));
  }

  /// A call of a function with these arguments. With Status = int, a non-zero result stops.
  template <class Status, class... Args>
  std::function<void()> bind(const std::string& name, const std::tuple<Args...>& arguments) const {
    return [=, found = function<Status(Args...)>(name)] {
      if constexpr (std::is_void_v<Status>) {
        std::apply(found, arguments);
      } else if (const Status status = std::apply(found, arguments)) {
        stop("--peer: {} failed with status {}", name, status);
      }
    };
  }

 private:
  void* handle_ = nullptr;
};

inline void* pointer_of(const View& view) {
  return static_cast<std::byte*>(view.memory().handle) + view.byte_offset();
}

}  // namespace headrace::cli
