#include "reference/operations.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <stdexcept>

namespace headrace::reference {

using Bits = std::uint64_t;
using enum Type;

/// Operands, converted to the type that the operation is done in.
struct Inputs {
  Type type;
  Wide a = {}, b = {}, c = {};

  Real x() const { return a.real(); }
  Real y() const { return b.real(); }
  bool is_whole() const { return !is_floating(type); }
  Wide either(Bits whole, Wide other) const { return is_whole() ? wrapped(whole, type) : other; }
  Bits p() const { return is_whole() ? bits_of(x()) : 0; }
  Bits q() const { return is_whole() ? bits_of(y()) : 0; }
  bool shifts_out() const { return y() < 0 || y() >= part_width(type); }
};

/// Which type an operation is done in, and which it gives.
enum class Typing : std::uint8_t {
  common,      ///< the operands' common type
  arithmetic,  ///< the same, but i32 for bools
  floating,    ///< the same, but a floating type for integers
  test,        ///< done in the common type, and gives a bool
  logic,       ///< done on bools
  part,        ///< gives a real for a complex number
  angle,       ///< both `floating` and `part`
  pair,        ///< gives a complex number
  choice,      ///< a bool, and the common type of the other two
};

enum class Accuracy : std::uint8_t {
  exact,
  rounded,  ///< correctly rounded in real types
  close,    ///< the device's own function
};

struct Operation {
  Wide (*value)(const Inputs&);
  Typing typing = Typing::common;
  Accuracy accuracy = Accuracy::exact;
};

namespace {

Real least(Real x, Real y) { return std::isnan(x) || x < y ? x : y; }
Real greatest(Real x, Real y) { return std::isnan(x) || x > y ? x : y; }
Wide times(const Inputs& in, Wide a, Wide b) {
  return is_complex(in.type) ? a * b : a.real() * b.real();
}

Wide quotient(const Inputs& in) {
  if (is_complex(in.type)) return in.a / in.b;
  if (!in.is_whole()) return in.x() / in.y();
  if (in.y() == 0) return 0;
  return wrapped(bits_of((in.x() - std::fmod(in.x(), in.y())) / in.y()), in.type);
}

Wide remainder_of(const Inputs& in) {
  return in.is_whole() && in.y() == 0 ? 0 : std::fmod(in.x(), in.y());
}

Wide sign_of(const Inputs& in) {
  if (in.a == Wide{}) return 0;
  if (is_complex(in.type)) return in.a / std::abs(in.a);
  return std::isnan(in.x()) ? in.x() : std::copysign(1.0L, in.x());
}

#define VALUE(...) [](const Inputs& in) -> Wide { return __VA_ARGS__; }
#define OF_REAL(f) VALUE(std::f(in.x()))
#define OF_REALS(f) VALUE(std::f(in.x(), in.y()))
#define OF_ANY(f) VALUE(is_complex(in.type) ? std::f(in.a) : std::f(in.x()))

const std::map<std::string, Operation>& operations() {
  using enum Typing;
  using enum Accuracy;
  static const std::map<std::string, Operation> table{
      {"+", {VALUE(in.either(in.p() + in.q(), in.a + in.b)), arithmetic, rounded}},
      {"-", {VALUE(in.either(in.p() - in.q(), in.a - in.b)), arithmetic, rounded}},
      {"unary -", {VALUE(in.either(-in.p(), -in.a)), arithmetic}},
      {"unary +", {VALUE(in.a), arithmetic}},
      {"*", {VALUE(in.either(in.p() * in.q(), times(in, in.a, in.b))), arithmetic, rounded}},
      {"square", {VALUE(in.either(in.p() * in.p(), times(in, in.a, in.a))), arithmetic, rounded}},
      {"fma", {VALUE(times(in, in.a, in.b) + in.c), floating, rounded}},
      {"/", {quotient, arithmetic, close}},
      {"%", {remainder_of, arithmetic}},
      {"<<", {VALUE(in.shifts_out() ? 0 : wrapped(in.p() << in.q(), in.type)), arithmetic}},
      {">>",
       {VALUE(std::floor(std::ldexp(in.x(), in.shifts_out() ? -64 : -int(in.y())))), arithmetic}},
      {"&", {VALUE(wrapped(in.p() & in.q(), in.type))}},
      {"|", {VALUE(wrapped(in.p() | in.q(), in.type))}},
      {"^", {VALUE(wrapped(in.p() ^ in.q(), in.type))}},
      {"unary ~", {VALUE(in.type == boolean ? 1 - in.x() : wrapped(~in.p(), in.type))}},
      {"<", {VALUE(in.x() < in.y()), test}},
      {"<=", {VALUE(in.x() <= in.y()), test}},
      {">", {VALUE(in.x() > in.y()), test}},
      {">=", {VALUE(in.x() >= in.y()), test}},
      {"==", {VALUE(in.a == in.b), test}},
      {"!=", {VALUE(in.a != in.b), test}},
      {"&&", {VALUE(in.x() != 0 && in.y() != 0), logic}},
      {"||", {VALUE(in.x() != 0 || in.y() != 0), logic}},
      {"unary !", {VALUE(in.x() == 0), logic}},
      {"?:", {VALUE(in.x() != 0 ? in.b : in.c), choice}},
      {"abs", {VALUE(in.either(in.x() < 0 ? -in.p() : in.p(), std::abs(in.a))), part, rounded}},
      {"sign", {sign_of, common, rounded}},
      {"real", {VALUE(in.x()), part}},
      {"imag", {VALUE(in.a.imag()), part}},
      {"conj", {VALUE(std::conj(in.a))}},
      {"complex", {VALUE(Wide{in.x(), in.y()}), pair}},
      {"isnan", {VALUE(std::isnan(in.x()) || std::isnan(in.a.imag())), test}},
      {"isinf", {VALUE(std::isinf(in.x()) || std::isinf(in.a.imag())), test}},
      {"isfinite", {VALUE(std::isfinite(in.x()) && std::isfinite(in.a.imag())), test}},
      {"signbit", {OF_REAL(signbit), test}},
      {"min", {VALUE(least(in.x(), in.y()))}},
      {"max", {VALUE(greatest(in.x(), in.y()))}},
      {"clamp", {VALUE(least(greatest(in.x(), in.y()), in.c.real()))}},
      {"fmin", {OF_REALS(fmin)}},
      {"fmax", {OF_REALS(fmax)}},
      {"floor", {OF_REAL(floor)}},
      {"ceil", {OF_REAL(ceil)}},
      {"trunc", {OF_REAL(trunc)}},
      {"rint", {OF_REAL(rint)}},
      {"round", {OF_REAL(round)}},
      {"fabs", {OF_REAL(fabs), floating}},
      {"copysign", {OF_REALS(copysign), floating}},
      {"fmod", {remainder_of, floating}},
      {"rsqrt",
       {VALUE(is_complex(in.type) ? 1.0L / std::sqrt(in.a) : 1 / std::sqrt(in.x())), floating,
        close}},
      {"log2",
       {VALUE(is_complex(in.type) ? std::log(in.a) / std::log(2.0L) : std::log2(in.x())), floating,
        close}},
      {"pow",
       {VALUE(is_complex(in.type) ? std::pow(in.a, in.b) : std::pow(in.x(), in.y())), floating,
        close}},
      {"sigmoid", {VALUE(1 / (1 + std::exp(-in.x()))), floating, close}},
      {"arg", {VALUE(std::arg(in.a)), angle, close}},
      {"atan2", {OF_REALS(atan2), floating, close}},
      {"hypot", {OF_REALS(hypot), floating, close}},
      {"cbrt", {OF_REAL(cbrt), floating, close}},
      {"exp2", {OF_REAL(exp2), floating, close}},
      {"expm1", {OF_REAL(expm1), floating, close}},
      {"log1p", {OF_REAL(log1p), floating, close}},
      {"erf", {OF_REAL(erf), floating, close}},
      {"erfc", {OF_REAL(erfc), floating, close}},
      {"sqrt", {OF_ANY(sqrt), floating, close}},
      {"exp", {OF_ANY(exp), floating, close}},
      {"log", {OF_ANY(log), floating, close}},
      {"log10", {OF_ANY(log10), floating, close}},
      {"sin", {OF_ANY(sin), floating, close}},
      {"cos", {OF_ANY(cos), floating, close}},
      {"tan", {OF_ANY(tan), floating, close}},
      {"sinh", {OF_ANY(sinh), floating, close}},
      {"cosh", {OF_ANY(cosh), floating, close}},
      {"tanh", {OF_ANY(tanh), floating, close}},
      {"asin", {OF_ANY(asin), floating, close}},
      {"acos", {OF_ANY(acos), floating, close}},
      {"atan", {OF_ANY(atan), floating, close}},
      {"asinh", {OF_ANY(asinh), floating, close}},
      {"acosh", {OF_ANY(acosh), floating, close}},
      {"atanh", {OF_ANY(atanh), floating, close}}};
  return table;
}

#undef VALUE
#undef OF_REAL
#undef OF_REALS
#undef OF_ANY

Type promoted(Type a, Type b) {
  if (a == b || b == boolean) return a;
  if (a == boolean) return b;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  if (is_floating(a)) {
    const bool is_double = real_type(a) == f64 || real_type(b) == f64;
    if (is_complex(a) || is_complex(b)) return is_double ? c64 : c32;
    return is_double ? f64 : f32;
  }
  if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_signed_integer(b)) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  return b == u8 ? i16 : b == u16 ? i32 : i64;
}

Type complex_type(Type type) { return real_type(type) == f64 ? c64 : c32; }

Type working_type(Typing typing, std::span<const Value> operands) {
  using enum Typing;
  if (typing == logic) return boolean;
  // The arrays meet first, so that each weak number sees their common type.
  Value met{{}, boolean, true};
  for (const bool is_weak : {false, true}) {
    for (const Value& operand : operands.subspan(typing == choice ? 1 : 0)) {
      if (operand.is_weak == is_weak) met = {{}, common_type(met, operand), met.is_weak && is_weak};
    }
  }
  if (typing == floating || typing == angle || typing == pair) {
    return met.is_weak ? promoted(met.type, f64) : floating_type(met.type);
  }
  return typing == arithmetic && met.type == boolean ? i32 : met.type;
}

/// Whether the width of `type` is left to the text as a whole, as docs/expressions.md has it for
/// weak numbers that meet only bools, and for short integers that become reals.
bool has_open_width(Type type, std::span<const Value> operands) {
  const auto is_open = [&](const Value& operand) {
    return operand.has_open_width && is_floating(operand.type) == is_floating(type);
  };
  const auto sets_width = [&](const Value& operand) {
    if (operand.is_weak || operand.type == boolean) return false;
    return !is_floating(type) || is_floating(operand.type) || size_of(operand.type) > 2;
  };
  if (type == boolean || std::ranges::any_of(operands, is_open)) return type != boolean;
  return std::ranges::none_of(operands, sets_width) &&
         (is_floating(type) || std::ranges::any_of(operands, &Value::is_weak));
}

Type result_type(Typing typing, Type type) {
  if (typing == Typing::test) return boolean;
  if (typing == Typing::pair) return complex_type(type);
  return typing == Typing::part || typing == Typing::angle ? real_type(type) : type;
}

/// What a device's rounding or its own function may add to an exact result.
Real own_slack(Accuracy accuracy, Type type, Wide exact) {
  const Wide nearest{rounded(exact.real(), type), rounded(exact.imag(), type)};
  const Real size = std::abs(nearest);
  if (accuracy == Accuracy::exact || !std::isfinite(size)) return 0;
  // Each part of a complex product is a sum of rounded products, unless all are small integers.
  const bool is_exact = nearest == exact && (!is_complex(type) || size <= 0x1p16L);
  if (accuracy == Accuracy::rounded && is_exact) return 0;
  const Real last_places = accuracy == Accuracy::close || is_complex(type) ? 32 : 1;
  // A device may flush subnormal numbers to zero.
  return last_places * epsilon_of(type) * size + (real_type(type) == f64 ? DBL_MIN : FLT_MIN);
}

/// How far the result moves when each operand in turn goes to the edge of its slack.
Real inherited_slack(const Operation& operation, const Inputs& in,
                     const std::array<Number, 3>& numbers, Wide exact) {
  constexpr std::array operands{&Inputs::a, &Inputs::b, &Inputs::c};
  constexpr std::array<Wide, 4> directions{{1, -1, {0, 1}, {0, -1}}};
  Real total = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (numbers[k].slack == 0) continue;
    // Between the edges, an integer's bits can be anything.
    if (!std::isfinite(numbers[k].slack) || (in.is_whole() && numbers[k].slack > 1))
      return HUGE_VALL;
    Real farthest = 0;
    for (const Wide direction : std::span{directions}.first(is_complex(in.type) ? 4 : 2)) {
      Inputs moved = in;
      moved.*operands[k] += direction * numbers[k].slack;
      const bool wraps = operation.value == remainder_of &&
                         std::trunc(moved.x() / moved.y()) != std::trunc(in.x() / in.y());
      if (wraps) farthest = std::max(farthest, std::abs(in.y()));
      const Wide other = operation.value(moved);
      if (other == exact) continue;
      const Real distance = std::abs(other - exact);
      farthest = std::isnan(distance) ? HUGE_VALL : std::max(farthest, distance);
    }
    total += farthest;
  }
  return total;
}

}  // namespace

Type floating_type(Type type) {
  if (is_floating(type)) return type;
  return size_of(type) <= 2 ? f32 : f64;
}

Type common_type(const Value& a, const Value& b) {
  if (a.is_weak == b.is_weak) return promoted(a.type, b.type);
  const Type array = a.is_weak ? b.type : a.type;
  const Type weak = a.is_weak ? a.type : b.type;
  if (is_complex(weak)) return complex_type(floating_type(array));
  if (is_floating(weak)) return floating_type(array);
  return array == boolean && weak != boolean ? i64 : array;
}

Value cast(Type type, const Value& value) {
  return {converted(value.number, value.type, type), compute_type(type)};
}

const Operation& operation_named(std::string_view name, std::size_t operands) {
  const std::string key{name};
  auto found = operations().find(operands == 1 ? "unary " + key : key);
  if (found == operations().end()) found = operations().find(key);
  if (found == operations().end()) throw std::runtime_error{"the reference has no " + key};
  return found->second;
}

Value result_of(const Operation& operation, std::span<const Value> operands) {
  const bool chooses = operation.typing == Typing::choice;
  const bool is_weak = std::ranges::all_of(operands, &Value::is_weak);
  Type type = working_type(operation.typing, operands);
  const bool is_open = !is_weak && has_open_width(type, operands.subspan(chooses ? 1 : 0));
  const bool is_open_real = is_open && is_floating(type);
  if (is_open_real) type = promoted(type, f64);
  const Type narrowest = !is_open_real ? type : is_complex(type) ? c32 : f32;
  std::array<Number, 3> numbers{};
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const bool is_condition = chooses && k == 0;
    numbers[k] = converted(operands[k].number, operands[k].type, is_condition ? boolean : type);
    if (is_open_real) numbers[k].slack += own_slack(Accuracy::rounded, narrowest, numbers[k].value);
  }
  // The branch that is surely not taken counts for nothing, however uncertain it is.
  if (chooses && numbers[0].slack == 0) numbers[numbers[0].value == Wide{} ? 1 : 2].slack = 0;
  const Inputs in{type, numbers[0].value, numbers[1].value, numbers[2].value};
  const Wide exact = operation.value(in);
  Value result{{exact.real() + 0, inherited_slack(operation, in, numbers, exact)},
               result_type(operation.typing, type),
               is_weak,
               is_open && operation.typing != Typing::test};
  auto& [value, slack] = result.number;
  const Real doubt = numbers[0].slack + numbers[1].slack;
  // Equality holds at one point, which the edges of the slack pass over.
  if (operation.typing == Typing::test && doubt > 0 && std::abs(in.a - in.b) <= doubt) slack = 1;
  if (is_open && is_integer(result.type) && std::abs(value.real()) > INT32_MAX) slack = HUGE_VALL;
  if (!is_floating(result.type)) return result;
  value = {rounded(exact.real(), type), rounded(exact.imag(), type)};
  if (slack > 0) slack += epsilon_of(narrowest) * std::abs(value);
  slack += own_slack(operation.accuracy, narrowest, exact);
  if (is_open && std::abs(value) > FLT_MAX) slack = HUGE_VALL;
  return result;
}

}  // namespace headrace::reference
