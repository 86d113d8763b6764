// Every program that the library can ask for must pass the vendors' real compilers.

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

void ask_for_every_program(Queue& queue) {
  Timer timer{queue};
  for (const Traffic traffic : {Traffic::read, Traffic::fill, Traffic::copy}) {
    timer.roof(traffic, 1 << 20)();
  }
  for (const Type type : queue.device().info().types) {
    for (const Index byte_offset : {Index{0}, size_of(real_type(type))}) {
      const auto vector = [&](Index size) {
        return View{queue.allocate(type, {size + 1}).memory(), type, byte_offset, {size}, {1}};
      };
      for (Index n = 1; n <= 32768; n *= 2) {
        matvec(queue, 1, hermitian(packed(vector(n * n), n, lower)), vector(n), 0, vector(n));
      }
    }
  }
}

class Compiles : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Compiles,
                         ::testing::Values("sm_75", "sm_90", "gfx90a", "gfx942", "gfx1101"),
                         [](const auto& parameter) { return parameter.param; });

TEST_P(Compiles, EveryProgram) {
  const bool is_cuda = GetParam().starts_with("sm_");
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = is_cuda ? driver::RuntimeCompiler::nvrtc(13) : driver::RuntimeCompiler::hiprtc();
  } catch (const Error& error) {
    LEAVE_WITHOUT(is_cuda ? "nvrtc" : "hiprtc", error.what());
  }
  const auto compile = [&](const std::string& source) {
    std::string binary = compiler->compile(source, GetParam());
    EXPECT_THAT(binary, ::testing::StartsWith("\177ELF"));
    return binary;
  };
  const driver::Dialect dialect =
      is_cuda ? driver::cuda_dialect
              : driver::hip_dialect(GetParam().starts_with("gfx9") ? 64 : 32);
  DriverLog log;
  const auto device = compile_only_device(dialect, compile, gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
  ask_for_every_program(queue);
  EXPECT_GE(log.compiles, 7);
  EXPECT_THAT([&] { compile("int broken = ;"); }, is_refused("broken", Error::Kind::driver));
}

}  // namespace
}  // namespace headrace::testing
