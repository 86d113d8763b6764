#include "gpu/driver/runtime_compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/toolkits.hpp"

namespace headrace::driver {

RuntimeCompiler::RuntimeCompiler(detail::SharedLibrary library, Vocabulary vocabulary)
    : library_{std::move(library)}, vocabulary_{std::move(vocabulary)} {}

RuntimeCompiler RuntimeCompiler::nvrtc(int newest_major) {
  std::vector<std::string> names;
  for (int major = newest_major; major >= 12; --major) {
    names.push_back(fmt::format("libnvrtc.so.{}", major));
  }
  RuntimeCompiler compiler{detail::SharedLibrary{names, detail::nvrtc_folders()},
                           {"nvrtc", "CUBIN", "--gpu-architecture="}};
  // NVRTC asks the loader for this by name, and so misses the one beside it in NVIDIA's wheel.
  const std::filesystem::path builtins =
      compiler.library_.path_of("nvrtcVersion")
          .replace_filename(
              fmt::format("libnvrtc-builtins.so.{}", fmt::join(compiler.version_numbers(), ".")));
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  return compiler;
}

RuntimeCompiler RuntimeCompiler::hiprtc(const std::filesystem::path& runtime) {
  std::vector<std::string> names{"libhiprtc.so.7", "libhiprtc.so.6"};
  const std::string runtime_name = runtime.filename();
  // The runtime's own version suffix is tried first, as a folder may hold several releases.
  if (const std::size_t ending = runtime_name.find(".so"); ending != std::string::npos) {
    for (const std::string& name :
         {"libhiprtc" + runtime_name.substr(ending), names[0], names[1]}) {
      std::error_code error;
      const std::filesystem::path beside = runtime.parent_path() / name;
      if (!exists(beside, error)) continue;
      names = {beside};
      break;
    }
  }
  return {detail::SharedLibrary{names, detail::rocm_library_folders()},
          {"hiprtc", "Code", "--offload-arch="}};
}

template <class... Args>
int RuntimeCompiler::call(const std::string& function, Args... args) const {
  return library_.require<int(Args...)>(vocabulary_.prefix + function)(args...);
}

std::array<int, 2> RuntimeCompiler::version_numbers() const {
  int major = 0;
  int minor = 0;
  call("Version", &major, &minor);
  return {major, minor};
}

std::string RuntimeCompiler::version() const {
  const auto [major, minor] = version_numbers();
  return fmt::format("{} {}.{}", vocabulary_.prefix, major, minor);
}

/// Empty if the program has no such output.
std::string RuntimeCompiler::fetch(void* program, const std::string& what) const {
  std::size_t size = 0;
  if (call("Get" + what + "Size", program, &size) != 0) return {};
  std::string output(size, '\0');
  return call("Get" + what, program, output.data()) == 0 ? output : std::string{};
}

// By default both compilers round division and square roots correctly, and keep subnormals.
std::vector<std::string> RuntimeCompiler::options(const std::string& architecture) const {
  std::vector<std::string> chosen{vocabulary_.architecture_option + architecture, "-std=c++17"};
  // It leaves out texture functions and the like. Not every NVRTC 12 has the option.
  if (vocabulary_.prefix == "nvrtc" && version_numbers()[0] >= 13) chosen.emplace_back("--minimal");
  return chosen;
}

std::string RuntimeCompiler::compile(const std::string& source,
                                     const std::string& architecture) const {
  void* program = nullptr;
  const char* const* no_headers = nullptr;
  if (const int status = call("CreateProgram", &program, source.c_str(), "headrace.cu", 0,
                              no_headers, no_headers)) {
    detail::fail(Error::Kind::driver, "{} cannot create a program: error {}", version(), status);
  }
  const auto destroy = [this](void* created) { call("DestroyProgram", &created); };
  const std::unique_ptr<void, decltype(destroy)> owner{program, destroy};

  const std::vector<std::string> chosen = options(architecture);
  std::vector<const char*> words(chosen.size());
  std::ranges::transform(chosen, words.begin(), &std::string::c_str);
  const int status = call("CompileProgram", program, static_cast<int>(words.size()), words.data());
  const std::string form = architecture.starts_with("compute_") ? "PTX" : vocabulary_.code;
  std::string code = status == 0 ? fetch(program, form) : "";
  if (code.empty()) {
    detail::fail(Error::Kind::driver, "{} cannot compile for {}: {}", version(), architecture,
                 fetch(program, "ProgramLog").c_str());
  }
  return code;
}

}  // namespace headrace::driver
