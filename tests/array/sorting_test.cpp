// Python's tests compare with NumPy. These put each kernel before the sanitizers and the vendors'
// compilers.

#include <algorithm>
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

TEST_P(Sorts, AgreeWithTheStandardLibrary) {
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

TEST_P(Sorts, SearchesAgreeWithTheStandardLibrary) {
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

TEST(Sorting, GivesOrderStatisticsAndSets) {
  const Tensor x = asarray<int>({5, 1, 4, 1}, Device::open("cpu"));
  EXPECT_EQ(sort(x, {.descending = true}).to_vector<int>(), (std::vector{5, 4, 1, 1}));
  EXPECT_EQ(median(x).item<double>(), 2.5);
  EXPECT_EQ(quantile(x, 0.75).item<double>(), 4.25);
  EXPECT_EQ(quantile(x, std::array{0.0, 0.75}, {.method = QuantileMethod::higher_element}).to_vector<int>(),
            (std::vector{1, 5}));
  const Unique found = unique(x, {.counts = true});
  EXPECT_EQ(found.values.to_vector<int>(), (std::vector{1, 4, 5}));
  EXPECT_EQ(found.counts->to_vector<int>(), (std::vector{2, 1, 1}));  // NOLINT(bugprone-unchecked-optional-access)
  EXPECT_EQ(isin(x, 1).to_vector<int>(), (std::vector{0, 1, 0, 1}));
}

class SortKernels : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, SortKernels, ::testing::Values("sm_75", "sm_90", "gfx942", "gfx1101"),
                         [](const auto& parameter) { return parameter.param; });

TEST_P(SortKernels, Compile) {
  const bool is_cuda = GetParam().starts_with("sm_");
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = is_cuda ? driver::RuntimeCompiler::nvrtc(13) : driver::RuntimeCompiler::hiprtc();
  } catch (const Error& error) {
    LEAVE_WITHOUT(is_cuda ? "nvrtc" : "hiprtc", error.what());
  }
  // The runtime keeps a device's state until the process ends.
  auto& log = *new DriverLog;
  const Device device{*compile_only_device(
                           is_cuda ? driver::cuda_dialect : driver::hip_dialect(GetParam() == "gfx942" ? 64 : 32),
                           [compiler, target = GetParam()](const std::string& source) {
                             return compiler->compile(source, target);
                           },
                           gpu::DiskCache{{}}, log)
                           .release()};
  // The targets share out the kinds of item and of source.
  const bool is_wide = GetParam() == "sm_90" || GetParam() == "gfx942";
  const Tensor x = empty({GetParam() == "sm_90" ? Index{1} << 31 : 100000}, {is_wide ? Type::f64 : Type::i16, device});
  const Tensor keys = is_cuda ? -x : x;
  is_wide ? argsort(keys) : sort(keys);
  searchsorted(x, keys);
  EXPECT_GE(log.compiles, 4);
  EXPECT_EQ(log.waits, 0);
}

}  // namespace
}  // namespace headrace::testing
