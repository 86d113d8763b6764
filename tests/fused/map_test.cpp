#include <fmt/core.h>

#include <cmath>
#include <sstream>

#include "core/type.hpp"
#include "support/devices.hpp"
#include "support/expression_case.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using ::testing::ElementsAre;

std::vector<std::string> words(const std::string& text) {
  std::istringstream stream{text};
  return {std::istream_iterator<std::string>{stream}, {}};
}

std::vector<Number> numbers(const std::vector<long double>& values) {
  std::vector<Number> result;
  result.reserve(values.size());
  for (const long double value : values) result.push_back({value});
  return result;
}

const std::vector<Number> awkward_integers = numbers(
    {0,     1,      -1,          2,        7,           -7,          8,           15,
     16,    31,     32,          63,       64,          127,         -128,        255,
     32767, -32768, 0x1p31L - 1, -0x1p31L, 0x1p32L + 3, 0x1p53L + 1, 0x1p63L - 1, -0x1p63L});

const std::vector<Number> awkward_reals =
    numbers({0,    -0.0L, 1e-5, 0.3, 0.5, -0.5, -0.9,  1,         -1,         1.5, 2.5,
             -2.5, 3,     7.25, -20, 50,  1000, -1000, HUGE_VALL, -HUGE_VALL, NAN});

/// Many terms in one program: row k of the output has term k, for every pair of the values.
struct Table {
  Table(const Queue& queue, Type type, const std::vector<Number>& values)
      : side{std::ssize(values)},
        call{queue, {side, side}},
        a{call.input(type, {{side, 1}}, values)},
        b{call.input(type, {{side}}, values)} {}

  void add(const std::string& names, const std::vector<Term>& operands) {
    for (const std::string& name : words(names)) terms.push_back(operation(name, operands));
  }

  std::string fault(Type type) {
    const std::string row = call.local({"i16(index(0))", i16, {}}).text;
    Term all{"0", type, {}};
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const Term own = cast(type, terms[k]);
      all.text =
          call.local({fmt::format("{} == {} ? {} : {}", row, k, own.text, all.text), type, {}})
              .text;
      all.values.insert(all.values.end(), own.values.begin(), own.values.end());
    }
    call.output(type, {{std::ssize(terms), side, side}}, all);
    const std::string found = call.map_fault();
    if (found.empty()) return "";
    const auto [term, pair] = std::div(call.wrong_element(), side * side);
    return fmt::format("{} of {} and {}: {}", terms[term].text, a.values[pair].value.real(),
                       b.values[pair].value.real(), found);
  }

  Index side;
  ExpressionCase call;
  Term a;
  Term b;
  std::vector<Term> terms;
};

/// Makes random terms that the language accepts, and whose results are mostly exact.
struct Composer {
  Dice& dice;
  Device device;
  std::vector<Term> leaves;

  static Term ordered(const Term& term) {
    return is_complex(term.type) ? operation("real", {term}) : term;
  }

  static Term whole(const Term& term) {
    return is_floating(term.type) ? cast(i32, ordered(term)) : term;
  }

  Term unary(const Term& a) {
    switch (dice.from(0, 4)) {
      case 0: return operation("~", {whole(a)});
      case 1: return operation("!", {ordered(a)});
      case 2:
        if (a.type == boolean) return operation("-", {a});
        return operation(dice.among(words("- square conj imag")), {a});
      case 3:
        if (a.type == boolean) return a;
        return operation(dice.among(words("abs sign floor rint")), {ordered(a)});
      default: {
        const Type type = dice.type(device);
        return cast(type, is_complex(type) ? a : ordered(a));
      }
    }
  }

  Term binary(Term a, Term b) {
    const std::string name =
        dice.among(words("+ - * + - * == != ?: < >= min max && || / % << >> & | ^"));
    if (is_among(name, "/ % << >> & | ^")) {
      a = whole(a);
      b = whole(b);
    } else if (is_among(name, "< >= min max && ||")) {
      a = ordered(a);
      b = ordered(b);
    }
    if (!can_meet(a.type, b.type)) b = cast(a.type, b);
    if (a.type != boolean && dice.one_in(4)) {
      a = operation("*", {literal(static_cast<int>(dice.from(2, 100))), a});
    }
    if (name == "?:") return operation(name, {ordered(dice.among(leaves)), a, b});
    return operation(name, {a, b});
  }

  Term any(int depth) {
    if (depth == 0) return dice.among(leaves);
    const Term a = any(depth - 1);
    return dice.one_in(3) ? unary(a) : binary(a, any(static_cast<int>(dice.from(0, depth - 1))));
  }
};

class Maps : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped() && GetParam().ends_with("wave64")) GTEST_SKIP() << "a map has no warps";
  }

  bool emulated() { return is_emulated(queue().device()); }

  void check_real_functions(Type type) {
    Table table{queue(), type, awkward_reals};
    table.add(
        "- ! abs sign square real imag conj isnan isinf isfinite floor ceil trunc rint "
        "round sqrt rsqrt exp log log2 log10 sin cos tan sinh cosh tanh asin acos atan "
        "asinh acosh atanh cbrt exp2 expm1 log1p erf erfc sigmoid fabs signbit",
        {table.a});
    table.add("+ - * / < <= > >= == != && || min max fmin fmax pow atan2 hypot copysign fmod",
              {table.a, table.b});
    table.add("clamp", {table.a, literal(-1), literal(2)});
    EXPECT_EQ(table.fault(type), "");
  }

  void check_complex_functions(Type type) {
    const std::vector<Number> values{{Wide{0.5, 0.25}},   {Wide{-0.75, 1.5}}, {Wide{2, -3}},
                                     {Wide{-1.25, -0.5}}, {Wide{0.125, 2}},   {Wide{-4, 0.5}},
                                     {Wide{3, 4}}};
    Table table{queue(), type, values};
    table.add(
        "- abs sign square real imag conj isnan isinf isfinite sqrt rsqrt exp log log2 "
        "log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh arg",
        {table.a});
    table.add("+ - * / == != pow", {table.a, table.b});
    const Term part = operation("imag", {table.b});
    table.add("fma", {table.a, table.b, part});
    table.add("complex", {part, operation("real", {table.a})});
    table.add("/", {part, table.a});
    EXPECT_EQ(table.fault(type), "");
  }

  /// z = x * s + w, with x and w placed as given.
  void check_sum(Type type, const Placement& z, const Placement& x, const Placement& w) {
    ExpressionCase call{queue(), z.shape};
    const Term product = operation("*", {call.input(type, x), call.scalar(3)});
    call.output(type, z, operation("+", {product, call.input(type, w)}));
    EXPECT_EQ(call.map_fault(), "");
  }

  /// One case for each schedule. m and n are multiples of 16.
  void check_layouts(Type type, Index m, Index n, std::size_t step) {
    struct Case {
      Placement y;
      Placement a;
      Placement b;
    };
    const Shape odd{3, m / 2 + 1, n / 2 + 3};
    const std::vector<Case> cases{
        {{{m * n}}, {{m * n}}, {{m * n}}},
        {{{m * n + 3}, {}, {}, 3}, {{m * n + 3}, {}, {}, 1}, {{m * n + 3}, {}, {-1}}},
        {{{m, n}}, {{m, 1}}, {{n}}},
        {{{m, n}}, {{m, n}, {1, 0}}, {{m, n}}},
        {{odd, {0, 2, 1}}, {odd}, {{odd[1], 1}}},
        {{{m * n + 5}}, {{m * n + 5}}, {{}}},
        {{{m * n}, {}, {}, 21}, {{m * n}, {}, {}, 5}, {{m * n}}},
        {{{m * n + 5}, {}, {}, 1}, {{m * n + 5}, {}, {}, 1}, {{m * n + 5}, {}, {}, 1}},
        {{{m + 1, n - 1}}, {{m + 1, n - 1}}, {{n - 1}}},
        {{{m * n / 4, 3}}, {{m * n / 4, 3}}, {{3}}},
        {{{m * n / 4, 3}}, {{m * n / 4, 3}, {1, 0}}, {{m * n / 4, 1}}},
        {{{3, m * n / 4}}, {{3, m * n / 4}, {1, 0}}, {{3, 1}}},
        {{{m, n}, {}, {2, -1}}, {{m, n}, {1, 0}, {-1, 1}, 5}, {{m, n}, {}, {0, 2}}},
        {{odd}, {odd, {2, 0, 1}}, {odd, {0, 2, 1}}}};
    for (const Case& c : sampled(cases, step)) check_sum(type, c.y, c.a, c.b);
  }

  void check_random_cases(int first_seed, int cases, Index most) {
    for (int seed = first_seed; seed < first_seed + cases; ++seed) {
      Dice dice(seed);
      const Device device = queue().device();
      const Shape shape = dice.shape(most);
      ExpressionCase call{queue(), shape};
      const Term first = call.input(dice.type(device), dice.output(shape));
      Composer composer{dice, device, {first}};
      // Every argument must be named.
      Term used = first;
      for (Index k = dice.from(0, 2); k > 0; --k) {
        composer.leaves.push_back(call.input(dice.type(device), dice.input(shape)));
        used = composer.binary(composer.leaves.back(), used);
      }
      if (dice.one_in(4)) {
        const Index rank = std::ssize(shape);
        composer.leaves.push_back(
            rank == 0 || dice.one_in(2)
                ? index_term(shape)
                : index_term(shape, static_cast<int>(dice.from(-rank, rank - 1))));
      }
      composer.leaves.push_back(call.local(used));
      for (Index k = dice.from(1, 2); k > 0; --k) {
        const Term term =
            composer.binary(composer.leaves.back(), composer.any(most > 5000 ? 1 : 2));
        const Type type = dice.one_in(2) ? term.type : dice.type(device);
        call.output(type, dice.output(shape), is_complex(type) ? term : Composer::ordered(term));
      }
      if (dice.one_in(4)) call.overwrite(first, Composer::ordered(composer.any(1)));
      ASSERT_EQ(call.map_fault(), "") << "seed " << seed;
    }
  }
};
ON_EVERY_DEVICE(Maps);

TEST_P(Maps, IntegerOperationsHaveOneResult) {
  for (const std::vector<Type>& types : {std::vector{i8, u16, i32, u64}, {u8, i16, u32, i64}}) {
    Table table{queue(), i64, awkward_integers};
    for (const Type type : types) {
      const Term a = table.call.local(cast(type, table.a));
      const Term b = table.call.local(cast(type, table.b));
      table.add("- ~ ! abs sign square signbit", {a});
      table.add("+ - * / % << >> & | ^ < <= > >= == != min max", {a, b});
    }
    EXPECT_EQ(table.fault(i64), "");
  }
}

TEST_P(Maps, SmallTableOfCastsFromReals) {
  const std::vector<Number> values = numbers(
      {0,           -0.9,        1.9,      -1,        127.5,      128,          -129,
       256,         32768,       65519,    65520,     0x1p31L,    -0x1p31L,     0x1p32L,
       0x1p63L,     -0x1p63L,    0x1p64L,  1e30,      -1e30,      1 + 0x1p-11L, 1 + 0x3p-11L,
       1 + 0x1p-8L, 1 + 0x3p-8L, 0x3p-25L, HUGE_VALL, -HUGE_VALL, NAN});
  for (const Type from : {f32, f64}) {
    if (from == f64 && emulated()) break;
    ExpressionCase call{queue(), {std::ssize(values)}};
    const Term x = call.input(from, {{std::ssize(values)}}, values);
    for (const Type type : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, c32}) {
      call.output(type, {{std::ssize(values)}}, x);
    }
    EXPECT_EQ(call.map_fault(), "");
  }
}

TEST_P(Maps, RealFunctionsMatchTheirDefinitions) {
  check_real_functions(f32);
  if (queue().device().supports(f64)) check_real_functions(f64);
}

TEST_P(Maps, ComplexFunctionsMatchTheirDefinitions) {
  check_complex_functions(c32);
  if (!emulated()) check_complex_functions(c64);
}

TEST_P(Maps, EveryTypeConvertsToEveryOther) {
  std::vector<Type> types = info().types;
  std::erase_if(types, detail::is_encoded);
  const Shape shape{std::ssize(awkward_integers)};
  for (const Type from : sampled(types, 4)) {
    ExpressionCase call{queue(), shape};
    const Term x = call.input(from, {shape}, cast(from, {"", i64, awkward_integers}).values);
    for (const Type type : types) {
      if (!is_complex(from) || is_complex(type) || type == boolean) call.output(type, {shape}, x);
    }
    EXPECT_EQ(call.map_fault(), "");
  }
}

TEST_P(Maps, SmallCasesOfEveryLayout) { check_layouts(f32, 48, 80, 3); }

TEST_P(Maps, LargeCasesOfEveryLayout) {
  check_layouts(f32, 272, 400, 1);
  for (const Type type : {u8, bf16, c64}) check_layouts(type, 144, 272, 7);
}

// Their tiles are made of squares of 4 x 4 or 2 x 2 elements, where sizes and addresses allow.
TEST_P(Maps, ShortTypesAreTransposedInWords) {
  check_sum(u8, {{3, 136, 540}}, {{3, 136, 540}, {0, 2, 1}}, {{136, 1}});
  check_sum(f16, {{70, 262}, {}, {}, 1}, {{70, 262}, {1, 0}}, {{70, 262}});
  check_sum(u8, {{134, 72}}, {{134, 72}, {1, 0}}, {{134, 72}, {1, 0}});
  check_sum(u8, {{136, 72}}, {{136, 72}, {1, 0}, {}, 2}, {{72}});
  check_sum(i16, {{600, 8}, {}, {-1, 2}}, {{600, 8}, {1, 0}}, {{600, 8}, {}, {1, -1}});
}

TEST_P(Maps, SmallRandomCasesMatchTheEvaluator) {
  check_random_cases(0, emulated() ? 2 : 200, 600);
}

TEST_P(Maps, LargeRandomCasesMatchTheEvaluator) {
  check_random_cases(1000, emulated() ? 1 : 30, 100'000);
}

// One program for: an output's offset, a comment, a scalar that no double holds, and f16 widened
// before it is multiplied.
TEST_P(Maps, SmallCasesThatOthersGotWrong) {
  constexpr std::int64_t odd = (std::int64_t{1} << 53) + 1;
  const auto y0 = array<float>({9, 9, 9, 9});
  const auto big = array<std::int64_t>({0});
  const auto wide = array<float>({0});
  Map{"a = x0 + 1; // first\ny0 = a * 2; big += s; wide = h * h;"}(
      queue(), {{"x0", array<float>({1})},
                {"y0", y0.slice(3, 1)},
                {"big", big},
                {"s", odd},
                {"h", array<Float16>({{0x5CB0}})},
                {"wide", wide}});
  EXPECT_THAT(y0.download(queue()), ElementsAre(9, 9, 9, 4));
  EXPECT_THAT(big.download(queue()), ElementsAre(odd));
  EXPECT_THAT(wide.download(queue()), ElementsAre(90000));
}

}  // namespace
}  // namespace headrace::testing
