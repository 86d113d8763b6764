// Cache policies change no result.

#include <cstdlib>

#include "support/devices.hpp"
#include "support/expression_case.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

using enum CachePolicy;

class CachePolicies : public OnDevice {};
ON_EVERY_DEVICE(CachePolicies);

TEST_P(CachePolicies, ChangeNoResult) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "warps move no memory";
  // An emulated device has no hints. Only level 2 has other code for a policy there.
  const bool is_slow = is_emulated(queue().device());
  int turn = 0;
  for (const std::string_view kernel : sample_kernels()) {
    const bool is_product = kernel.find("product") != std::string_view::npos;
    const bool is_level2 = is_product || kernel.ends_with("update") || kernel == "solve";
    if (is_slow && (!is_level2 || kernel.starts_with("triangle") || kernel.ends_with("-t")))
      continue;
    for (const CachePolicy policy : {streaming, bypass_l1, write_through, keep}) {
      if (is_slow && policy != keep) continue;
      using enum Type;
      const std::vector types = is_product  ? std::vector{c32, f16, f32}
                                : is_level2 ? std::vector{c32, f32}
                                            : std::vector{f32, f16, f32};
      const Type type = types[++turn % types.size()];
      const Index side = 300 + turn / 2 % 2;
      const auto result = [&](SamplePolicies policies) {
        return result_of(queue(), sample_call(queue(), kernel, type, side, turn, policies));
      };
      EXPECT_TRUE(result({policy, policy}) == result({}))
          << kernel << " " << name_of(type) << " " << name_of(policy);
    }
  }
}

TEST_P(CachePolicies, OnlyTheDefaultMustHaveAnEffect) {
  const CacheEffect usual = effect_of(standard, queue().device());
  EXPECT_FALSE(usual.loads.empty() || usual.stores.empty());
  EXPECT_EQ(effect_of(write_through, queue().device()).loads, "");
  EXPECT_EQ(effect_of(streaming, queue().device()).stores.empty(),
            info().backend == Backend::opencl && info().compute_capability[0] == 0 &&
                !info().name.starts_with("gfx"));
}

TEST(CachePolicy, FollowsAViewToItsSlicesAndMatrices) {
  Queue queue{Device::open("cpu")};
  const Array<float> plain{queue, {4, 4}};
  const View kept = with_policy(plain, keep);
  EXPECT_EQ(plain.memory().cache_policy, standard);
  EXPECT_EQ(kept.memory().handle, plain.memory().handle);
  EXPECT_EQ(full(kept.transposed().slice(1, 2)).elements().memory().cache_policy, keep);
  EXPECT_EQ(headrace::streaming(kept).memory().cache_policy, streaming);
}

TEST(CachePolicy, NamesAreReadAsTheyAreWritten) {
  for (const CachePolicy policy : cache_policies)
    EXPECT_EQ(cache_policy_named(name_of(policy)), policy);
  EXPECT_EQ(cache_policy_named("bypass_l1"), bypass_l1);
  for (const std::string_view name : {std::string_view{"keep\0!", 6}, {"kee"}, {"keeps"}, {""}})
    EXPECT_REFUSED([&] { cache_policy_named(name); }, "is not default, streaming");
}

TEST(CachePolicy, ANumberThatIsNoneIsRefused) {
  Queue queue{Device::open("cpu")};
  const auto bad = static_cast<CachePolicy>(5);
  EXPECT_REFUSED([&] { queue.set_cache_policy(bad); }, "policy = 5");
  EXPECT_REFUSED([&] { with_policy(Array<float>(queue, {1}), bad); }, "policy = 5");
  EXPECT_REFUSED([&] { effect_of(bad, queue.device()); }, "policy = 5");
}

TEST(CachePolicy, TheEnvironmentSetsThatOfNewQueues) {
  const Device cpu = Device::open("cpu");
  setenv("HEADRACE_CACHE_POLICY", "write-through", 1);
  EXPECT_EQ(Queue{cpu}.cache_policy(), write_through);
  setenv("HEADRACE_CACHE_POLICY", "fast", 1);
  EXPECT_REFUSED([&] { return Queue{cpu}; }, "HEADRACE_CACHE_POLICY: cache policy \"fast\"");
  unsetenv("HEADRACE_CACHE_POLICY");
  EXPECT_EQ(Queue{cpu}.cache_policy(), standard);
}

template <class T, CachePolicy Policy>
void check_copy() {
  std::array<T, 7> from{};
  std::array<T, 7> to{};
  const auto bytes = std::as_writable_bytes(std::span{from});
  for (std::size_t k = 0; k < bytes.size(); ++k) bytes[k] = static_cast<std::byte>(k + 1);
  const cache::Pointer<const T, Policy> source = from.data();
  const cache::Pointer<T, Policy> target = to.data();
  cache::store<Policy>(&to[1], cache::load<Policy>(&from[1]));
  target[3] = source[3];
  *(target + 5) = target[3];
  cache::finish_stores();
  const std::array<T, 7> expected{T{}, from[1], T{}, from[3], T{}, from[3], T{}};
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span{to}), std::as_bytes(std::span{expected})))
      << sizeof(T) << " bytes, " << name_of(Policy);
}

template <CachePolicy Policy>
void check_header() {
  struct alignas(32) Wide {
    std::array<double, 4> parts;
  };
  check_copy<char, Policy>();
  check_copy<short, Policy>();
  check_copy<std::array<char, 3>, Policy>();
  check_copy<std::array<float, 3>, Policy>();
  check_copy<std::complex<double>, Policy>();
  check_copy<Wide, Policy>();

  std::array<float, 3> values{1, 2, 3};
  cache::Pointer<float, Policy> p = values.data();
  p[0] += 4;
  ++p;
  p[0] *= p[1];
  p[1] /= 2;
  *(p - 1) -= 1;
  EXPECT_THAT(values, ::testing::ElementsAre(4, 6, 1.5));

  int whole = 10;
  cache::Pointer<int, Policy> q = &whole;
  const cache::Pointer<const int, Policy> read_only = q;
  *q++ *= 0.5;
  EXPECT_EQ(*read_only, 5);
  EXPECT_TRUE(q && q.get() == &whole + 1);
}

TEST(CacheHeader, MovesScalarsVectorsAndStructsOnTheHost) {
  check_header<standard>();
  check_header<streaming>();
  check_header<bypass_l1>();
  check_header<write_through>();
  check_header<keep>();
}

}  // namespace
}  // namespace headrace::testing
