// The kernels of gradients must pass the vendors' real compilers.

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

void compile_window_gradients(const driver::RuntimeCompiler& compiler,
                              const driver::Dialect& dialect, const std::string& target) {
  DriverLog log;
  const auto gpu = compile_only_device(
      dialect, [&](const std::string& source) { return compiler.compile(source, target); },
      gpu::DiskCache{{}}, log);
  Queue queue{Device{*gpu}};
  const auto images = [&](const Extents& shape) { return queue.allocate(Type::bf16, shape); };
  const View x = images({2, 128, 3, 3});
  const View weights = images({128, 1, 2, 2});
  convolve_gradients(queue, images({2, 128, 2, 2}), x, weights, images(x.shape()),
                     images(weights.shape()), {.groups = 128});
  max_pool_gradient(queue, images({2, 64, 1, 3}), x, images(x.shape()), {.axes = nhwc});
  // Staged tiles, the sum of their partial sums, and plain tiles.
  EXPECT_EQ(log.compiles, 3);
  // The sums of the largest filter must fit in local memory.
  convolve_weight_gradient(queue, images({1, 2, 2, 2}), images({1, 2, 2, 2}), images({2, 7, 7, 1}),
                           {.padding = 3, .groups = 2, .axes = nhwc});
}

TEST(Nvrtc, CompilesWindowGradients) {
  try {
    compile_window_gradients(driver::RuntimeCompiler::nvrtc(13), driver::cuda_dialect, "sm_90");
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("nvrtc", error.what());
  }
}

TEST(Hiprtc, CompilesWindowGradients) {
  try {
    compile_window_gradients(driver::RuntimeCompiler::hiprtc(), driver::hip_dialect(64), "gfx942");
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("hiprtc", error.what());
  }
}

}  // namespace
}  // namespace headrace::testing
