#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "core/environment.hpp"

namespace headrace::detail {

// Where the vendors' libraries are when the loader does not know them.

inline std::vector<std::string> cuda_library_folders() {
  const std::string home = environment_variable("CUDA_HOME");
  return {(home.empty() ? "/usr/local/cuda" : home) + "/lib64"};
}

inline std::vector<std::string> nvrtc_folders() {
  std::vector<std::string> folders = cuda_library_folders();
  std::istringstream listed{environment_variable("HEADRACE_NVRTC_PATH")};
  for (std::string folder; std::getline(listed, folder, ':');) folders.push_back(folder);
  return folders;
}

/// NVIDIA's wheels for CUDA 13 share a folder, and those for CUDA 12 have one each.
inline std::vector<std::string> cublas_folders() {
  std::vector<std::string> folders = nvrtc_folders();
  for (const std::string& folder : nvrtc_folders()) folders.push_back(folder + "/../../cublas/lib");
  return folders;
}

inline std::vector<std::string> rocm_library_folders() {
  const std::string home = environment_variable("ROCM_PATH");
  return {(home.empty() ? "/opt/rocm" : home) + "/lib"};
}

}  // namespace headrace::detail
