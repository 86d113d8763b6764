#include <fmt/ranges.h>

#include "support/devices.hpp"

namespace headrace::testing {
namespace {

std::string listed(const std::vector<Result>& results) {
  std::string text;
  for (const auto& [name, type, shape] : results)
    text += fmt::format("{}:{}[{}] ", name, name_of(type), fmt::join(shape, ","));
  return text;
}

class Results : public ::testing::Test {
 protected:
  View of(Type type, const Extents& shape = {3}) { return queue_.allocate(type, shape); }

 private:
  Queue queue_{Device::open("cpu")};
};

TEST_F(Results, AreTheNamesThatAreNotReadAfterwards) {
  const View x = of(Type::f32);
  const View wide = of(Type::f64, {2, 3});
  EXPECT_EQ(listed(Map{"t = x * 2; z = t > 0; y = t + 1;"}.results({{"x", x}})),
            "z:bool[3] y:f32[3] ");
  EXPECT_EQ(listed(Map{"y = x; y += 1;"}.results({{"x", x}})), "y:f32[3] ");
  EXPECT_EQ(listed(Map{"y += x; z = x;"}.results({{"x", x}, {"y", wide}})),
            "y:f64[2,3] z:f32[2,3] ");
  EXPECT_EQ(listed(Map{"a *= 2; y = x;"}.results({{"x", x}, {"a", 1}})), "y:f32[3] ");
  EXPECT_REFUSED([&] { Map{"y = x + b;"}.results({{"x", x}}); }, "no argument b");
}

TEST_F(Results, HaveTheTypesOfTheirValues) {
  const auto type = [&](const char* text, Type a, Type b) {
    return Map{text}.results({{"a", of(a)}, {"b", of(b)}}).at(0).type;
  };
  using enum Type;
  EXPECT_EQ(type("y = a + b;", i8, u8), i16);
  EXPECT_EQ(type("y = a * b * 0.5;", f16, f16), f16);
  EXPECT_EQ(type("y = a * b;", bf16, i32), bf16);
  EXPECT_EQ(type("y = a + b;", f16, bf16), f32);
  EXPECT_EQ(type("y = a + b;", e4m3, e4m3), f32);
  EXPECT_EQ(type("f32 y = a + b;", f16, f16), f32);
  EXPECT_EQ(type("y = f16(a + b);", f64, f32), f16);
  EXPECT_EQ(type("y = a * b;", c32, f64), c64);
  EXPECT_EQ(type("y = abs(a * b);", c32, f32), f32);
  EXPECT_EQ(type("y = a < b ? 1 : 0;", f32, f32), i32);
}

TEST_F(Results, OfFoldsLackOrKeepTheirAxes) {
  const std::vector<Argument> arguments{{"x", of(Type::u8, {2, 3, 4})}};
  const Reduce stats{"s = sum(x); top = argmax(x);"};
  EXPECT_EQ(listed(stats.results(arguments)), "s:u64[] top:i64[] ");
  EXPECT_EQ(listed(stats.results(arguments, Extents{0, -1})), "s:u64[3] top:i64[3] ");
  EXPECT_EQ(listed(stats.results(arguments, Extents{1}, true)), "s:u64[2,1,4] top:i64[2,1,4] ");
  EXPECT_EQ(listed(Scan{"y = max(x);"}.results(arguments)), "y:u8[2,3,4] ");
  EXPECT_REFUSED([&] { stats.results(arguments, Extents{3}); }, "axis = 3");
}

}  // namespace
}  // namespace headrace::testing
