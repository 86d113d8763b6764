// Each cache policy becomes the right instruction, in the vendors' real compilers.

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/sample_calls.hpp"
#include "support/temporary_folder.hpp"

namespace headrace::testing {
namespace {

using enum CachePolicy;
using Words = std::set<std::string>;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

/// Of the last program that `work` asks for.
std::string source_of(const driver::Dialect& dialect, const std::function<void(Queue&)>& work) {
  std::string last;
  DriverLog log;
  const auto device = compile_only_device(
      dialect, [&](const std::string& source) { return last = source; }, gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
  work(queue);
  return last;
}

/// A map that loads and stores 1, 2, 4, 8 and 16 bytes.
std::string map_source(const driver::Dialect& dialect, CachePolicy policy) {
  return source_of(dialect, [&](Queue& queue) {
    queue.set_cache_policy(policy);
    std::vector<Argument> arguments;
    const std::string_view names = "abcdeABCDE";
    using enum Type;
    for (std::size_t k = 0; k < names.size(); ++k) {
      const Type type = std::array{u8, u16, u32, u64, c64}[k % 5];
      arguments.emplace_back(names.substr(k, 1), queue.allocate(type, {1000}));
    }
    Map{"A = a; B = b; C = c; D = d; E = e"}(queue, arguments);
  });
}

/// The first word of each line that starts with `prefix`.
Words ptx_instructions(const std::string& ptx, std::string_view prefix) {
  Words found;
  std::istringstream words{ptx};
  for (std::string word; words >> word;) {
    if (word.starts_with(prefix)) found.insert(word);
  }
  return found;
}

Words each_width(const std::string& operation) {
  Words all;
  for (const char* width : {".u8", ".u16", ".b32", ".v2.b32", ".v4.b32"})
    all.insert(operation + width);
  return all;
}

void check_ptx(const std::string& ptx, CachePolicy policy) {
  const std::map<CachePolicy, std::string> hints{
      {streaming, ".cs"}, {bypass_l1, ".cg"}, {write_through, ".wt"}, {keep, ".L1::evict_last"}};
  EXPECT_EQ(ptx_instructions(ptx, "st.global"), each_width("st.global" + hints.at(policy)));
  if (policy == write_through) {
    EXPECT_THAT(ptx_instructions(ptx, "ld.global"), Contains("ld.global.u8"));
  } else {
    EXPECT_EQ(ptx_instructions(ptx, "ld.global"), each_width("ld.global" + hints.at(policy)));
  }
}

/// The cache bits on each instruction that starts with `prefix`.
Words amd_cache_bits(const std::string& assembly, std::string_view prefix) {
  const Words bits{"glc", "slc", "dlc", "sc0", "sc1", "nt"};
  Words found;
  std::istringstream lines{assembly};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line};
    std::string word;
    if (!(words >> word) || !word.starts_with(prefix)) continue;
    std::string own;
    while (words >> word) {
      if (bits.contains(word)) own += (own.empty() ? "" : " ") + word;
    }
    found.insert(own);
  }
  return found;
}

struct AmdCase {
  std::string target;
  CachePolicy policy;
  std::string loads;
  std::string stores;
};

const std::vector<AmdCase> amd_cases{{"gfx90a", streaming, "glc slc", "glc slc"},
                                     {"gfx90a", bypass_l1, "glc", ""},
                                     {"gfx90a", write_through, "", ""},
                                     {"gfx942", streaming, "nt", "nt"},
                                     {"gfx942", bypass_l1, "sc1", ""},
                                     {"gfx942", write_through, "", "sc0 sc1"},
                                     {"gfx942", keep, "", ""},
                                     {"gfx1101", bypass_l1, "glc", ""},
                                     {"gfx1101", streaming, "slc dlc", "glc slc dlc"}};

void check_assembly(const std::string& assembly, const AmdCase& c) {
  SCOPED_TRACE(fmt::format("{} {}", c.target, name_of(c.policy)));
  EXPECT_EQ(amd_cache_bits(assembly, "global_load"), Words{c.loads});
  EXPECT_EQ(amd_cache_bits(assembly, "global_store"), Words{c.stores});
  DeviceInfo info;
  info.architecture = c.target;
  EXPECT_EQ(gpu::effect_of(c.policy, gpu::CacheHints::amd, info).stores.empty(), c.stores.empty());
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

/// What a program prints, given a file with these contents.
std::string output_of(const std::string& command, const std::string& contents) {
  const TemporaryFolder folder;
  std::ofstream{folder.path / "in", std::ios::binary} << contents;
  const std::string line = fmt::format("cd '{}' && {} in >out 2>&1", folder.path.string(), command);
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  std::string output = contents_of(folder.path / "out");
  EXPECT_EQ(status, 0) << output;
  return output;
}

bool has_llvm() {
  return std::filesystem::exists("/usr/bin/llvm-objdump-19") &&
         std::filesystem::exists("/usr/bin/clang-19");
}

/// A user's kernel after headrace/cache.hpp, with streaming as the compile option.
std::string source_with_header() {
  const auto tests = std::filesystem::path{__FILE__}.parent_path();
  return "#define HEADRACE_CACHE_POLICY streaming\n" +
         contents_of(tests / "../../include/headrace/cache.hpp") + R"(
      using headrace::cache::Pointer;
      extern "C" __global__ void copy(Pointer<const float4> x, Pointer<float4> y) {
        y[threadIdx.x] = x[threadIdx.x];
      })";
}

class NvrtcHints : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      compiler_ = std::make_unique<driver::RuntimeCompiler>(driver::RuntimeCompiler::nvrtc(13));
    } catch (const Error& error) {
      LEAVE_WITHOUT("nvrtc", error.what());
    }
  }

  std::string ptx_of(std::string_view kernel, SamplePolicies policies, CachePolicy of_queue) {
    const std::string source = source_of(driver::cuda_dialect, [&](Queue& queue) {
      queue.set_cache_policy(of_queue);
      sample_call(queue, kernel, Type::f32, 300, 0, policies).run();
    });
    return compiler_->compile(source, "compute_90");
  }

  std::unique_ptr<driver::RuntimeCompiler> compiler_;
};

TEST_F(NvrtcHints, EachCachePolicyIsOnEveryAccess) {
  for (const CachePolicy policy : {streaming, bypass_l1, write_through, keep}) {
    const std::string source = map_source(driver::cuda_dialect, policy);
    check_ptx(compiler_->compile(source, "compute_90"), policy);
    EXPECT_THAT(compiler_->compile(source, "sm_75"), ::testing::StartsWith("\177ELF"));
  }
}

TEST_F(NvrtcHints, EveryKernelGivesEachOperandItsOwnCachePolicy) {
  for (const std::string_view kernel : sample_kernels()) {
    SCOPED_TRACE(kernel);
    // The queue's policy must yield, but a window's absent bias would take it.
    const bool has_bias = kernel == "pool" || kernel == "convolution";
    const std::string ptx =
        ptx_of(kernel, {bypass_l1, write_through}, has_bias ? standard : streaming);
    // A dense convolution reads each input many times, and takes only its result's policy.
    const bool hints_input =
        kernel != "computed-fill" && kernel != "random-matrix" && kernel != "convolution";
    EXPECT_EQ(ptx_instructions(ptx, "ld.global.cg").empty(), !hints_input);
    EXPECT_THAT(ptx, HasSubstr("st.global.wt"));
    EXPECT_THAT(ptx, Not(HasSubstr("st.global.cg")));
    EXPECT_THAT(ptx, Not(HasSubstr("global.cs")));
  }
}

TEST_F(NvrtcHints, TakesTheCacheHeader) {
  EXPECT_EQ(ptx_instructions(compiler_->compile(source_with_header(), "compute_90"), "ld.global"),
            Words{"ld.global.cs.v4.b32"});
}

TEST_F(NvrtcHints, ByDefaultOnlyTheMatrixOfAProductIsStreamed) {
  EXPECT_THAT(ptx_of("mirrored-product", {}, standard), HasSubstr("ld.global.cs"));
  EXPECT_THAT(ptx_of("mirrored-product", {}, keep), Not(HasSubstr("global.cs")));
  EXPECT_THAT(ptx_of("map", {}, standard), Not(HasSubstr("global.c")));
}

TEST(Hiprtc, EachCachePolicyIsOnEveryAccess) {
  if (!has_llvm()) LEAVE_WITHOUT("llvm", "LLVM 19 is not installed");
  std::unique_ptr<driver::RuntimeCompiler> compiler;
  try {
    compiler = std::make_unique<driver::RuntimeCompiler>(driver::RuntimeCompiler::hiprtc());
  } catch (const Error& error) {
    LEAVE_WITHOUT("hiprtc", error.what());
  }
  for (const AmdCase& c : amd_cases) {
    const auto dialect = driver::hip_dialect(c.target.starts_with("gfx9") ? 64 : 32);
    const std::string code = compiler->compile(map_source(dialect, c.policy), c.target);
    check_assembly(output_of("llvm-objdump-19 -d", code), c);
  }
  const std::string own_kernel = compiler->compile(source_with_header(), "gfx942");
  check_assembly(output_of("llvm-objdump-19 -d", own_kernel), {"gfx942", streaming, "nt", "nt"});
}

// Neither vendor's OpenCL compiler runs without its GPU. Both are built on Clang.
TEST(Clang, EachCachePolicyIsOnEveryAccessInOpenCl) {
  if (!has_llvm()) LEAVE_WITHOUT("llvm", "LLVM 19 is not installed");
  const std::string clang = "clang-19 -x cl -cl-std=CL1.2 -O2 -S -o - -w -nogpulib --target=";
  for (const AmdCase& c : amd_cases) {
    const std::string source = map_source(driver::amd_opencl_dialect(64), c.policy);
    check_assembly(output_of(clang + "amdgcn-amd-amdhsa -mcpu=" + c.target, source), c);
  }
  for (const CachePolicy policy : {streaming, bypass_l1, write_through, keep}) {
    const std::string source = map_source(driver::nvidia_opencl_dialect(9), policy);
    check_ptx(output_of(clang + "nvptx64-nvidia-nvcl -Dasm=__asm__", source), policy);
  }
}

}  // namespace
}  // namespace headrace::testing
