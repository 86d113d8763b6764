// The values of random fills: a format that every device and every release must reproduce.

#include <fmt/core.h>
#include <omp.h>

#include <cfloat>
#include <limits>

#include "support/devices.hpp"
#include "support/instruction_sets.hpp"
#include "support/property.hpp"
#include "support/random_model.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using enum Engine;

class Random : public OnDevice {
 protected:
  bool is_emulated() { return coverage().types.size() < 4; }
  bool is_twin() { return coverage().types.size() == 1; }

  /// The CPU's dense fill is the reference: the model checks that one.
  bool matches_dense_fill(Generator generator, Type type, const Arrangement& placement,
                          const Distribution& distribution) {
    Queue host{Device::open("cpu")};
    Generator twin = generator;
    const Bytes expected = written_by(host, type, {placement.shape}, [&](const View& out) {
      fill(twin, host, out, distribution);
    });
    return expected ==
               written_by(queue(), type, placement,
                          [&](const View& out) { fill(generator, queue(), out, distribution); }) &&
           generator == twin;
  }
};
ON_EVERY_DEVICE(Random);

/// One of each way to draw, in a range that the type holds.
std::vector<Distribution> distributions_for(Type type) {
  if (type == boolean)
    return {Raw{}, Uniform{0, 2}, Integers{1, 2}, Normal{0.5, 1}, Bernoulli{0.3}};
  const int low = is_unsigned_integer(type) || type == u4x2 ? 3 : -3;
  const int bits = is_floating(type) ? 1 : 0;
  return {Raw{},
          Uniform{low + 0.1, low + 6.3},
          Uniform{-1.0 * bits, 2, bits},
          Integers{low, low + 4},
          Integers{low, low + 6, Endpoint::included},
          Normal{1.5, 2.25},
          Normal{0.25, 3, bits},
          Bernoulli{0.3}};
}

std::uint64_t checksum(const Bytes& bytes, std::uint64_t sum = 0xCBF29CE484222325) {
  for (const std::byte byte : bytes) sum = (sum ^ static_cast<std::uint64_t>(byte)) * 0x100000001B3;
  return sum;
}

Bytes sample(Queue& queue, Engine engine, Type type, const Distribution& distribution,
             Index count) {
  Generator generator{20261226, {engine, 7, Index{1} << 40}};
  const View out = queue.allocate(type, {count});
  fill(generator, queue, out, distribution);
  return bytes_of(queue, out);
}

struct Pinned {
  Engine engine;
  Type type;
  Distribution distribution;
  std::uint64_t sum;
};

void expect_pinned(Queue& queue, Index count, const std::vector<Pinned>& rows) {
  for (const Pinned& row : rows) {
    const std::uint64_t sum =
        checksum(sample(queue, row.engine, row.type, row.distribution, count));
    EXPECT_EQ(sum, row.sum) << fmt::format("{} {} gives {:#x}", name_of(row.engine),
                                           name_of(row.type), sum);
  }
}

// From the known-answer file of Random123, by D. E. Shaw Research.
TEST(RandomModel, HasRandom123sKnownAnswers) {
  constexpr std::uint64_t ones = 0xFFFFFFFF;
  constexpr std::uint64_t long_ones = ~std::uint64_t{0};
  const FourWords pi{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344};
  const FourWords more_pi{0xA4093822, 0x299F31D0, 0x082EFA98, 0xEC4E6C89};
  const FourWords full{ones, ones, ones, ones};
  const FourWords long_full{long_ones, long_ones, long_ones, long_ones};
  const std::vector<std::tuple<Engine, FourWords, FourWords, FourWords>> answers{
      {philox4x32_10, {}, {}, {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}},
      {philox4x32_10, full, full, {0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}},
      {philox4x32_10, pi, more_pi, {0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}},
      {philox4x32_7, {}, {}, {0x5F6FB709, 0x0D893F64, 0x4F121F81, 0x4F730A48}},
      {philox4x32_7, full, full, {0x5207DDC2, 0x45165E59, 0x4D8EE751, 0x8C52F662}},
      {philox4x32_7, pi, more_pi, {0x4DFCCABA, 0x190A87F0, 0xC47362BA, 0xB6B5242A}},
      {threefry4x32_20, {}, {}, {0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8}},
      {threefry4x32_20, full, full, {0x2A881696, 0x57012287, 0xF6C7446E, 0xA16A6732}},
      {threefry4x32_20, pi, more_pi, {0x59CD1DBB, 0xB8879579, 0x86B5D00C, 0xAC8B6D84}},
      {philox4x64_10,
       {},
       {},
       {0x16554D9ECA36314C, 0xDB20FE9D672D0FDC, 0xD7E772CEE186176B, 0x7E68B68AEC7BA23B}},
      {philox4x64_10,
       long_full,
       long_full,
       {0x87B092C3013FE90B, 0x438C3C67BE8D0224, 0x9CC7D7C69CD777B6, 0xA09CAEBF594F0BA0}},
      {philox4x64_10,
       {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D0, 0x082EFA98EC4E6C89},
       {0x452821E638D01377, 0xBE5466CF34E90C6C},
       {0xA528F45403E61D95, 0x38C72DBD566E9788, 0xA5A1610E72FD18B5, 0x57BD43B5E52B7FE6}}};
  for (const auto& [engine, counter, key, block] : answers)
    EXPECT_EQ(reference::block_of(engine, counter, key), block) << name_of(engine);
}

TEST(RandomModel, IsWhatEveryInstructionSetGives) {
  for_each_instruction_set([](Queue& queue) {
    for (const Engine engine : all_engines) {
      for (const Type type : queue.device().info().types) {
        for (const Distribution& distribution : distributions_for(type)) {
          // The counter's low word carries within each of these.
          const Generator generator{0x0123456789ABCDEF,
                                    {engine, 0xFEDCBA9876543210, (Index{1} << 40) - 21}};
          ASSERT_EQ(first_departure(generator, queue, type, 70, distribution), "");
        }
      }
    }
  });
}

TEST(RandomModel, HoldsAtTheEndsOfRangesAndStreams) {
  Queue queue{Device::open("cpu")};
  constexpr auto most = std::numeric_limits<Index>::max();
  const std::vector<std::pair<Type, Distribution>> extremes{
      {f32, Uniform{-FLT_MAX, FLT_MAX}},
      {f64, Uniform{-DBL_MAX, DBL_MAX}},
      {f32, Uniform{0, 1e-42}},
      {f32, Uniform{1, 1 + 1e-7}},
      {f32, Uniform{-1, 0}},
      {f16, Uniform{-65504, 65504}},
      {f16, Uniform{-1e-6, 1e-6}},
      {bf16, Uniform{0, 1e-39}},
      {e4m3, Uniform{-448, 448}},
      {e4m3, Uniform{0, 0.02}},
      {e5m2, Uniform{-1e-4, 1e-4}},
      {tf32, Uniform{}},
      {f32, Uniform{-1, 1, 24}},
      {f64, Uniform{-1, 1, 53}},
      {c64, Uniform{0, 0.7, 50}},
      {i64, Integers{-most - 1, most, Endpoint::included}},
      {i64, Integers{-most - 1, most}},
      {u64, Integers{0, 0x1p64}},
      {u64, Integers{5, ~0ULL}},
      {u32, Integers{1, 0x1p32}},
      {i8, Integers{-128, 128}},
      {i4x2, Integers{-8, 8}},
      {u64, Integers{~0ULL, ~0ULL, Endpoint::included}},
      {f16, Integers{7, 8}},
      {f16, Normal{0, 1e5}},
      {e4m3, Normal{0, 400}},
      {i8, Normal{0, 200}},
      {u64, Normal{1e19, 1e18}},
      {f32, Normal{3, 0}},
      {f32, Bernoulli{0}},
      {i4x2, Bernoulli{1}},
      {f32, Normal{}},
      {f64, Normal{}}};
  for (const auto& [type, distribution] : extremes) {
    for (const Engine engine : {philox4x32_10, philox4x64_10})
      EXPECT_EQ(
          first_departure(Generator{1, {engine, 0, most - 2500}}, queue, type, 2500, distribution),
          "");
  }
}

TEST_P(Random, SmallChecksums) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  expect_pinned(queue(), 1000,
                {{philox4x32_10, f32, Normal{}, 0xB991F71B6F759E59},
                 {philox4x32_7, bf16, Uniform{-1, 1}, 0x2ABA3FBFDCDFED20},
                 {threefry4x32_20, i8, Integers{-64, 64}, 0x2C8B10315F454E08},
                 {philox4x64_10, i16, Integers{0, 1000}, 0x5E77E40194E6E644}});
}

TEST_P(Random, Checksums) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  if (!queue().device().supports(f64)) LEAVE_WITHOUT("f64", "no f64");
  expect_pinned(queue(), 100'003,
                {{philox4x32_10, u32, Raw{}, 0x726B4271AA5799E6},
                 {philox4x32_10, f32, Uniform{}, 0x8021B656FA79ABBE},
                 {philox4x32_10, f32, Normal{1, 3}, 0x2F0DE3566F5398BD},
                 {philox4x32_10, c32, Uniform{-1, 1, 4}, 0x590128901F46758E},
                 {philox4x32_10, f16, Normal{0, 1, 3}, 0x2D6A635D2CCEFAE8},
                 {philox4x32_10, boolean, Bernoulli{0.1}, 0xFA63FB62CA5D8ADB},
                 {philox4x32_10, e4m3, Normal{0, 100}, 0x95F6F942DF73745A},
                 {philox4x32_10, e5m2, Uniform{-0.001, 0.001}, 0x5E1FB238D09A8011},
                 {philox4x32_7, i4x2, Integers{-7, 8}, 0xB0EB0439C894F523},
                 {philox4x32_7, i32, Normal{0, 1e9}, 0xF17A9B9314643336},
                 {threefry4x32_20, tf32, Uniform{2, 5}, 0xC04A7276B52B68EC},
                 {threefry4x32_20, i64, Integers{-5, 1e18}, 0x504573215070EA30},
                 {philox4x64_10, u64, Bernoulli{0.6}, 0xA02F5A45EB536885},
                 {philox4x64_10, f64, Uniform{}, 0xE146CC5DF9DF7BBC},
                 {philox4x64_10, c64, Normal{}, 0x5D3B5E47FEC62652}});
}

TEST_P(Random, ChecksumOfEveryTypeAndDistribution) {
  if (is_emulated()) LEAVE_WITHOUT("gpu", "its one checksum takes about 100 programs");
  const auto check = [](Queue& queue) {
    std::uint64_t sum = 0;
    int turn = 0;
    for (int type = 0; type <= static_cast<int>(u4x2); ++type, ++turn) {
      for (const Distribution& distribution : distributions_for(static_cast<Type>(type)))
        sum = checksum(sample(queue, all_engines[(turn + distribution.index()) % 4],
                              static_cast<Type>(type), distribution, 5000),
                       sum);
    }
    EXPECT_EQ(sum, 0xCAC191C4FC8AB606) << fmt::format("it is {:#x}", sum);
  };
  info().backend == Backend::cpu ? for_each_instruction_set(check) : check(queue());
}

TEST_P(Random, SmallLayouts) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  const auto expect = [&](Index position, Type type, const Arrangement& placement,
                          const Distribution& distribution) {
    EXPECT_TRUE(
        matches_dense_fill(Generator{5, {.position = position}}, type, placement, distribution))
        << placement.text();
  };
  expect(0, f32, {{5}}, Normal{});
  expect(0, f32, {{}}, Normal{});
  expect(3, f32, {.shape = {6}, .shift = 2}, Normal{});
  for (const Index position : {0, 5, 13}) {
    expect(position, u8, {.shape = {3, 150}, .padding = 3, .shift = 1}, Raw{});
  }
  expect(1, u8, {.shape = {7, 21}, .order = {1, 0}, .steps = {1, -2}}, Raw{});
}

TEST_P(Random, RealignedRowsCrossGroups) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  for (const Index shift : {0, 1, 2, 3}) {
    for (const Index position : {0, 1, 6}) {
      const Generator generator{5, {.position = position}};
      EXPECT_TRUE(
          matches_dense_fill(generator, c32, {.shape = {4070 + shift}, .shift = shift}, Normal{}));
      EXPECT_TRUE(matches_dense_fill(generator, u8,
                                     {.shape = {40, 1001}, .padding = 2, .shift = shift}, Raw{}));
    }
  }
}

TEST_P(Random, AnyViewHasTheDenseValues) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  check_property(
      info().backend == Backend::cpu ? 1500
      : is_emulated()                ? 8
                                     : 40,
      [&] {
        const Type type = any_of(info().types);
        const Distribution distribution = any_of(distributions_for(type));
        RC_PRE(queue().device().supports(f64) || !std::holds_alternative<Normal>(distribution));
        const Arrangement placement = any_placement(0, 700);
        const Generator generator{
            9,
            {all_engines[any_from(0, 3)], 1, any_from(0, 40) + any_from(0, 1) * (Index{1} << 62)}};
        RC_LOG() << name_of(type) << ", " << distribution.index() << ", " << placement.text()
                 << ", " << generator.save();
        RC_ASSERT(matches_dense_fill(generator, type, placement, distribution));
      });
}

TEST_P(Random, EightAxesOfComplexElements) {
  if (is_twin()) GTEST_SKIP() << "fills use no warp";
  const Arrangement placement{.shape = std::vector<Index>(8, 2), .order = {7, 6, 5, 4, 3, 2, 1, 0}};
  EXPECT_TRUE(matches_dense_fill(Generator{0}, c32, placement, Raw{}));
}

TEST_P(Random, LongerFillsAndShardsHaveTheSameValues) {
  const auto normals = [&](Generator& generator, Index count) {
    const View out = queue().allocate(f32, {count});
    generator.normal(queue(), out);
    return bytes_of(queue(), out);
  };
  Generator first{11};
  Generator second{11};
  const Bytes whole = normals(first, 40961);
  Bytes pieces = normals(second, 40960);
  EXPECT_TRUE(std::ranges::equal(pieces, std::span{whole}.first(pieces.size())));

  pieces.clear();
  for (const auto& [start, count] : {std::pair{0, 12345}, {12345, 1}, {12346, 28615}}) {
    Generator shard{11};
    shard.advance(start);
    std::ranges::copy(normals(shard, count), std::back_inserter(pieces));
  }
  EXPECT_TRUE(pieces == whole);
  EXPECT_EQ(first.position(), 40961);
}

TEST(RandomOnCpu, ThreadsAndStreamingStoresChangeNoBit) {
  Queue queue{Device::open("cpu")};
  const int usual = omp_get_max_threads();
  constexpr Index count = 7'000'001;
  const auto values = [&](int threads, Index piece) {
    omp_set_num_threads(threads);
    const Array<float> memory{queue, {count + 1}};
    Generator generator{3};
    for (Index k = 0; k < count; k += piece)
      generator.uniform(queue, memory.slice(1 + k, std::min(piece, count - k)));
    return Array<float>{memory.slice(1, count)}.download(queue);
  };
  EXPECT_TRUE(values(3, count) == values(1, 30'000));
  omp_set_num_threads(usual);
}

}  // namespace
}  // namespace headrace::testing
