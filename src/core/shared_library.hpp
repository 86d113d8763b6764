#pragma once

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/fail.hpp"

namespace headrace::detail {

/// A vendor's library, found at run time. It stays loaded: drivers do not survive being unloaded.
class SharedLibrary {
 public:
  /// Opens the first of `names` that loads, by the loader's search and then in `folders`.
  explicit SharedLibrary(const std::vector<std::string>& names,
                         const std::vector<std::string>& folders = {}) {
    std::vector<std::string> candidates = names;
    for (const std::string& folder : folders) {
      for (const std::string& name : names)
        candidates.push_back(fmt::format("{}/{}", folder, name));
    }
    std::string first_reason;
    for (const std::string& candidate : candidates) {
      handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
      name_ = candidate;
      if (handle_) return;
      if (first_reason.empty()) first_reason = dlerror();
    }
    fail(Error::Kind::unavailable, "cannot load {} ({})", fmt::join(names, " or "), first_reason);
  }

  /// The first of `names` that the process has loaded, from any folder.
  static std::optional<SharedLibrary> already_loaded(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return SharedLibrary{{name}};
    }
    return std::nullopt;
  }

  /// The file that holds one of its functions.
  std::filesystem::path path_of(const std::string& function) const {
    Dl_info found{};
    dladdr(require<void>(function), &found);
    return found.dli_fname;
  }

  /// Null if the library lacks the function.
  template <class Signature>
  Signature* find(const std::string& function) const {
    return reinterpret_cast<Signature*>(dlsym(handle_, function.c_str()));
  }

  template <class Signature>
  Signature* require(const std::string& function) const {
    if (auto* found = find<Signature>(function)) return found;
    fail(Error::Kind::unavailable, "{} has no {}: it is too old", name_, function);
  }

 private:
  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace headrace::detail
