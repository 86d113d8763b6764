// Python's tests compare with NumPy. These put each kernel before the sanitizers and the vendors'
// compilers.

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

class Sorts : public OnDevice {
 protected:
  /// A third are one value, so splitters have ties, and the rest crowd some bins.
  static std::vector<float> values(Index count) {
    std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the cases are fixed
    std::vector<float> made(count);
    for (float& value : made) {
      const auto cluster = static_cast<float>(random() % 40) - 20;
      value = random() % 3 == 0 ? 7 : cluster + static_cast<float>(random() % 64) / 65536;
    }
    return made;
  }

  Tensor tensor(const std::vector<float>& given) { return asarray(given, queue().device()); }
};
ON_EVERY_DEVICE(Sorts);

TEST_P(Sorts, SmallOnesAgreeWithTheStandardLibrary) {
  for (const Index length : {37, 4500}) {
    const std::vector<float> x = values(length);
    std::vector<Index> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index k) { return x[k]; });
    EXPECT_EQ(argsort(tensor(x)).to_vector<Index>(), order);
    order.resize(3);
    EXPECT_EQ(top_k(tensor(x), 3, {.largest = false}).indices.to_vector<Index>(), order);
  }
}

TEST_P(Sorts, SmallKeysAreCounted) {
  std::vector<std::int8_t> x(5000);
  std::iota(x.begin(), x.end(), 0);
  const Tensor sorted = sort(asarray(x, queue().device()));
  std::vector<Index> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index k) { return x[k]; });
  EXPECT_EQ(argsort(asarray(x, queue().device())).to_vector<Index>(), order);
  std::ranges::sort(x);
  EXPECT_EQ(sorted.to_vector<std::int8_t>(), x);
}

TEST_P(Sorts, SmallSearchesAgreeWithTheStandardLibrary) {
  std::vector<float> table = values(9000);
  std::ranges::sort(table);
  // Enough searches get a tree.
  for (const Index count : {Index{10}, 4096 * std::min<Index>(info().compute_units, 4)}) {
    const std::vector<float> x = values(count);
    std::vector<Index> places(count);
    std::ranges::transform(x, places.begin(), [&](float value) {
      return std::ranges::upper_bound(table, value) - table.begin();
    });
    EXPECT_EQ(searchsorted(tensor(table), tensor(x), Side::right).to_vector<Index>(), places);
  }
}

TEST(Sorting, PartitionsALongLine) {
  std::vector<int> x(30011);
  for (int k = 0; k < std::ssize(x); ++k) x[k] = k * 7919 % 30011;
  const auto parted = partition(asarray(x, Device::open("cpu")), {9000}).to_vector<int>();
  EXPECT_EQ(parted[9000], 9000);
  EXPECT_EQ(*std::max_element(parted.begin(), parted.begin() + 9000), 8999);
  EXPECT_EQ(std::accumulate(parted.begin(), parted.end(), 0), 30011 * 15005);
}

TEST(Sorting, GivesOrderStatisticsAndSets) {
  const Tensor x = asarray<int>({5, 1, 4, 1}, Device::open("cpu"));
  EXPECT_EQ(sort(x, {.descending = true}).to_vector<int>(), (std::vector{5, 4, 1, 1}));
  EXPECT_EQ(median(x).item<double>(), 2.5);
  EXPECT_EQ(quantile(x, 0.75).item<double>(), 4.25);
  EXPECT_EQ(quantile(x, std::array{0.0, 0.75}, {.method = QuantileMethod::higher_element})
                .to_vector<int>(),
            (std::vector{1, 5}));
  const Unique found = unique(x, {.counts = true});
  EXPECT_EQ(found.values.to_vector<int>(), (std::vector{1, 4, 5}));
  EXPECT_EQ(found.counts.value_or(x).to_vector<int>(), (std::vector{2, 1, 1}));
  EXPECT_EQ(isin(x, 1).to_vector<int>(), (std::vector{0, 1, 0, 1}));
}

/// With `-x` as the keys if they are `computed`.
void compile_sorts(const driver::RuntimeCompiler& compiler, const driver::Dialect& dialect,
                   const std::string& target, Type type, Index length, bool computed) {
  // The runtime keeps a device's state until the process ends.
  static auto& kept = *new std::deque<std::pair<DriverLog, std::unique_ptr<gpu::GpuDevice>>>;
  auto& [log, device] = kept.emplace_back();
  const auto compile = [=](const std::string& source) { return compiler.compile(source, target); };
  device = compile_only_device(dialect, compile, gpu::DiskCache{{}}, log);
  const runtime::Scope scope{Queue{Device{*device}}};
  const Tensor x = empty({length}, {type});
  const auto keys = [&] { return computed ? -x : x; };
  type == Type::i8 ? sort(keys()) : argsort(keys());
  if (type == Type::i8) argsort(keys());
  searchsorted(x.slice(0, 100), keys());
  EXPECT_GE(log.compiles, 2);
  EXPECT_EQ(log.waits, 0);
}

TEST(Nvrtc, CompilesSortsAndSearches) {
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = driver::RuntimeCompiler::nvrtc(13);
  } catch (const Error& error) {
    LEAVE_WITHOUT("nvrtc", error.what());
  }
  compile_sorts(*compiler, driver::cuda_dialect, "sm_90", Type::f64, Index{1} << 31, true);
  compile_sorts(*compiler, driver::cuda_dialect, "sm_75", Type::i8, 100000, false);
}

TEST(Hiprtc, CompilesSortsAndSearches) {
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = driver::RuntimeCompiler::hiprtc();
  } catch (const Error& error) {
    LEAVE_WITHOUT("hiprtc", error.what());
  }
  compile_sorts(*compiler, driver::hip_dialect(64), "gfx942", Type::f32, 100000, false);
  compile_sorts(*compiler, driver::hip_dialect(32), "gfx1101", Type::i8, 100000, true);
}

}  // namespace
}  // namespace headrace::testing
