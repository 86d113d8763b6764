// What a GPU interprets. tests/python/test_interpreter.py compares the results of every operation.

#include "array/on_cpu.hpp"
#include "gpu/driver/dialects.hpp"
#include "support/compile_only_device.hpp"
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

// Its name has it run under Oclgrind and Mesa too.
class Interpreted : public OnDevice {};
ON_EVERY_DEVICE(Interpreted);

TEST_P(Interpreted, SmallTensorsTakeEveryPhase) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "the interpreter has no use for warps";
  const runtime::Scope scope{queue()};
  const Index n = 300;
  const Tensor x = asarray(std::vector<float>(2 * n, 1)).reshape({2, n});
  const Tensor counts = cumulative_sum(x, {.axis = 1});
  const Tensor left = sum(x, {.axis = 1, .keepdims = true}) - counts;
  std::vector<double> expected(2 * n);
  for (Index k = 0; k < 2 * n; ++k) expected[k] = static_cast<double>(n - 1 - k % n);
  EXPECT_HOLDS(left, {2, n}, expected);
  EXPECT_HOLDS(argmax(where(counts > 7, 0, counts), {.axis = 1}), {2}, {6, 6});
  EXPECT_HOLDS(take(counts, asarray(std::vector<Index>{4, -1})), {2}, {5, n});
}

}  // namespace
}  // namespace headrace::testing
