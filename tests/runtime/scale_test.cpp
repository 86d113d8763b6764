#include <malloc.h>

#include <random>

#include "core/shared_library.hpp"
#include "gpu/driver/dialects.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

/// Products, updates, expressions and fills in turn, each of a new random size and offset.
class MixedCalls {
 public:
  explicit MixedCalls(const Queue& queue) : queue_{queue} {}

  void make(Index count) {
    for (; count > 0; --count) {
      const Index n = 1 + static_cast<Index>(random_() % (count % 64 == 0 ? longest : 24));
      const View x = vectors_.slice(static_cast<Index>(random_() % 4), n);
      const View y = vectors_.slice(2 * longest, n);
      switch (random_() % 8) {
        case 0: matvec(queue_, 0.5, symmetric(packed(elements_, n, lower)), x, 0, y); break;
        case 1: rank_update(queue_, 0, x, symmetric(packed(elements_, n, upper))); break;
        case 2: map_(queue_, {{"x", x}, {"y", y}, {"a", static_cast<double>(count)}}); break;
        case 3: dot(queue_, x, x, y.slice(0, 1)); break;
        case 4: scan_(queue_, {{"x", x}, {"y", y}}, 0); break;
        case 5: generator_.uniform(queue_, x); break;
        case 6: solve(queue_, triangular(packed(elements_, n, lower), unit), y); break;
        default: full(queue_, y, n);
      }
    }
    queue_.wait();
  }

 private:
  static constexpr Index longest = 400;

  Queue queue_;
  View elements_ = zeros(queue_, Type::f32, {longest * longest});
  View vectors_ = zeros(queue_, Type::f32, {3 * longest});
  Map map_{"y = a * x + 1"};
  Scan scan_{"y = sum(x)"};
  Generator generator_{0};
  std::mt19937 random_;
};

double host_bytes_in_use() {
  return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
}

std::unique_ptr<gpu::GpuDevice> idle_gpu(DriverLog& log) {
  return compile_only_device(
      driver::cuda_dialect, [](const std::string&) { return ""; }, gpu::DiskCache{""}, log);
}

TEST(Scale, MixedCallsOnAGpuStopCompilingAndAllocating) {
  DriverLog log;
  const auto gpu = idle_gpu(log);
  MixedCalls calls{Queue{Device{*gpu}}};
  calls.make(100'000);
  log = {};
  calls.make(100'000);
  EXPECT_EQ(log.compiles + log.allocations, 0);
  EXPECT_GE(log.launches, 80'000);
}

TEST(Scale, ScratchOnAGpuGrowsNoFasterThanTheData) {
  DriverLog log;
  const auto gpu = idle_gpu(log);
  for (const std::string_view kernel : sample_kernels()) {
    for (int variant = 0; variant < 3; ++variant) {
      const auto scratch = [&](Index side) {
        const Queue queue{Device{*gpu}};
        sample_call(queue, kernel, Type::f32, side, variant).run();
        return queue.scratch_bytes();
      };
      // The sides have ten times the area. Tiles round up, and a new schedule may need a little.
      EXPECT_LE(scratch(36428), 10 * scratch(11520) + (10 << 20)) << kernel << variant;
    }
  }
}

class AtScale : public OnDevice {
 protected:
  static constexpr Index past_32_bits = (Index{1} << 32) + 1'000'003;

  bool has_room(Index gigabytes) {
    return info().is_gpu && info().max_allocation_bytes >= gigabytes << 30;
  }

  template <class T>
  std::vector<T> part(const View& vector, Index first, Index count) {
    return Array<T>{vector.slice(first, count)}.download(queue());
  }

  /// The start, either side of 2^31 and of 2^32, and the end.
  static std::array<Index, 4> runs_of_64() {
    return {0, (Index{1} << 31) - 32, (Index{1} << 32) - 32, past_32_bits - 64};
  }

  /// Of the programs so far, and the device's free bytes if its driver tells.
  std::pair<std::size_t, std::size_t> device_state() {
    auto* const gpu = dynamic_cast<gpu::GpuDevice*>(&queue().device().impl());
    std::size_t free = 0;
    std::size_t total = 0;
    if (info().backend == Backend::cuda) {
      const auto ask =
          detail::SharedLibrary{{"libcuda.so.1"}}.require<int(std::size_t*, std::size_t*)>(
              "cuMemGetInfo_v2");
      Timer{queue(), {1, 0, true}}.seconds(
          [&] { EXPECT_EQ(ask(&free, &total), 0); });  // in its context
    }
    return {gpu ? gpu->modules()->slots.size() : 0, free};
  }
};
ON_EVERY_DEVICE(AtScale);

TEST_P(AtScale, AMillionMixedCallsLeaveMemoryLevel) {
  if (info().backend == Backend::opencl && !info().is_gpu)
    LEAVE_WITHOUT("gpu", "too slow when emulated");
  MixedCalls calls{queue()};
  calls.make(100'000);
  const auto state = device_state();
  const Index scratch = queue().scratch_bytes();
  const double before = host_bytes_in_use();
  if (before == 0) LEAVE_WITHOUT("no-sanitizer", "a sanitizer has replaced malloc");
  calls.make(1'000'000);
  EXPECT_NEAR(host_bytes_in_use(), before, 500'000) << "half a byte for each call";
  EXPECT_EQ(device_state(), state);
  EXPECT_EQ(queue().scratch_bytes(), scratch);
}

TEST_P(AtScale, HpmvOfOrder100000) {
  if (!has_room(48)) LEAVE_WITHOUT("gpu", "it needs a GPU with 48 GiB");
  using Complex = std::complex<float>;
  constexpr Index n = 100'000;
  const Array<Complex> ap{queue(), {n * (n + 1) / 2}}, x{queue(), {n}}, y{queue(), {n}};
  Map{"a = complex(f32(index() % 7 - 3), f32(index() % 5 - 2))"}(queue(), {{"a", ap}});
  Generator{0}.integers(queue(), x, {-2, 3});
  const std::vector<Complex> vector = x.download(queue());
  for (const Triangle triangle : {upper, lower}) {
    const auto stored = [&](Index i, Index j) {
      const Index place = i + (triangle == upper ? j * (j + 1) / 2 : j * (2 * n - j - 1) / 2);
      return Complex{static_cast<float>(place % 7 - 3),
                     i == j ? 0 : static_cast<float>(place % 5 - 2)};
    };
    matvec(queue(), 1, hermitian(packed(ap, n, triangle)), x, 0, y);
    const std::vector<Complex> result = y.download(queue());
    for (Index i = n - 1; i >= 0; i -= 369) {
      Complex sum;
      for (Index j = 0; j < n; ++j)
        sum +=
            ((i <= j) == (triangle == upper) ? stored(i, j) : std::conj(stored(j, i))) * vector[j];
      ASSERT_EQ(result[i], sum) << "row " << i;
    }
  }
}

TEST_P(AtScale, FillsPast32Bits) {
  if (!has_room(8)) LEAVE_WITHOUT("gpu", "it needs a GPU with 8 GiB");
  Queue host{Device::open("cpu")};
  const Array<std::uint8_t> x{queue(), {past_32_bits}}, expected{host, {64}};
  full(queue(), x, 7);
  for (const Index first : runs_of_64())
    EXPECT_THAT(part<std::uint8_t>(x, first, 64), ::testing::Each(7));
  Generator{3}.raw(queue(), x);
  for (const Index first : runs_of_64()) {
    Generator{3, {.position = first}}.raw(host, expected);
    EXPECT_EQ(part<std::uint8_t>(x, first, 64), expected.download(host));
  }
}

TEST_P(AtScale, ExpressionsPast32Bits) {
  if (!has_room(18)) LEAVE_WITHOUT("gpu", "it needs a GPU with 18 GiB");
  const Array<std::uint8_t> x{queue(), {past_32_bits}};
  const Array<std::uint32_t> running{queue(), {past_32_bits}};
  const Array<Index> folds{queue(), {2}};
  const auto sum_before = [](Index end) {
    return end / 251 * (250 * 251 / 2) + end % 251 * (end % 251 - 1) / 2;
  };
  Map{"x = index() % 251"}(queue(), {{"x", x}});
  Scan{"y = fold(u32(x), 0, a, b, a + b)"}(queue(), {{"x", x}, {"y", running}}, 0, exclusive);
  for (const Index first : runs_of_64()) {
    const auto sums = part<std::uint32_t>(running, first, 64);
    for (Index k = 0; k < 64; ++k)
      ASSERT_EQ(sums[k], static_cast<std::uint32_t>(sum_before(first + k)));
  }
  const Index top = past_32_bits - 5;
  full(queue(), x.slice(top, 1), 255);
  Reduce{"s = sum(x); top = argmax(x)"}(
      queue(), {{"x", x}, {"s", folds.slice(0, 1)}, {"top", folds.slice(1, 1)}});
  EXPECT_THAT(folds.download(queue()),
              ::testing::ElementsAre(sum_before(past_32_bits) + 255 - top % 251, top));
}

}  // namespace
}  // namespace headrace::testing
