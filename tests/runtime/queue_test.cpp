#include <cstdint>
#include <cstdlib>

#include "core/environment.hpp"
#include "problems/backend.hpp"
#include "support/devices.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;

TEST(Devices, AreOpenedByName) {
  for (const Device device : Device::all()) EXPECT_EQ(Device::open(device.info().id), device);
  EXPECT_REFUSED([] { Device::open("tpu:0"); }, "device 'tpu:0' is not known");
  EXPECT_REFUSED([] { Device::open("cpu:7"); }, "has cpu", Error::Kind::unavailable);
  EXPECT_REFUSED([] { Device::open("hip:99"); }, "'hip:99'", Error::Kind::unavailable);
}

TEST(Devices, EnvironmentChoosesTheDefault) {
  for (const Device device : Device::all()) {
    setenv("HEADRACE_DEVICE", device.info().id.c_str(), 1);
    EXPECT_EQ(Device::preferred(), device);
  }
  setenv("HEADRACE_DEVICE", "gpu", 1);
  EXPECT_REFUSED(Device::preferred, "HEADRACE_DEVICE: device 'gpu'");
  unsetenv("HEADRACE_DEVICE");
  const bool has_gpu = std::ranges::any_of(Device::all(), [](Device d) { return d.info().is_gpu; });
  EXPECT_TRUE(has_gpu ? Device::preferred().info().is_gpu : Device::preferred().info().id == "cpu");
}

class Queues : public OnDevice {};
ON_EVERY_DEVICE(Queues);

TEST_P(Queues, CopyToAndFromSlices) {
  const auto array = Array<float>::from(queue(), {1, 2, 3, 4});
  const std::vector<float> middle{8, 9};
  queue().upload(std::as_bytes(std::span{middle}), array.slice(1, 2));
  EXPECT_THAT(array.download(queue()), ElementsAre(1, 8, 9, 4));
  EXPECT_THAT(Array<float>::from(queue(), {}).download(queue()), ElementsAre());
  EXPECT_REFUSED([&] { queue().upload(std::as_bytes(std::span{middle}), array); },
                 "upload: target has 16 bytes, but the host memory has 8");
  EXPECT_REFUSED([&] { queue().upload(std::as_bytes(std::span{middle}), array.slice(0, 2, 2)); },
                 "must be contiguous");
}

TEST_P(Queues, SmallWorkIsDoneForAnotherQueueAfterAWait) {
  Queue other{queue().device()};
  const Array<int> x{queue(), {4096}};
  for (int turn = 0; turn < 20; ++turn) {
    full(queue(), x, turn);
    queue().wait();
    ASSERT_THAT(x.download(other), ::testing::Each(turn));
  }
}

TEST_P(Queues, SmallWorkFollowsThatOfTheQueueItWaitsFor) {
  Queue other{queue().device()};
  const Array<int> x{queue(), {4096}};
  for (int turn = 0; turn < 10; ++turn) {
    for (int value = turn + 5; value >= turn; --value) full(queue(), x, value);
    other.wait_for(queue());
    ASSERT_THAT(x.download(other), ::testing::Each(turn));
  }
}

TEST_P(Queues, EachCallSeesAllOfTheOneBefore) {
  const Index n = info().is_gpu ? 3000 : 100;
  const auto last_of_chain = [&](Queue& q) {
    const Array<std::uint32_t> x{q, {n, n}}, sums{q, {n}};
    const Array<float> a{q, {n, n}}, v{q, {n}}, y{q, {n}};
    Generator{0}.raw(q, x);
    Generator{0}.integers(q, a, {0, 4});
    const Reduce fold{"sums = fold(x, 0, a, b, a + b)"};
    const Map narrow{"v = sums % 5"}, stir{"x = 3 * x + sums + u32(y)"};
    for (int turn = 0; turn < 20; ++turn) {
      fold(q, {{"x", x}, {"sums", sums}}, {turn % 2});
      narrow(q, {{"sums", sums}, {"v", v}});
      matvec(q, 1, full(turn % 3 == 0 ? View{a} : a.transposed()), v, 0, y);
      stir(q, {{"x", x}, {"sums", sums}, {"y", y}});
    }
    return sums.download(q);
  };
  Queue host{Device::open("cpu")};
  EXPECT_EQ(last_of_chain(queue()), last_of_chain(host));
}

// The least that takes a GPU's sanitizer through every family.
TEST_P(Queues, EveryKernelAgreesWithTheCpu) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "its device runs this";
  Queue host{Device::open("cpu")};
  for (const std::string_view kernel : sample_kernels()) {
    for (const int variant : sampled(std::vector{0, 1, 2, 3}, 4)) {
      const auto result = [&](Queue& q) {
        return result_of(q, sample_call(q, kernel, Type::f32, 1100 + variant, variant));
      };
      EXPECT_TRUE(result(queue()) == result(host)) << kernel << ", variant " << variant;
    }
  }
}

TEST_P(Queues, RefuseMoreMemoryThanThereIs) {
  EXPECT_REFUSED([&] { queue().allocate(Type::f32, {Index{1} << 50}); },
                 "needs 4503599627370496 bytes", Error::Kind::out_of_memory);
}

TEST_P(Queues, RoofKernelsTouchEveryBlock) {
  for (const Index blocks : {1, 1027, 70001}) {
    const Array<float> source{queue(), {4 * blocks}};
    const Array<float> target{queue(), {4 * blocks}};
    const auto pass = [&](Traffic traffic, const View& from, const View& to) {
      queue().impl().run(
          detail::RoofPass{traffic, blocks, from.memory().handle, to.memory().handle});
      std::vector<std::uint32_t> words(to.size());
      queue().download(to, std::as_writable_bytes(std::span{words}));
      return words;
    };
    std::vector<std::uint32_t> filled(4 * blocks);
    for (std::uint32_t w = 0; w < filled.size(); ++w) filled[w] = w * detail::roof_fill_multiplier;
    EXPECT_EQ(pass(Traffic::fill, source, source), filled);
    EXPECT_EQ(pass(Traffic::copy, source, target), filled);

    EXPECT_THAT(pass(Traffic::read, source, Array<float>::from(queue(), {0})), ElementsAre(0));
    for (const Index block : {Index{0}, blocks / 3, blocks * 4 / 5, blocks - 1}) {
      pass(Traffic::fill, source, source);
      const std::vector<std::uint32_t> ones(4, ~0U);
      queue().upload(std::as_bytes(std::span{ones}), source.slice(4 * block, 4));
      EXPECT_THAT(pass(Traffic::read, source, Array<float>::from(queue(), {0})), ElementsAre(1));
    }
  }
}

TEST_P(Queues, RereadingReachesEveryPartOfTheSet) {
  constexpr Index blocks = 19 * detail::reread_unit_bytes / detail::roof_block_bytes;
  for (const Index block : {Index{-1}, Index{0}, blocks / 2, blocks - 1}) {
    std::vector<std::uint32_t> words(4 * blocks);
    if (block >= 0) std::fill_n(&words[4 * block], 4, ~0U);
    const auto set = array(words);
    const auto found = array<std::uint32_t>({0});
    queue().impl().run(detail::RoofPass{Traffic::read, blocks, set.memory().handle,
                                        found.memory().handle, block == 0 ? 3 : 1});
    EXPECT_THAT(found.download(queue()), ElementsAre(block >= 0 ? 1 : 0));
  }
  Timer timer{queue()};
  EXPECT_REFUSED([&] { timer.reread(1000, 1); }, "set_bytes = 1000");
  EXPECT_REFUSED([&] { timer.reread(16384, 0); }, "passes = 0");
}

TEST_P(Queues, TimerCallsTheWorkAsOftenAsAsked) {
  Timer timer{queue(), {.samples = 3, .warmups = 2, .warm = true}};
  int calls = 0;
  timer.seconds([&] { ++calls; });
  EXPECT_EQ(calls, 5);
  EXPECT_GT(timer.seconds(timer.roof(Traffic::copy, 1 << 20)), 0);
  EXPECT_REFUSED([&] { return Timer(queue(), {.samples = 0}); }, "samples = 0");
}

}  // namespace
}  // namespace headrace::testing
