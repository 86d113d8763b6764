// What a GPU interprets. tests/python/test_interpreter.py compares the results of every operation.

#include "gpu/driver/dialects.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/interpretable.hpp"

namespace headrace::testing {
namespace {

class Interpreting : public ::testing::Test {
 protected:
  DriverLog log;
  std::vector<std::string> compiled;  // "interpreter" or "own"
  std::unique_ptr<gpu::GpuDevice> device = compile_only_device(
      driver::cuda_dialect,
      [this](const std::string& source) {
        compiled.emplace_back(source.find("void interpret(") == std::string::npos ? "own"
                                                                                  : "interpreter");
        return source;
      },
      gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
};

TEST_F(Interpreting, TakesOneLaunchWithNoMemoryOrWait) {
  for (int count = 1; count <= 20; ++count) {
    Interpretable{ir::Op::sqrt, count}.map(queue, 65536);
    Interpretable{ir::Op::sqrt, count}.sum(queue, 1000);
  }
  EXPECT_THAT(compiled, ::testing::ElementsAre("interpreter"));
  EXPECT_EQ(log.launches, 40);
  EXPECT_EQ(log.allocations + log.waits, 0);
}

TEST_F(Interpreting, LeavesOtherWorkToTheCompiler) {
  Interpretable{ir::Op::sqrt}.map(queue, 65537);
  Interpretable{ir::Op::sqrt, 100}.map(queue, 65536);
  Interpretable{ir::Op::sqrt, 1000}.map(queue, 10);
  Interpretable{ir::Op::sqrt, 2}.map(queue, 10, CachePolicy::streaming);
  Interpretable{ir::Op::sqrt}.sum(queue, 65536);
  const View x = queue.allocate(Type::f32, {10});
  Map{"y = x + 1"}(queue, {{"x", x}, {"y", x}});
  EXPECT_EQ(compiled, std::vector<std::string>(6, "own"));
}

TEST_F(Interpreting, EndsForAFrequentMapButNeverForAFold) {
  const Interpretable work{ir::Op::sqrt, 200};
  for (int k = 0; k < 6000; ++k) work.sum(queue, 100);
  for (int k = 0; k < 1000; ++k) work.map(queue, 100);
  EXPECT_THAT(compiled, ::testing::ElementsAre("interpreter"));
  for (int k = 0; k < 5000; ++k) work.map(queue, 100);
  EXPECT_THAT(compiled, ::testing::ElementsAre("interpreter", "own"));
}

}  // namespace
}  // namespace headrace::testing
