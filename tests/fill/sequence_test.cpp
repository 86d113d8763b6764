// arange and linspace.

#include <cfloat>
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/property.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using Parts = std::vector<long double>;

class Sequences : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "fills use no warp";
  }

  Parts parts(const View& view) { return parts_of(queue(), view); }
  bool has_f64() { return queue().device().supports(f64); }
};
ON_EVERY_DEVICE(Sequences);

TEST_P(Sequences, SmallCases) {
  Queue& q = queue();
  EXPECT_EQ(parts(arange(q, f32, 0, 1, 0.25)), (Parts{0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(parts(arange(q, f32, 9.7, 10, 1)), Parts{9.7F});
  EXPECT_EQ(parts(arange(q, f32, 0, 1e-300, 1e300)), Parts{0});
  EXPECT_EQ(parts(arange(q, i64, most_index, most_index - 5, -2)),
            (Parts{most_index, most_index - 2, most_index - 4}));
  EXPECT_EQ(parts(linspace(q, f32, INFINITY, INFINITY, 4)), Parts(4, INFINITY));
  EXPECT_EQ(parts(linspace(q, f32, -FLT_MAX, FLT_MAX, 3)), (Parts{-FLT_MAX, 0, FLT_MAX}));
  EXPECT_EQ(parts(linspace(q, f32, -FLT_MAX, FLT_MAX, 2)), (Parts{-FLT_MAX, FLT_MAX}));
  EXPECT_EQ(parts(linspace(q, f32, 2, 3, 4, Endpoint::excluded)), (Parts{2, 2.25, 2.5, 2.75}));
  EXPECT_EQ(parts(linspace(q, f32, 2, 3, 1)), Parts{2});
  EXPECT_EQ(parts(linspace(q, i8, 2, -1, 5)), (Parts{2, 1, 0, -1, -1}));
  const Parts line = parts(linspace(q, f32, -0.3, 1000.1, 1001));
  for (std::size_t k = 0; k < line.size(); ++k)
    ASSERT_NEAR(line[k], -0.3 + k * 1.0004, (k + 1) * 1.3e-7) << k;
  EXPECT_EQ(line.back(), 1000.1F);
}

TEST_P(Sequences, ArangeHasItsLength) {
  const auto length = [&](const Constant& start, const Constant& stop, const Constant& step) {
    return arange(queue(), f32, start, stop, step).size();
  };
  EXPECT_EQ(length(0, 10, 3), 4);
  EXPECT_EQ(length(0, 9, 3), 3);
  EXPECT_EQ(length(0, -9, -3), 3);
  EXPECT_EQ(length(3, 3, 1), 0);
  EXPECT_EQ(length(3, 2, 2), 0);
  EXPECT_EQ(length(0, 0.5, -1), 0);
  EXPECT_EQ(length(0, 1, 0.1), 10);
  EXPECT_EQ(length(-most_index - 1, most_index, most_index), 3);
  EXPECT_EQ(parts(arange(queue(), u8, 253, 255.5)), (Parts{253, 254, 255}));
  EXPECT_EQ(parts(arange(queue(), u64, ~0ULL - 1, 0x1p64)), (Parts{~0ULL - 1, ~0ULL}));
  EXPECT_EQ(parts(arange(queue(), boolean, 0, 2)), (Parts{0, 1}));
}

TEST_P(Sequences, DoublesAreNumPys) {
  if (!has_f64()) LEAVE_WITHOUT("f64", "no f64");
  Queue& q = queue();
  EXPECT_EQ(parts(linspace(q, f64, 0, 1, 11))[3], 0.30000000000000004);
  const Parts line = parts(linspace(q, f64, -7.3, 11.1, 1000));
  for (int k = 0; k < 999; ++k) {
    const volatile double distance = k * ((11.1 + 7.3) / 999);
    ASSERT_EQ(line[k], distance - 7.3) << k;
  }
  EXPECT_EQ(line.back(), 11.1);
  EXPECT_EQ(parts(linspace(q, f64, -DBL_MAX, DBL_MAX, 3)), (Parts{-DBL_MAX, 0, DBL_MAX}));
  EXPECT_EQ(parts(linspace(q, f64, -DBL_MAX, DBL_MAX, 2)), (Parts{-DBL_MAX, DBL_MAX}));
  EXPECT_EQ(parts(arange(q, f64, -0x1p1023, DBL_MAX, 0x1p1023)), (Parts{-0x1p1023, 0, 0x1p1023}));
  EXPECT_EQ(parts(linspace(q, c64, std::complex{0.0, 4.0}, 1, 3)), (Parts{0, 4, 0.5, 2, 1, 0}));
}

// Most chunks of these are one value, and are not computed in full.
TEST_P(Sequences, ShortTypesAreRoundedFromDoubles) {
  if (!has_f64()) LEAVE_WITHOUT("f64", "no f64");
  Queue host{Device::open("cpu")};
  constexpr Index count = 300'001;
  for (const Type type : {u8, f16, e4m3}) {
    const View wide = linspace(host, f64, 255, 0, count);
    const View expected = host.allocate(type, {count});
    convert(host, wide, expected);
    EXPECT_TRUE(bytes_of(queue(), linspace(queue(), type, 255, 0, count)) ==
                bytes_of(host, expected))
        << name_of(type);
  }
}

TEST_P(Sequences, AnyViewHasTheDenseValues) {
  if (!has_f64()) LEAVE_WITHOUT("f64", "no f64");
  Queue host{Device::open("cpu")};
  check_property(info().backend == Backend::cpu ? 1000
                 : coverage().types.size() < 4  ? 5
                                                : 30,
                 [&] {
                   const Type type = any_of(info().types);
                   RC_PRE(!is_4_bit(type));
                   const Arrangement placement = any_placement(0, 700);
                   const bool is_range = size_of(type) > 2 && any_bool();
                   const auto values = [&](Queue& on, const Arrangement& where) {
                     return written_by(on, type, where, [&](const View& out) {
                       is_range ? arange(on, out, 5, 5 + 3 * out.size(), 3)
                                : linspace(on, out, type == boolean ? 1 : 100.7, 0.1);
                     });
                   };
                   RC_LOG() << name_of(type) << ", " << is_range << ", " << placement.text();
                   RC_ASSERT(values(queue(), placement) == values(host, {placement.shape}));
                 });
}

TEST_P(Sequences, BadArguments) {
  Queue& q = queue();
  EXPECT_REFUSED([&] { arange(q, f32, 0, 1, 0); }, "step = 0");
  EXPECT_REFUSED([&] { arange(q, f32, 0, INFINITY); }, "stop = inf");
  EXPECT_REFUSED([&] { arange(q, f32, 0, 1, 1e-30); }, "overflow a 64-bit size");
  EXPECT_REFUSED([&] { arange(q, u8, 0, ~0ULL); }, "overflow a 64-bit size");
  EXPECT_REFUSED([&] { arange(q, i32, 0, 1, 0.5); }, "needs whole numbers");
  EXPECT_REFUSED([&] { arange(q, i8, 0, 300); }, "reach 299, which does not fit i8");
  EXPECT_REFUSED([&] { arange(q, f16, 0, 1e5, 1e3); }, "does not fit f16");
  EXPECT_REFUSED([&] { arange(q, q.allocate(f32, {5}), 0, 4); }, "give 4 values");
  EXPECT_REFUSED([&] { linspace(q, f32, 0, 1, -1); }, "count = -1");
  EXPECT_REFUSED([&] { linspace(q, f32, 0, INFINITY, 3); }, "not finite");
  EXPECT_REFUSED([&] { linspace(q, u8, -0.5, 1, 3); }, "does not fit u8");
  EXPECT_REFUSED([&] { linspace(q, f32, 0, std::complex{0.0, 1.0}, 3); }, "stop = 0+1i");
  EXPECT_REFUSED([&] { linspace(q, i64, 0, most_index, 3); }, "2^53");
  EXPECT_REFUSED([&] { linspace(q, u4x2, 0, 1, 3); }, "two numbers", Error::Kind::unsupported);
  if (!has_f64()) {
    EXPECT_REFUSED([&] { linspace(q, i32, 0, 1, 3); }, "f64", Error::Kind::unsupported);
  }
}

}  // namespace
}  // namespace headrace::testing
