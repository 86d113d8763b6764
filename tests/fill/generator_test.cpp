// A generator's state, and the arguments that its fills refuse.

#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/random_model.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;

// Stored by version 1. It must open in every release.
constexpr std::string_view version_1 =
    R"({"format":"headrace-generator","version":1,"engine":"philox4x64-10","seed":18446744073709551615,"stream":3,"position":9223372036854775807})";

TEST(GeneratorState, IsSavedAndRestored) {
  const Generator generator{~0ULL, {Engine::philox4x64_10, 3, most_index}};
  EXPECT_EQ(generator.save(), version_1);
  EXPECT_EQ(Generator::restore(version_1), generator);
  EXPECT_EQ(Generator::restore("\xEF\xBB\xBF " + std::string{version_1} + "\r\n"), generator);
  for (const Engine engine : all_engines)
    EXPECT_EQ(Generator::restore(Generator{1, {engine}}.save()).engine(), engine);
  EXPECT_EQ(engine_named("Threefry4x32-20"), Engine::threefry4x32_20);
}

TEST(GeneratorState, IsRefusedIfDamaged) {
  const auto with = [](std::string_view old, std::string_view replacement) {
    std::string text{version_1};
    text.replace(text.find(old), old.size(), replacement);
    return [text] { Generator::restore(text); };
  };
  for (std::size_t length = 0; length < version_1.size(); ++length)
    EXPECT_REFUSED([&] { Generator::restore(version_1.substr(0, length)); }, "not JSON");
  EXPECT_REFUSED(with("18446744073709551615", "1.8446744073709552e19"), "\"seed\"");
  EXPECT_REFUSED(with("18446744073709551615", "18446744073709551616"), "\"seed\"");
  EXPECT_REFUSED(with("\"stream\":3", "\"stream\":-3"), "\"stream\"");
  EXPECT_REFUSED(with("807", "808"), "past the stream's end");
  EXPECT_REFUSED(with("\"version\":1", "\"version\":2"), "has version 2");
  EXPECT_REFUSED(with("philox4x64-10", "mt19937"), "not one of philox4x32-10");
  EXPECT_REFUSED(with(version_1, "[1]"), "not a generator");
  EXPECT_REFUSED(with("{", std::string_view{"\xFF\xFE{\0", 4}), "UTF-16");
  EXPECT_REFUSED(with("{", std::string(5000, '[')), "the limit is 4096");
}

TEST(GeneratorState, StaysInItsStream) {
  Generator generator{1};
  generator.advance(most_index);
  generator.advance(-3);
  EXPECT_REFUSED([&] { generator.advance(4); }, "leaves the stream");
  EXPECT_REFUSED([&] { generator.advance(-most_index); }, "leaves the stream");
  Queue queue{Device::open("cpu")};
  EXPECT_REFUSED([&] { generator.raw(queue, queue.allocate(u8, {4})); }, "stream's end");
  EXPECT_EQ(generator.position(), most_index - 3);
  EXPECT_REFUSED([] { Generator(1, {.position = -1}); }, "position = -1");
}

class Generators : public OnDevice {};
ON_EVERY_DEVICE(Generators);

TEST_P(Generators, BadArgumentsWriteNothingAndKeepThePosition) {
  const std::vector<std::tuple<Type, Distribution, std::string>> cases{
      {f32, Uniform{1, 1}, "is empty"},
      {f32, Uniform{2, 1}, "is empty"},
      {f32, Uniform{NAN, 1}, "is empty"},
      {f32, Uniform{0, INFINITY}, "f32 reaches only"},
      {f16, Uniform{-1e5, 0}, "f16 reaches only 65504"},
      {e4m3, Uniform{0, 449}, "e4m3 reaches only 448"},
      {bf16, Uniform{1.001, 1.002}, "bf16 has no value"},
      {f32, Uniform{0.1, 0.2, 2}, "no multiple of 2^-2"},
      {bf16, Uniform{0, 1, 9}, "bf16 cannot hold every multiple of 2^-9"},
      {f16, Uniform{0, 0x1p-20, 25}, "cannot hold"},
      {f32, Uniform{0, 1, 1074}, "cannot hold"},
      {f32, Uniform{0, 1, -1}, "bits = -1"},
      {i8, Uniform{0, 2, 1}, "i8 cannot hold"},
      {i8, Uniform{0.2, 0.8}, "no whole number"},
      {u8, Uniform{-1, 5}, "u8 cannot hold"},
      {i64, Uniform{-HUGE_VAL, 0}, "i64 cannot hold"},
      {i8, Integers{0, 129}, "i8 cannot hold every whole number from low = 0 to below high = 129"},
      {i8, Integers{0, 128, Endpoint::included}, "cannot hold"},
      {u4x2, Integers{0, 17}, "cannot hold"},
      {boolean, Integers{0, 3}, "cannot hold"},
      {f32, Integers{0, 1e8}, "cannot hold"},
      {i32, Integers{5, 5}, "is empty"},
      {i32, Integers{0, 2.5}, "whole ends"},
      {i32, Integers{0, NAN}, "whole ends"},
      {f32, Normal{0, -1}, "stddev = -1"},
      {f32, Normal{0, NAN}, "stddev = nan"},
      {f32, Normal{0, 1e38}, "overflow f32"},
      {f16, Normal{1e5, 1}, "mean = 100000 does not fit f16"},
      {u8, Normal{-1, 1}, "does not fit u8"},
      {e4m3, Normal{0, 1, 10}, "bits = 10 is too many"},
      {c32, Bernoulli{1.5}, "probability = 1.5"},
      {f32, Bernoulli{NAN}, "probability = nan"}};
  Generator generator{0};
  for (const auto& [type, distribution, message] : cases) {
    const View out = place(queue(), type, {{9}});
    const Bytes before = bytes_of(queue(), out);
    EXPECT_REFUSED([&] { fill(generator, queue(), out, distribution); }, message);
    EXPECT_EQ(bytes_of(queue(), out), before);
  }
  const View x = queue().allocate(f32, {4});
  EXPECT_REFUSED([&] { generator.uniform(queue(), x.slice(0, 3, 0)); }, "may repeat");
  Memory fixed = x.memory();
  fixed.read_only = true;
  EXPECT_REFUSED([&] { generator.raw(queue(), View(fixed, f32, 0, {4}, {1})); },
                 "out is read-only");
  if (!queue().device().supports(f64)) {
    EXPECT_REFUSED([&] { generator.normal(queue(), queue().allocate(i32, {4})); }, "f64",
                   Error::Kind::unsupported);
  }
  generator.normal(queue(), queue().allocate(f32, {3, 0}));
  EXPECT_EQ(generator.position(), 0);
}

}  // namespace
}  // namespace headrace::testing
