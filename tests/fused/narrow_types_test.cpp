// e4m3, e5m2, tf32 and the 4-bit integers, in expressions and in convert.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "support/devices.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;
using Bytes = std::vector<std::uint8_t>;
using Words = std::vector<std::uint32_t>;
using Limits = std::numeric_limits<float>;
using enum Type;

constexpr std::array narrow_types{e4m3, e5m2, tf32, i4x2, u4x2};

/// A vector of `type` with the bytes of `values`.
template <class T>
View holding(Queue& queue, Type type, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span{values});
  View view = queue.allocate(type, {std::ssize(bytes) / size_of(type)});
  queue.upload(bytes, view);
  return view;
}

template <class T>
std::vector<T> contents(Queue& queue, const View& view) {
  std::vector<T> values(view.size() * size_of(view.type()) / sizeof(T));
  queue.download(view, std::as_writable_bytes(std::span{values}));
  return values;
}

template <class T>
std::vector<T> converted(Queue& queue, const View& source, Type type) {
  const Index count = source.size() * (is_4_bit(source.type()) ? 2 : 1) / (is_4_bit(type) ? 2 : 1);
  const View target = queue.allocate(type, {count});
  convert(queue, source, target);
  return contents<T>(queue, target);
}

Bytes every_byte() {
  Bytes bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  return bytes;
}

/// What a code means if none is kept for infinity or NaN.
float by_formula(Type type, int code) {
  const int steps = type == e4m3 ? 8 : 4;
  const int bias = type == e4m3 ? 7 : 15;
  const int exponent = code % 128 / steps;
  const float fraction = static_cast<float>(code % steps) / static_cast<float>(steps);
  const float size =
      exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  return code < 128 ? size : -size;
}

/// The last code that is not NaN: 448, or infinity.
int last_code(Type type) { return type == e4m3 ? 0x7E : 0x7C; }

float value_of(Type type, int code) {
  if (code % 128 > last_code(type)) return Limits::quiet_NaN();
  return by_formula(type, code) * (type == e5m2 && code % 128 == last_code(type) ? INFINITY : 1);
}

int nearest_code(Type type, float x) {
  const auto distance = [&](int code) {
    return std::abs(std::min<double>(std::abs(x), 1e6) - by_formula(type, code));
  };
  int best = 0;
  for (int code = 1; code <= last_code(type); ++code) {
    if (distance(code) < distance(best) || (distance(code) == distance(best) && code % 2 == 0))
      best = code;
  }
  return best + (std::signbit(x) ? 128 : 0);
}

/// The extremes of f32, and each of `middles` between its neighbours, with both signs.
std::vector<float> with_neighbours(const std::vector<float>& middles) {
  std::vector<float> reals{0, Limits::denorm_min(), Limits::min(), 1e5F, Limits::max(), INFINITY};
  for (const std::uint32_t nan : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU})
    reals.push_back(std::bit_cast<float>(nan));
  for (const float x : middles)
    reals.insert(reals.end(), {std::nextafter(x, 0.0F), x, std::nextafter(x, INFINITY)});
  for (const float x : std::vector{reals}) reals.push_back(-x);
  return reals;
}

void check_float8_reads(Queue& queue, Type type) {
  const auto got = converted<float>(queue, holding(queue, type, every_byte()), f32);
  for (int code = 0; code < 256; ++code) {
    const float want = value_of(type, code);
    EXPECT_TRUE(std::isnan(want) ? std::isnan(got[code])
                                 : got[code] == want && std::signbit(got[code]) == (code >= 128))
        << fmt::format("{} {:#x} is {}, but was read as {}", name_of(type), code, want, got[code]);
  }
}

void check_float8_writes(Queue& queue, Type type) {
  std::vector<float> middles;
  for (int code = 0; code <= last_code(type); ++code) {
    middles.push_back(by_formula(type, code));
    middles.push_back(std::midpoint(by_formula(type, code), by_formula(type, code + 1)));
  }
  const std::vector<float> reals = with_neighbours(middles);
  const auto got = converted<std::uint8_t>(queue, holding(queue, f32, reals), type);
  for (std::size_t k = 0; k < reals.size(); ++k) {
    ASSERT_TRUE(std::isnan(reals[k]) ? std::isnan(value_of(type, got[k]))
                                     : got[k] == nearest_code(type, reals[k]))
        << fmt::format("{:a} became {} {:#x}", reals[k], name_of(type), got[k]);
  }
}

float nearest_tf32(float x) {
  if (x == 0 || std::isinf(x)) return x;
  const double step = std::ldexp(1, std::max(std::ilogb(x), -126) - 10);
  const double nearest = std::rint(x / step) * step;
  return std::abs(nearest) > Limits::max() ? std::copysign(INFINITY, x)
                                           : static_cast<float>(nearest);
}

void check_tf32(Queue& queue) {
  std::vector<float> middles;
  for (std::uint32_t exponent = 0; exponent < 255; ++exponent) {
    for (const std::uint32_t fraction : {0x1000, 0x2000, 0x3000, 0x7FD000, 0x7FF000})
      middles.push_back(std::bit_cast<float>(exponent << 23 | fraction));
  }
  const std::vector<float> reals = with_neighbours(middles);
  const Words got = converted<std::uint32_t>(queue, holding(queue, f32, reals), tf32);
  for (std::size_t k = 0; k < reals.size(); ++k) {
    ASSERT_TRUE(std::isnan(reals[k])
                    ? std::isnan(std::bit_cast<float>(got[k])) && got[k] % 0x2000 == 0
                    : got[k] == std::bit_cast<std::uint32_t>(nearest_tf32(reals[k])))
        << fmt::format("{:a} became {:#x}", reals[k], got[k]);
  }
  EXPECT_EQ(converted<std::uint32_t>(queue, holding(queue, tf32, got), f32), got);
}

void check_reals(Queue& queue) {
  for (const Type type : {e4m3, e5m2}) {
    check_float8_reads(queue, type);
    check_float8_writes(queue, type);
  }
  check_tf32(queue);
}

/// Elements of one byte in a block of random ones, which are their guards.
class ByteArray {
 public:
  ByteArray(Queue& queue, Type type, const Extents& shape, const Extents& strides, Index offset)
      : bytes{random_bytes(type)},
        block{holding(queue, u8, bytes)},
        view{block.memory(), type, offset, shape, strides} {}

  /// In the host's copy. The last axis is the fastest.
  std::uint8_t& operator[](Index k) {
    Index place = view.byte_offset();
    for (int axis = view.rank() - 1; axis >= 0; k /= view.shape()[axis--])
      place += k % view.shape()[axis] * view.strides()[axis];
    return bytes.at(place);
  }

  Bytes bytes;
  View block;
  View view;

 private:
  static Bytes random_bytes(Type seed) {
    std::mt19937 random{static_cast<unsigned>(seed)};
    Bytes made(2048);
    for (std::uint8_t& byte : made) byte = static_cast<std::uint8_t>(random());
    return made;
  }
};

struct Layouts {
  Extents shape;  // of the pairs
  Extents pair_strides;
  Extents byte_strides;
  Index byte_offset;
};

void check_packing(Queue& queue, Type pair_type, Type byte_type, const Layouts& layouts) {
  SCOPED_TRACE(fmt::format("{} at {}", name_of(pair_type), layouts.byte_offset));
  Extents doubled = layouts.shape;
  doubled[doubled.rank() - 1] *= 2;
  for (const bool packs : {true, false}) {
    ByteArray pairs{queue, pair_type, layouts.shape, layouts.pair_strides, 640};
    ByteArray singles{queue, byte_type, doubled, layouts.byte_strides, layouts.byte_offset};
    const auto widened = [&](int nibble) {
      return static_cast<std::uint8_t>(pair_type == i4x2 && nibble > 7 ? nibble - 16 : nibble);
    };
    for (Index k = 0; k < pairs.view.size(); ++k) {
      if (packs) {
        pairs[k] = static_cast<std::uint8_t>(singles[2 * k] % 16 + singles[2 * k + 1] % 16 * 16);
      } else {
        singles[2 * k] = widened(pairs[k] % 16);
        singles[2 * k + 1] = widened(pairs[k] / 16);
      }
    }
    convert(queue, (packs ? singles : pairs).view, (packs ? pairs : singles).view);
    EXPECT_EQ(contents<std::uint8_t>(queue, pairs.block), pairs.bytes);
    EXPECT_EQ(contents<std::uint8_t>(queue, singles.block), singles.bytes);
  }
}

class NarrowTypes : public OnDevice {
 protected:
  void SetUp() override {
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "nothing here depends on a warp's width";
    OnDevice::SetUp();
  }
};
ON_EVERY_DEVICE(NarrowTypes);

TEST_P(NarrowTypes, SmallRealsAreReadExactlyAndWrittenToTheNearest) { check_reals(queue()); }

TEST(NarrowTypesOnCpu, EveryInstructionSetConvertsReals) { for_each_instruction_set(check_reals); }

TEST(NarrowTypesOnCpu, EveryTypeConvertsToEveryOther) {
  Queue queue{Device::open("cpu")};
  const auto as = [&](Type type, const View& source) {
    View target = queue.allocate(type, {is_4_bit(type) ? 3 : 6});
    convert(queue, source, target);
    return target;
  };
  const std::vector<float> values{0, 1, 7, 2, 0, 5};
  const std::vector<float> truths{0, 1, 1, 1, 0, 1};
  for (const Type from : queue.device().info().types) {
    for (const Type to : queue.device().info().types) {
      if (is_complex(from) && !is_complex(to)) continue;
      const View result = as(c32, as(to, as(from, holding(queue, f32, values))));
      const auto& want = from == boolean || to == boolean ? truths : values;
      EXPECT_EQ(contents<std::complex<float>>(queue, result),
                std::vector<std::complex<float>>(want.begin(), want.end()))
          << name_of(from) << " to " << name_of(to);
    }
  }
}

TEST_P(NarrowTypes, FoldsAreDoneInF32) {
  const View ones = holding(queue(), e4m3, Bytes(5000, 0x38));
  const View total = queue().allocate(tf32, {});
  Reduce{"y = sum(x) + 3"}(queue(), {{"x", ones}, {"y", total}});
  EXPECT_THAT(contents<float>(queue(), total), ElementsAre(5004));

  const View running = holding(queue(), e5m2, Bytes(24, 0x3C));
  Scan{"x = sum(x)"}(queue(), {{"x", running}}, 0);
  const Bytes got = contents<std::uint8_t>(queue(), running);
  for (int k = 0; k < 24; ++k) EXPECT_EQ(got[k], nearest_code(e5m2, static_cast<float>(k + 1)));
}

TEST_P(NarrowTypes, NumbersAreRoundedOnTheHostAndTypeNamesAreNotReserved) {
  const View a = queue().allocate(e4m3, {1});
  const View b = queue().allocate(e5m2, {1});
  const View c = queue().allocate(tf32, {1});
  // Rounded to f32 first, this would be a tie.
  const double above_tie = 1.0625 + 0x1p-40;
  Map{"e4m3 = i4x2; e5m2 = -1000000; tf32 = u4x2"}(
      queue(), {{"e4m3", a}, {"e5m2", b}, {"tf32", c}, {"i4x2", above_tie}, {"u4x2", 2051}});
  EXPECT_THAT(contents<std::uint8_t>(queue(), a), ElementsAre(0x39));
  EXPECT_THAT(contents<std::uint8_t>(queue(), b), ElementsAre(0xFC));
  EXPECT_THAT(contents<float>(queue(), c), ElementsAre(2052));
}

TEST_P(NarrowTypes, OneTypeCopiesItsBits) {
  Words words{0x7F800001, 0xFFF00001, 0x7D017F81, 0x00000001, 0x80000000, 0x7FF00000, 2, 0x7D7E7F};
  // These are not a whole number of vectors, so a CPU takes both of its ways.
  for (int k = 0; k < 2044; ++k) words.push_back(words[k]);
  for (const Type type : info().types) {
    EXPECT_EQ(converted<std::uint32_t>(queue(), holding(queue(), type, words), type), words)
        << name_of(type);
  }
  EXPECT_EQ(converted<std::uint32_t>(queue(), holding(queue(), i4x2, words), u4x2), words);
}

TEST_P(NarrowTypes, SmallRealsAreHeldToFourBitsAndIntegersWrap) {
  const View reals =
      array<float>({-INFINITY, -8.9F, -7.9F, -0.9F, Limits::quiet_NaN(), 6.9F, 8, 15.5F, 16, 300});
  EXPECT_THAT(converted<std::uint8_t>(queue(), reals, i4x2),
              ElementsAre(0x88, 0x09, 0x60, 0x77, 0x77));
  EXPECT_THAT(converted<std::uint8_t>(queue(), reals, u4x2), ElementsAre(0, 0, 0x60, 0xF8, 0xFF));
  EXPECT_THAT(converted<std::uint8_t>(queue(), array<int>({-9, 8, 0x1235, -1}), i4x2),
              ElementsAre(0x87, 0xF5));
  EXPECT_THAT(converted<float>(queue(), holding(queue(), i4x2, Bytes{0x87, 0x0F}), f32),
              ElementsAre(7, -8, -1, 0));
}

TEST_P(NarrowTypes, PairsArePackedInAnyLayout) {
  const Layouts aligned{{3, 101}, {112, 1}, {224, 1}, 64};
  check_packing(queue(), i4x2, i8, aligned);
  check_packing(queue(), u4x2, i8, aligned);
  check_packing(queue(), i4x2, u8, {{3, 50}, {1, -3}, {101, 1}, 32});
  check_packing(queue(), u4x2, u8, {{200}, {1}, {1}, 33});
  check_packing(queue(), u4x2, u8, {{3, 50}, {60, 1}, {1, -3}, 400});
  check_packing(queue(), i4x2, i8, {{1, 3, 50}, {7, -1, 4}, {7, -102, 1}, 400});
  const Extents twos{2, 2, 2, 2, 2, 2, 2, 2};
  const Extents reversed{1, 2, 4, 8, 16, 32, 64, 128};
  check_packing(queue(), i4x2, i8, {twos, reversed, {4, 8, 16, 32, 64, 128, 256, 1}, 2});
  check_packing(queue(), i4x2, i8, {twos, reversed, reversed, 3});
}

TEST_P(NarrowTypes, ASourceMayRepeatItsElements) {
  const View minus_three = array<std::int8_t>({-3});
  const View repeated{minus_three.memory(), i8, 0, {6}, {0}};
  EXPECT_EQ(converted<std::uint8_t>(queue(), repeated, i4x2), Bytes(3, 0xDD));
  EXPECT_EQ(converted<std::uint8_t>(queue(), repeated, e4m3), Bytes(6, 0xC4));
}

TEST_P(NarrowTypes, BadArgumentsOfConvertAreNamed) {
  const auto made = [&](Type type, const Extents& shape) { return queue().allocate(type, shape); };
  const auto expect_refusal = [&](const View& source, const View& target, const char* text) {
    EXPECT_REFUSED([&] { convert(queue(), source, target); }, fmt::format("convert: {}", text));
  };
  const View bytes = made(u8, {8});
  expect_refusal(made(f32, {1}), bytes, "source has shape [1], but target has shape [8]");
  expect_refusal(made(i4x2, {4}), made(u4x2, {8}), "source has shape [4], but");
  expect_refusal(made(c32, {8}), bytes, "source has type c32, but target has type u8");
  expect_refusal(made(c32, {8}), made(i4x2, {4}), "source has type c32");
  for (const Extents& shape : {Extents{}, Extents{4}, Extents{9}, Extents{1, 8}}) {
    expect_refusal(made(u8, shape), made(i4x2, {4}), "source has shape");
    EXPECT_REFUSED([&] { convert(queue(), made(u4x2, {4}), made(f32, shape)); },
                   "target needs a last axis twice as long as that of source");
  }
  expect_refusal(made(u8, {}), made(i4x2, {}), "source has shape []");

  const char* const shares = "target is written, but shares elements with source";
  expect_refusal(bytes.slice(0, 4), bytes.slice(1, 4), shares);
  expect_refusal(View{bytes.memory(), u4x2, 0, {4}, {2}}, bytes, shares);
  expect_refusal(made(u4x2, {4}), View{bytes.memory(), u8, 0, {8}, {0}},
                 "target is written, but shape [8] with strides [0]");
  Memory constant = bytes.memory();
  constant.read_only = true;
  expect_refusal(made(u4x2, {2}), View{constant, f16, 0, {4}, {1}}, "target is read-only");
  EXPECT_NO_THROW(convert(queue(), made(f32, {3, 0}), made(i4x2, {3, 0})));
  if (!queue().device().supports(f64)) {
    EXPECT_REFUSED([&] { convert(queue(), made(f64, {8}), bytes); }, "convert: source has type f64",
                   Error::Kind::unsupported);
  }
}

TEST_P(NarrowTypes, OtherOperationsRefuseThem) {
  for (const Type type : narrow_types) {
    EXPECT_TRUE(queue().device().supports(type));
    const auto made = [&](const Extents& shape) { return queue().allocate(type, shape); };
    const View x = made({4});
    const View y = made({4});
    const Matrix a = full(made({4, 4}));
    const Matrix triangle = triangular(packed(made({10}), 4, lower));
    const View images = made({1, 1, 2, 2});
    const View point = made({1, 1, 1, 1});
    const Array<float> reals{queue(), {4}};
    const std::string its_name = fmt::format("has type {}", name_of(type));
    EXPECT_REFUSED([&] { axpy(queue(), 2, x, y); }, its_name);
    EXPECT_REFUSED([&] { copy(queue(), x, reals); }, its_name);
    EXPECT_REFUSED([&] { nrm2(queue(), x, Array<float>{queue(), {}}); }, its_name);
    EXPECT_REFUSED([&] { matvec(queue(), 1, a, x, 0, y); }, its_name);
    EXPECT_REFUSED([&] { matvec(queue(), triangle, x); }, its_name);
    EXPECT_REFUSED([&] { solve(queue(), triangle, x); }, its_name);
    EXPECT_REFUSED([&] { rank_update(queue(), 1, x, y, a); }, its_name);
    EXPECT_REFUSED([&] { convert(queue(), triangle, a); }, its_name);
    EXPECT_REFUSED([&] { max_pool(queue(), images, point, {.window = 2}); }, its_name);
    EXPECT_REFUSED([&] { global_average_pool(queue(), images, point); }, its_name);
    EXPECT_REFUSED([&] { convolve(queue(), images, images, point); }, its_name);
    if (!is_4_bit(type)) continue;
    const Map map{"y = x"};
    EXPECT_REFUSED([&] { map(queue(), {{"x", x}, {"y", reals}}); }, "use convert");
    EXPECT_REFUSED([&] { map(queue(), {{"x", reals}, {"y", y}}); }, "use convert");
  }
}

}  // namespace
}  // namespace headrace::testing
