// The language and the checks of a call, which no back end has a part in.

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <thread>

#include "core/type.hpp"
#include "support/devices.hpp"
#include "support/expression_case.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using Z = std::complex<double>;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string repeated(const std::string& piece, int times) {
  std::string text;
  for (int k = 0; k < times; ++k) text += piece;
  return text;
}

/// The message of the Error that a call throws for a bad argument.
std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::invalid_argument) << error.what();
    return error.what();
  }
  return "";
}

class Expressions : public ::testing::Test {
 protected:
  template <class T>
  Array<T> array(const std::vector<T>& values) {
    return Array<T>::from(queue, values);
  }

  View matrix(Index rows, Index columns, const std::vector<float>& values) {
    return {array(values).memory(), f32, 0, {rows, columns}, {columns, 1}};
  }

  std::vector<float> elements(const View& view) {
    std::vector<float> values(view.size());
    queue.download(view, std::as_writable_bytes(std::span{values}));
    return values;
  }

  /// What the text leaves in y.
  template <class T = double>
  T result(const std::string& text, std::vector<Argument> arguments = {}) {
    const Array<T> y{queue, {}};
    arguments.emplace_back("y", y);
    Map{text}(queue, arguments);
    return y.download(queue)[0];
  }

  template <class T>
  View one(T value) {
    return {array<T>({value}).memory(), type_of<T>, 0, {}, {}};
  }

  /// Each expression is tried with X a weak number, and with X an array.
  template <class T>
  void expect_values(T x, const std::vector<std::pair<const char*, double>>& table) {
    for (const auto& [text, value] : table) {
      const std::string statement = fmt::format("y = {}", text);
      EXPECT_DOUBLE_EQ(result(statement, {{"X", x}}), value) << text;
      EXPECT_DOUBLE_EQ(result(statement, {{"X", one(x)}}), value) << text << ", of an array";
    }
  }

  std::string map_refusal(const std::string& text, const Arguments& arguments) {
    return refusal([&] { Map{text}(queue, arguments); });
  }

  std::string reduce_refusal(const std::string& text, const Arguments& arguments,
                             const Extents& axes) {
    return refusal([&] { Reduce{text}(queue, arguments, axes); });
  }

  Queue queue{Device::open("cpu")};
};

TEST_F(Expressions, OperatorsHaveThePrecedenceOfC) {
  expect_values<std::int64_t>(2, {{"1 + X * 3", 7},
                                  {"(1 + X) * 3", 9},
                                  {"10 - X - 3", 5},
                                  {"24 / X / 3", 4},
                                  {"7 % X * 5", 5},
                                  {"1 << X + 1", 8},
                                  {"1 << X < 5", 1},
                                  {"(3 < X) == 0", 1},
                                  {"X & 3 == 3", 0},
                                  {"X | 5 & 4", 6},
                                  {"X ^ 3 | 1", 1},
                                  {"X ^ 3 & 1", 3},
                                  {"X || 0 && 0", 1},
                                  {"0 && X | 1", 0},
                                  {"-X + 5", 3},
                                  {"- -X", 2},
                                  {"+X", 2},
                                  {"!X + 1", 1},
                                  {"~X * 2", -6},
                                  {"X ? 1 : 0 ? 2 : 3", 1},
                                  {"X > 2 ? 1 : X + 5", 7},
                                  {"(f64)X / 4", 0.5},
                                  {"(i8)X * 64", -128},
                                  {"X*-3", -6}});
}

TEST_F(Expressions, IntegersHaveDefinedResults) {
  expect_values<std::int64_t>(-7, {{"i64(X) / 2", -3},
                                   {"X % 2", -1},
                                   {"i64(X) / 0", 0},
                                   {"X % 0", 0},
                                   {"X << 64", 0},
                                   {"X << -1", 0},
                                   {"X >> 1", -4},
                                   {"X >> 64", -1},
                                   {"X >> -1", -1},
                                   {"-X >> 64", 0},
                                   {"u8(X)", 249},
                                   {"bool(X)", 1},
                                   {"abs(X)", 7},
                                   {"sign(X)", -1},
                                   {"clamp(X, -3, 3)", -3},
                                   {"floor(X)", -7},
                                   {"round(X)", -7},
                                   {"isfinite(X)", 1},
                                   {"fmax(X, 1)", 1}});
  expect_values(INT64_MIN, {{"X / -1", -0x1p63}, {"X % -1", 0}, {"-X", -0x1p63}, {"X * 2", 0}});
}

TEST_F(Expressions, RealsHaveDefinedResults) {
  expect_values(-2.5, {{"i32(X)", -2},
                       {"u32(X)", 0},
                       {"i8(X * 100)", -128},
                       {"u8(X * -200)", 255},
                       {"i64(X * nan)", 0},
                       {"i16(X * -inf)", 32767},
                       {"bool(X * nan)", 1},
                       {"rint(X)", -2},
                       {"round(X)", -3},
                       {"isnan(min(X, nan))", 1},
                       {"isnan(max(nan, X))", 1},
                       {"fmin(nan, X)", -2.5},
                       {"signbit(X * 0)", 1},
                       {"fma(X, X, 1)", 7.25},
                       {"pow(X, 2)", 6.25},
                       {"fmod(X, 2)", -0.5},
                       {"arg(X)", std::numbers::pi},
                       {"exp(X)", std::exp(-2.5)},
                       {"sigmoid(X * 1000)", 0},
                       {"f16(X / 25)", -0x1.998p-4},
                       {"bf16(X / 25)", -0x1.9Ap-4},
                       {"abs(complex(X, 6))", 6.5}});
}

TEST_F(Expressions, LiteralsAndTypeNames) {
  const std::vector<std::pair<const char*, double>> table{{"0xFF", 255},
                                                          {"1.5e-3", 1.5e-3},
                                                          {"2E3", 2000},
                                                          {".5 + 1.", 1.5},
                                                          {"0.1", 0.1},
                                                          {"0.1f", 0.1F},
                                                          {"pi", std::numbers::pi},
                                                          {"true + true", 2},
                                                          {"false", 0},
                                                          {"-inf", -HUGE_VAL},
                                                          {"real(2i * 2i)", -4},
                                                          {"8 / 2", 4},
                                                          {"7 / 2.0", 3.5},
                                                          {"int(0x100000001)", 1},
                                                          {"unsigned(-1)", 0x1p32 - 1},
                                                          {"long(1) << 40", 0x1p40},
                                                          {"half(2049)", 2048},
                                                          {"float(0.1)", 0.1F},
                                                          {"(double)0.1", 0.1}};
  for (const auto& [text, value] : table) {
    EXPECT_EQ(result(fmt::format("y = {};", text)), value) << text;
  }
  EXPECT_EQ(result<std::uint64_t>("y = 0xFFFFFFFFFFFFFFFF"), UINT64_MAX);
}

TEST_F(Expressions, StatementsRunInOrder) {
  EXPECT_EQ(result("t = x; t += 5; t *= 6; t -= 2; t /= 3; t %= 9; t <<= 4; t |= 7; t &= 0x3E; "
                   "t ^= 1; t >>= 1; y = t",
                   {{"x", one(2)}}),
            ((((((2 + 5) * 6 - 2) / 3 % 9 << 4) | 7) & 0x3E) ^ 1) >> 1);
  EXPECT_EQ(result("f64 t = x; y = t / 4;", {{"x", one(1)}}), 0.25);
  EXPECT_EQ(result("y = 1; y = y + 1;"), 2);

  const auto a = array<std::int8_t>({1});
  const auto b = array<float>({2.75});
  Map{"t = a; a = b; b = t + a;"}(queue, {{"a", a}, {"b", b}});
  EXPECT_THAT(a.download(queue), ElementsAre(2));
  EXPECT_THAT(b.download(queue), ElementsAre(3.75));
}

TEST_F(Expressions, CommentsAndLineEnds) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string text = fmt::format(
        "\xEF\xBB\xBF// \xC3\xA9{0}a = 1; // a = 5;{0}/* a = 6;{0} */\ty = a /**/ +{0}// "
        "one{0}1{0}",
        end);
    EXPECT_EQ(result(text), 2);
    EXPECT_THAT(refusal([&] { Map{fmt::format("a = 1;{0}{0}y = a + $;{0}b = 2;", end)}; }),
                AllOf(HasSubstr("line 3"), Not(HasSubstr("b = 2")), Not(HasSubstr("\r"))));
  }
}

TEST_F(Expressions, ACommentCannotPassForFloorDivision) {
  for (const char* text :
       {"y = x // 2;", "y = x//2", "y = (x + 1) // 2;", "x //= 2;", "y = 7. // x", "y = x\n  // 2;",
        "y = x + // 2\n 1;", "y = x /**/ // 2"}) {
    EXPECT_THAT(refusal([&] { Map{text}; }), HasSubstr("floor")) << text;
  }
}

TEST_F(Expressions, ComparisonsDoNotChain) {
  for (const char* text : {"y = 0 < x < 5", "y = 0 <= x + 1 > 5", "y = x == 1 == 1",
                           "y = x != 1 < 2", "y = 1 < x == 1", "y = x && 0 < x << 1 < 5"}) {
    EXPECT_THAT(refusal([&] { Map{text}; }), HasSubstr("&&")) << text;
  }
  EXPECT_EQ(result("y = 0 < x && x < 5", {{"x", one(9)}}), 0);
  EXPECT_EQ(result("y = (0 < x) < 5", {{"x", one(9)}}), 1);
}

TEST_F(Expressions, PlainIntegersDivideOnlyExactly) {
  const View x = one(8.0F);
  const std::string scaled = "y = x * (a / b)";
  EXPECT_EQ(result(scaled, {{"x", x}, {"a", -6}, {"b", 2}}), -24);
  EXPECT_EQ(result(scaled, {{"x", x}, {"a", 1.0}, {"b", 2}}), 4);
  for (const int b : {2, -2, 0}) {
    EXPECT_REFUSED([&] { result(scaled, {{"x", x}, {"a", 1}, {"b", b}}); }, "remainder");
  }
  for (const char* text : {"y = pow(x, 1/3)", "t = 1; t /= 2; y = x * t", "y = x + true / 2"}) {
    EXPECT_REFUSED([&] { result(text, {{"x", x}}); }, "remainder") << text;
  }
  EXPECT_EQ(result("y = x * (i64(7) / 2)", {{"x", x}}), 24);
}

TEST_F(Expressions, EveryPairOfTypesPromotes) {
  const std::vector<Number> wide{{-0x1p62L - 77}, {0x1p40L + 0x1p20L + 1}, {70'001}, {255}, {-3}};
  const std::vector<Number> modest{{-1}, {100}, {4097}, {255}, {0.1L}};
  std::vector<Type> types = queue.device().info().types;
  std::erase_if(types, detail::is_encoded);
  for (const Type first : types) {
    for (const Type second : types) {
      ExpressionCase call{queue, {5, 5}};
      const auto values = [&](Type type) {
        return is_floating(type) ? cast(type, {"", f64, modest}) : cast(type, {"", i64, wide});
      };
      const Term a = call.input(first, {{5, 1}}, values(first).values);
      const Term b = call.input(second, {{5}}, values(second).values);
      for (const char* name : {"+", "-", "*", "=="})
        call.output(c64, {{5, 5}}, operation(name, {a, b}));
      if (can_meet(first, second)) {
        EXPECT_EQ(call.map_fault(), "");
      } else {
        EXPECT_REFUSED([&] { call.map_fault(); }, "u64");
      }
    }
  }
}

TEST_F(Expressions, WeakNumbersTakeTheTypeThatTheyMeet) {
  EXPECT_EQ(result("y = x * 0.1", {{"x", one(1.0F)}}), 0.1F);
  EXPECT_EQ(result("y = x * s", {{"x", one(1.0)}, {"s", 0.1}}), 0.1);
  EXPECT_EQ(result("y = x * 0.1f", {{"x", one(1.0)}}), 0.1F);
  EXPECT_EQ(result("y = x * (s + 1 - s)", {{"x", one(1.0F)}, {"s", 1e9}}), 1);
  EXPECT_EQ(result("y = x + s", {{"x", one<std::int8_t>(127)}, {"s", 1}}), -128);
  EXPECT_EQ(result("y = x & -2", {{"x", one<std::uint8_t>(255)}}), 254);
  EXPECT_EQ(result("y = s ? x : 0", {{"x", one(3)}, {"s", true}}), 3);
  EXPECT_EQ(result<Z>("y = x * s", {{"x", one(1.0F)}, {"s", Z{0.1, 2}}}), Z(0.1F, 2));
  EXPECT_EQ(result<std::uint64_t>("y = x + s", {{"x", one<std::uint64_t>(0)}, {"s", UINT64_MAX}}),
            UINT64_MAX);
}

TEST_F(Expressions, IntegersBecomeTheRealThatHoldsThem) {
  const std::string tenth = "y = x * 0.1 == 0.1f";
  EXPECT_TRUE(result<bool>(tenth, {{"x", one<std::int16_t>(1)}}));
  EXPECT_FALSE(result<bool>(tenth, {{"x", one<std::int32_t>(1)}}));
  EXPECT_EQ(result<double>(tenth, {{"x", one<std::int16_t>(1)}}), 0);
  EXPECT_TRUE(result<bool>("y = (x > 0 ? 0.1 : 1) == 0.1f", {{"x", one(1)}}));
  EXPECT_EQ(result("y = x > 0 ? 0.1 : 1", {{"x", one(1)}}), 0.1);
  EXPECT_EQ(result("y = sqrt(x)", {{"x", one(2)}}), std::sqrt(2.0));
}

TEST_F(Expressions, NumbersThatAConditionChoosesLoseNoDigits) {
  const auto expect = [&](const std::string& text, const View& x, Type type, double value) {
    const Map map{"y = " + text};
    const Result found = map.results({{"x", x}}).at(0);
    ASSERT_EQ(found.type, type) << text;
    const View y = queue.allocate(type, {});
    map(queue, {{"x", x}, {"y", y}});
    EXPECT_EQ(result("y = x", {{"x", y}}), value) << text;
  };
  const View large = one<std::int64_t>(1'000'000'007);
  expect("(x > 0 ? 1.0 : -1.0) * x", large, f64, 1'000'000'007);
  expect("(x > 0) * 0.5 * x", one(1'000'000'007), f64, 500'000'003.5);
  expect("x - sqrt(x > 0 ? 4 : 0.25)", large, f64, 1'000'000'005);
  expect("(x > 0 ? 100000 : 0) * 100000", large, i64, 1e10);
  expect("(x > 0) * 100000 * 100000", large, i64, 1e10);
  expect("(x > 0) + 10000000000", large, i64, 1e10 + 1);
  expect("(x > 0) << 40", large, i64, 0x1p40);
  expect("square(x > 0 ? -65536 : 0)", large, i64, 0x1p32);
  expect("f64(x > 0 ? 0.1 : 1)", one(1.0F), f64, 0.1);
  expect("x > 0 ? 1e300 : 0", one(1.0F), f64, 1e300);
  expect("x > 0 ? 1 : 0.5", one(1.0F), f32, 1);
  expect("(x > 0 ? 0.1 : 0.5) * 2 * x", one(1.0F), f32, 0.2F);
  expect("(x > 0 ? 100 : 0) * 2 + x", one<std::uint8_t>(255), i32, 455);
  EXPECT_EQ(Map{"y = a"}.results({{"a", 1e300}}).at(0).type, f64);
}

TEST_F(Expressions, AnotherStatementChangesNoType) {
  const auto first_type = [](const char* text, const View& x, const View& w) {
    return Map{text}.results({{"x", x}, {"w", w}}).at(0).type;
  };
  const View small = one<std::int16_t>(3);
  const View half = one(Float16{0x3C00});
  EXPECT_EQ(first_type("y = x * 0.1; z = w;", small, one(1.0)), f32);
  EXPECT_EQ(first_type("t = x * 0.1; y = t; z = t * w;", small, one(1.0)), f32);
  EXPECT_EQ(first_type("y = x * 2; z = w;", half, one(1.0F)), f16);
  EXPECT_EQ(first_type("y = x * 2 + w;", half, one(1.0F)), f32);

  const Array<bool> y{queue, {}};
  const Array<double> z{queue, {}};
  Map{"t = x * 0.1; y = t == 3 * 0.1f; z = t;"}(queue, {{"x", small}, {"y", y}, {"z", z}});
  EXPECT_TRUE(y.download(queue)[0]);
  EXPECT_EQ(z.download(queue)[0], 3 * 0.1);
}

TEST_F(Expressions, ABoolIsTrueUnlessItIsZero) {
  const View x{array<std::uint8_t>({2}).memory(), boolean, 0, {}, {}};
  EXPECT_EQ(result("y = x + x", {{"x", x}}), 2);
  EXPECT_EQ(result("y = ~x | (x ^ t)", {{"x", x}, {"t", one(true)}}), 0);
}

TEST_F(Expressions, ANumberIsCheckedInEveryCall) {
  const auto x = array<std::int8_t>({1});
  const Map add{"x += step"};
  add(queue, {{"x", x}, {"step", 100}});
  EXPECT_REFUSED([&] { add(queue, {{"x", x}, {"step", 300}}); }, "300");
  add(queue, {{"x", x}, {"step", -2}});
  EXPECT_THAT(x.download(queue), ElementsAre(99));
}

TEST_F(Expressions, AnErrorShowsItsLineAndACaret) {
  // The caret belongs under the character after the backquote.
  for (std::string line :
       {"y = x + `;", "y = x `$ 1;", "y = (x + 1`;", "y = `frobnicate(x);", "y = x `x;",
        "y = x ? 1 `;", "`pi = x;", "`3 = x;", "y = x; `/* open", "y = `sum(x);",
        "y = `sqrt(x, x);", "y = `99999999999999999999;", "y = `\xFF;"}) {
    const std::size_t column = line.find('`');
    line.erase(column, 1);
    const std::string message = refusal([&] { Map{"a = 1;\n" + line + "\n"}; });
    const std::size_t caret = message.rfind('^');
    const std::size_t shown =
        message.rfind(line.substr(0, std::max<std::size_t>(column, 4)), caret);
    ASSERT_TRUE(caret != std::string::npos && shown != std::string::npos)
        << line << ": " << message;
    EXPECT_EQ(caret - message.rfind('\n', caret), shown - message.rfind('\n', shown) + column)
        << message;
    EXPECT_THAT(message, HasSubstr("line 2"));
  }
}

TEST_F(Expressions, TextThatMakesNoSenseIsRefused) {
  for (const char* text :
       {"", "// nothing", "x + 1", "y == 1", "y = ", "y = 1e", "y = 0x", "y = 1.2.3", "f32 = 1",
        "y = f32", "y = min()", "y = index(k)", "y = x[0]"}) {
    EXPECT_NE(refusal([&] { Map{text}; }), "") << text;
  }
  EXPECT_NE(refusal([] { Map{std::string_view{"y = 1;\0z = 2;", 13}}; }), "");
}

TEST_F(Expressions, TypesThatMakeNoSenseAreRefusedWithACaret) {
  const auto y = array<float>({9});
  const View z = one(Z{1, 2});
  const View r = one(1.0F);
  const std::vector<std::pair<const char*, View>> table{{"y = x", z},
                                                        {"y = f32(x)", z},
                                                        {"y = i32(x)", z},
                                                        {"y = x < 1", z},
                                                        {"y = abs(floor(x))", z},
                                                        {"y = abs(erf(x))", z},
                                                        {"y = x & 1", r},
                                                        {"y = x << 1", r},
                                                        {"y = ~x", r},
                                                        {"y = x + 256", one<std::uint8_t>(1)},
                                                        {"y = x * -1", one<std::uint32_t>(1)}};
  for (const auto& [text, x] : table) {
    EXPECT_THAT(map_refusal(text, {{"x", x}, {"y", y}}), AllOf(HasSubstr(text), HasSubstr("^")));
  }
  EXPECT_THAT(y.download(queue), Each(9));
}

TEST_F(Expressions, LimitsAreRefusedByName) {
  EXPECT_EQ(result("y = 1;" + std::string(65536 - 6, ' ')), 1);
  EXPECT_REFUSED([] { Map{"y = 1;" + std::string(65536 - 5, ' ')}; }, "65536");
  EXPECT_EQ(result("y = x" + repeated(" + x", 1000), {{"x", one(1)}}), 1001);
  EXPECT_REFUSED([] { Map{"y = x" + repeated("+x", 30'000)}; }, "2048");
  EXPECT_EQ(result("y = " + repeated("(", 60) + "1" + repeated(")", 60)), 1);
  for (const char* opening : {"(", "~", "abs(", "x?x:", "(i8)"}) {
    EXPECT_REFUSED([&] { Map{"y = " + repeated(opening, 500) + "x"}; }, "64") << opening;
  }
  EXPECT_LT(refusal([] { Map{"y = " + repeated("(", 60'000)}; }).size(), 1000);
  // Written out, this would have 2^300 terms.
  EXPECT_EQ(result("t = x;" + repeated("t = t + t;", 300) + "y = t", {{"x", one(1.0)}}), 0x1p300);
}

TEST_F(Expressions, ACallHasLimitedArraysNumbersAndFolds) {
  std::vector<std::string> names(33);
  for (std::size_t k = 0; k < names.size(); ++k) names[k] = fmt::format("n{}", k);
  const auto add_up = [&](std::size_t count, bool arrays) {
    std::string text = "y = x";
    std::vector<Argument> arguments{{"x", one(1.0)}};
    for (std::size_t k = 0; k < count; ++k) {
      text += " + " + names[k];
      arguments.push_back(arrays ? Argument{names[k], one(1.0)} : Argument{names[k], 1.0});
    }
    return result(text, arguments);
  };
  EXPECT_EQ(add_up(14, true), 15);
  EXPECT_REFUSED([&] { add_up(15, true); }, "16");
  EXPECT_EQ(add_up(32, false), 33);
  EXPECT_REFUSED([&] { add_up(33, false); }, "32");

  const auto x = array<float>({1, 2});
  const Array<float> y{queue, {}};
  std::string sums = "y = 0";
  for (int k = 1; k <= 16; ++k) sums += fmt::format(" + sum(x + {})", k);
  Reduce{sums}(queue, {{"x", x}, {"y", y}});
  EXPECT_THAT(y.download(queue), ElementsAre(16 * 3 + 16 * 17));
  EXPECT_THAT(reduce_refusal(sums + " + max(x)", {{"x", x}, {"y", y}}, {0}), HasSubstr("16"));
}

TEST_F(Expressions, BadArgumentsAreNamedAndNothingIsWritten) {
  const auto out = array<float>({9, 9, 9});
  const auto in = array<float>({1, 2, 3});
  const float constant[3] = {};
  const std::string copy = "target = source";
  const auto refuses = [&](const Arguments& arguments, const char* part) {
    EXPECT_THAT(map_refusal(copy, arguments), HasSubstr(part));
  };
  refuses({{"target", out}}, "source");
  refuses({{"target", out}, {"source", in}, {"stray", 1}}, "stray");
  refuses({{"target", out}, {"source", in}, {"source", in}}, "source");
  refuses({{"target", 1.0}, {"source", in}}, "target");
  refuses({{"target", out}, {"source", in.slice(0, 2)}}, "source");
  refuses({{"target", out.slice(0, 1)}, {"source", in}}, "target");
  refuses({{"target", View::borrow(queue.device(), constant, {3})}, {"source", in}}, "target");
  Memory table = in.memory();
  table.indirect = true;
  const View batch{table, f32, 0, {1, 3}, {0, 1}};
  EXPECT_REFUSED([&] { Map{copy}(queue, {{"target", out}, {"source", batch}}); }, "source",
                 Error::Kind::unsupported);
  EXPECT_NE(map_refusal(copy, {{"source", in}}), "");
  EXPECT_THAT(map_refusal("y = index(1)", {{"y", out}}), HasSubstr("axis"));
  for (const Device device : Device::all()) {
    if (device == queue.device()) continue;
    refuses({{"target", out}, {"source", Queue{device}.allocate(f32, {3})}}, "source");
  }
  EXPECT_THAT(out.download(queue), Each(9));
}

TEST_F(Expressions, OutputsShareElementsOnlyInPlace) {
  const View m = matrix(3, 3, {0, 1, 2, 3, 4, 5, 6, 7, 8});
  const auto strided = [&](Index first, const Extents& shape, const Extents& strides) {
    return View{m.memory(), f32, 4 * first, shape, strides};
  };
  const std::vector<std::pair<View, View>> refused{
      {strided(1, {8}, {1}), strided(0, {8}, {1})},
      {strided(0, {9}, {1}), strided(8, {9}, {-1})},
      {m, m.transposed()},
      {m, m.slice(0, 1)},
      {strided(0, {3}, {3}), strided(0, {3}, {1})},
      {strided(0, {4}, {1}), View{m.memory(), u8, 0, {4}, {1}}},
      {strided(0, {3}, {0}), one(1.0F)},
      {strided(0, {3, 3}, {1, 1}), one(1.0F)}};
  for (const auto& [y, x] : refused) {
    EXPECT_THAT(map_refusal("target = x + 1", {{"target", y}, {"x", x}}), HasSubstr("target"));
  }
  EXPECT_NE(map_refusal("a = 1; b = 2", {{"a", m}, {"b", m}}), "");
  EXPECT_NE(reduce_refusal("y = sum(x)", {{"x", m}, {"y", m.slice(0, 1)}}, {0}), "");
  EXPECT_NE(refusal([&] { Scan{"y = sum(x)"}(queue, {{"x", m}, {"y", m.transposed()}}, 0); }), "");
  EXPECT_THAT(elements(m), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));

  const Map add_one{"y = x + 1"};
  add_one(queue, {{"y", m}, {"x", m}});
  add_one(queue, {{"y", m.slice(0, 1, 1, 1)}, {"x", m.slice(2, 1, 1, 1)}});
  EXPECT_THAT(elements(m), ElementsAre(4, 2, 3, 7, 5, 6, 10, 8, 9));
}

TEST_F(Expressions, FoldsMixWithWhatIsOutsideThem) {
  const View x = matrix(2, 2, {3, 4, -12, 5});
  const auto y = array<float>({1, 2});
  const auto after = [&](const char* text, std::vector<Argument> more = {}) {
    more.insert(more.end(), {{"x", x}, {"y", y}});
    Reduce{text}(queue, more, {-1});
    return y.download(queue);
  };
  EXPECT_THAT(after("y += alpha * sum(x*w);", {{"alpha", 2}, {"w", array<float>({1, 10})}}),
              ElementsAre(87, 78));
  EXPECT_THAT(after("y = fold(x, 0, a, b, hypot(a, b))"), ElementsAre(5, 13));
  EXPECT_THAT(after("y = fold(x, low, p, q, max(p, q))", {{"low", 4.5}}), ElementsAre(4.5, 5));
  EXPECT_THAT(after("y = var(x, 1)"), ElementsAre(0.5, 144.5));
  EXPECT_THAT(after("t = abs(x); y = max(max(t), 6) - min(t)"), ElementsAre(3, 7));
  EXPECT_THAT(after("y = sum(x * index(1) + index(0))"), ElementsAre(4, 7));
  EXPECT_THAT(after("y = mean(i8(x))"), ElementsAre(3.5, -3.5));
  EXPECT_THAT(after("y = sum(i8(x) * 10 + 80)"), ElementsAre(230, -166));
  EXPECT_THAT(after("y = imag(prod(complex(x, 1)))"), ElementsAre(7, -7));

  const View running = matrix(2, 2, {0, 0, 0, 0});
  Scan{"y = sum(x) * 10 + x + index(0)"}(queue, {{"x", x}, {"y", running}}, 1, exclusive);
  EXPECT_THAT(elements(running), ElementsAre(3, 34, -11, -114));
}

TEST_F(Expressions, BadFoldsAreRefused) {
  const View x = matrix(2, 3, {1, 2, 3, 4, 5, 6});
  const auto y = array<float>({9, 9});
  for (const char* text : {"y = sum(x - mean(x))", "y = x", "y = sum(x) + x",
                           "y = sum(x) + index(0)", "y = fold(x, 0, a, b, a + b * x)",
                           "y = fold(x, x, a, b, a + b)", "y = fold(x, 0, a, a, a + a)",
                           "y = fold(x, 0, 1, b, b)", "y = sum(x, x)", "y = max(complex(x, x))"}) {
    EXPECT_NE(reduce_refusal(text, {{"x", x}, {"y", y}}, {1}), "") << text;
  }
  for (const Extents& axes : {Extents{2}, Extents{-3}, Extents{1, -1}, Extents{0}, Extents{0, 1}}) {
    EXPECT_NE(reduce_refusal("y = sum(x)", {{"x", x}, {"y", y}}, axes), "") << axes[0];
  }
  for (const char* text : {"y = min(x)", "y = max(x)", "y = argmin(x)", "y = argmax(x)"}) {
    EXPECT_NE(reduce_refusal(text, {{"x", x.slice(0, 0, 1, 1)}, {"y", y}}, {1}), "") << text;
  }
  const Scan running{"y = sum(x)"};
  EXPECT_REFUSED([&] { running(queue, {{"x", y}, {"y", y}}, 1); }, "axis");
  EXPECT_NE(refusal([&] { running(queue, {{"x", x}, {"y", y}}, 1); }), "");
  EXPECT_THAT(y.download(queue), Each(9));
}

TEST_F(Expressions, ThreadsShareOneObject) {
  const Map twice{"x = x + x"};
  const auto work = [&]<class T>(T first) {
    Queue own{queue.device()};
    const auto x = Array<T>::from(own, std::vector(100, first));
    for (int k = 0; k < 20; ++k) twice(own, {{"x", x.slice(0, 100 - k)}});
    EXPECT_EQ(x.download(own)[0], first * (1 << 20));
  };
  const std::jthread other{[&] { work(1.5F); }};
  work(3);
}

}  // namespace
}  // namespace headrace::testing
