#include "support/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

namespace headrace::testing {
namespace {

using Real = long double;
using Wide = std::complex<Real>;
using Bits = std::uint64_t;
using enum Type;

constexpr Real infinity = HUGE_VALL;

int width_of(Type type) { return static_cast<int>(8 * size_of(type)); }
Real epsilon_of(Type type) { return real_type(type) == f64 ? DBL_EPSILON : FLT_EPSILON; }

Real lowest(Type type) {
  if (is_floating(type)) return -infinity;
  return is_signed_integer(type) ? -std::ldexp(1.0L, width_of(type) - 1) : 0;
}

Real highest(Type type) {
  if (is_floating(type)) return infinity;
  return type == boolean ? 1 : std::ldexp(1.0L, width_of(type)) - 1 + lowest(type);
}

Bits bits_of(Real x) { return x < 0 ? static_cast<Bits>(static_cast<Index>(x)) : Bits(x); }

Real wrapped(Bits bits, Type type) {
  const int spare = 64 - width_of(type);
  if (is_signed_integer(type)) return static_cast<Real>(static_cast<Index>(bits << spare) >> spare);
  return static_cast<Real>(bits << spare >> spare);
}

Real rounded(Real x, Type type) {
  if (real_type(type) == f64) return static_cast<double>(x);
  if (size_of(type) != 2 || x == 0 || !std::isfinite(x)) return static_cast<float>(x);
  const int unit =
      type == f16 ? std::max(std::ilogb(x), -14) - 10 : std::max(std::ilogb(x), -126) - 7;
  const Real result = std::ldexp(std::rint(std::ldexp(x, -unit)), unit);
  return std::abs(result) > (type == f16 ? 65504 : FLT_MAX) ? x * infinity : result;
}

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

/// Operands, converted to the type that the operation is done in.
struct In {
  Type type;
  Wide a = {}, b = {}, c = {};

  Real x() const { return a.real(); }
  Real y() const { return b.real(); }
  bool is_whole() const { return !is_floating(type); }
  Wide either(Bits whole, Wide other) const { return is_whole() ? wrapped(whole, type) : other; }
  Bits p() const { return is_whole() ? bits_of(x()) : 0; }
  Bits q() const { return is_whole() ? bits_of(y()) : 0; }
  bool shifts_out() const { return y() < 0 || y() >= width_of(type); }
};

Real least(Real x, Real y) { return std::isnan(x) || x < y ? x : y; }
Real greatest(Real x, Real y) { return std::isnan(x) || x > y ? x : y; }
Wide times(const In& in, Wide a, Wide b) {
  return is_complex(in.type) ? a * b : a.real() * b.real();
}

Wide quotient(const In& in) {
  if (is_complex(in.type)) return in.a / in.b;
  if (!in.is_whole()) return in.x() / in.y();
  if (in.y() == 0) return 0;
  return wrapped(bits_of((in.x() - std::fmod(in.x(), in.y())) / in.y()), in.type);
}

enum class Accuracy : std::uint8_t {
  exact,
  fusable,  ///< exact unless it rounds, which a device may put off
  close,
};

struct Rule {
  Wide (*value)(const In&);
  Accuracy accuracy = Accuracy::exact;
};

#define VALUE(...) [](const In& in) -> Wide { return __VA_ARGS__; }
#define OF_REAL(f, accuracy)                \
  {                                         \
    #f, { VALUE(std::f(in.x())), accuracy } \
  }
#define OF_REALS(f, accuracy)                       \
  {                                                 \
    #f, { VALUE(std::f(in.x(), in.y())), accuracy } \
  }
#define OF_ANY(f)                                                             \
  {                                                                           \
    #f, { VALUE(is_complex(in.type) ? std::f(in.a) : std::f(in.x())), close } \
  }

const std::map<std::string, Rule>& rules() {
  using enum Accuracy;
  static const std::map<std::string, Rule> table{
      {"+", {VALUE(in.either(in.p() + in.q(), in.a + in.b))}},
      {"-", {VALUE(in.either(in.p() - in.q(), in.a - in.b))}},
      {"unary -", {VALUE(in.either(-in.p(), -in.a))}},
      {"*", {VALUE(in.either(in.p() * in.q(), times(in, in.a, in.b))), fusable}},
      {"square", {VALUE(in.either(in.p() * in.p(), times(in, in.a, in.a))), fusable}},
      {"fma", {VALUE(times(in, in.a, in.b) + in.c), fusable}},
      {"/", {quotient, close}},
      {"%", {VALUE(in.y() == 0 ? 0 : std::fmod(in.x(), in.y()))}},
      {"<<", {VALUE(in.shifts_out() ? 0 : wrapped(in.p() << in.q(), in.type))}},
      {">>", {VALUE(std::floor(std::ldexp(in.x(), in.shifts_out() ? -64 : -int(in.y()))))}},
      {"&", {VALUE(wrapped(in.p() & in.q(), in.type))}},
      {"|", {VALUE(wrapped(in.p() | in.q(), in.type))}},
      {"^", {VALUE(wrapped(in.p() ^ in.q(), in.type))}},
      {"unary ~", {VALUE(in.type == boolean ? 1 - in.x() : wrapped(~in.p(), in.type))}},
      {"<", {VALUE(in.x() < in.y())}},
      {"<=", {VALUE(in.x() <= in.y())}},
      {">", {VALUE(in.x() > in.y())}},
      {">=", {VALUE(in.x() >= in.y())}},
      {"==", {VALUE(in.a == in.b)}},
      {"!=", {VALUE(in.a != in.b)}},
      {"&&", {VALUE(in.x() != 0 && in.y() != 0)}},
      {"||", {VALUE(in.x() != 0 || in.y() != 0)}},
      {"unary !", {VALUE(in.x() == 0)}},
      {"?:", {VALUE(in.x() != 0 ? in.b : in.c)}},
      {"abs", {VALUE(in.either(in.x() < 0 ? -in.p() : in.p(), std::abs(in.a)))}},
      {"sign",
       {VALUE(in.a == Wide{}        ? 0
              : is_complex(in.type) ? in.a / std::abs(in.a)
              : std::isnan(in.x())  ? in.x()
                                    : std::copysign(1.0L, in.x()))}},
      {"real", {VALUE(in.x())}},
      {"imag", {VALUE(in.a.imag())}},
      {"conj", {VALUE(std::conj(in.a))}},
      {"complex", {VALUE(Wide{in.x(), in.y()})}},
      {"isnan", {VALUE(std::isnan(in.x()) || std::isnan(in.a.imag()))}},
      {"isinf", {VALUE(std::isinf(in.x()) || std::isinf(in.a.imag()))}},
      {"isfinite", {VALUE(std::isfinite(in.x()) && std::isfinite(in.a.imag()))}},
      {"min", {VALUE(least(in.x(), in.y()))}},
      {"max", {VALUE(greatest(in.x(), in.y()))}},
      {"clamp", {VALUE(least(greatest(in.x(), in.y()), in.c.real()))}},
      {"rsqrt",
       {VALUE(is_complex(in.type) ? 1.0L / std::sqrt(in.a) : 1 / std::sqrt(in.x())), close}},
      {"log2",
       {VALUE(is_complex(in.type) ? std::log(in.a) / std::log(2.0L) : std::log2(in.x())), close}},
      {"pow",
       {VALUE(is_complex(in.type) ? std::pow(in.a, in.b) : std::pow(in.x(), in.y())), close}},
      {"sigmoid", {VALUE(1 / (1 + std::exp(-in.x()))), close}},
      {"arg", {VALUE(std::arg(in.a)), close}},
      OF_REAL(floor, exact),
      OF_REAL(ceil, exact),
      OF_REAL(trunc, exact),
      OF_REAL(rint, exact),
      OF_REAL(round, exact),
      OF_REAL(signbit, exact),
      OF_REAL(fabs, exact),
      OF_REAL(cbrt, close),
      OF_REAL(exp2, close),
      OF_REAL(expm1, close),
      OF_REAL(log1p, close),
      OF_REAL(erf, close),
      OF_REAL(erfc, close),
      OF_REALS(fmin, exact),
      OF_REALS(fmax, exact),
      OF_REALS(copysign, exact),
      OF_REALS(fmod, exact),
      OF_REALS(atan2, close),
      OF_REALS(hypot, close),
      OF_ANY(sqrt),
      OF_ANY(exp),
      OF_ANY(log),
      OF_ANY(log10),
      OF_ANY(sin),
      OF_ANY(cos),
      OF_ANY(tan),
      OF_ANY(sinh),
      OF_ANY(cosh),
      OF_ANY(tanh),
      OF_ANY(asin),
      OF_ANY(acos),
      OF_ANY(atan),
      OF_ANY(asinh),
      OF_ANY(acosh),
      OF_ANY(atanh)};
  return table;
}

Type working_type(const std::string& name, const std::vector<Term>& operands) {
  Type type = boolean;
  if (is_among(name, "&& || !")) return type;
  for (std::size_t k = name == "?:" ? 1 : 0; k < operands.size(); ++k) {
    if (!operands[k].is_weak) type = promoted(type, operands[k].type);
  }
  return type == boolean && is_among(name, "+ - * / % << >>") ? i32 : type;
}

Type result_type(const std::string& name, Type type) {
  if (is_among(name, "< <= > >= == != isnan isinf isfinite signbit")) return boolean;
  if (name == "complex") return type == f64 ? c64 : c32;
  return is_among(name, "abs real imag arg") ? real_type(type) : type;
}

std::string spelling(const std::string& name, const std::vector<Term>& operands) {
  const std::string& first = operands[0].text;
  if (name == "?:") return fmt::format("({} ? {} : {})", first, operands[1].text, operands[2].text);
  if (name[0] < 'a' || name[0] > 'z') {
    return operands.size() == 1 ? fmt::format("({}{})", name, first)
                                : fmt::format("({} {} {})", first, name, operands[1].text);
  }
  std::string text = name + "(" + first;
  for (std::size_t k = 1; k < operands.size(); ++k) text += ", " + operands[k].text;
  return text + ")";
}

/// The fold of the terms that it has been given.
class Accumulator {
 public:
  enum Kind : std::uint8_t {
    sum,
    prod,
    min,
    max,
    argmin,
    argmax,
    any,
    all,
    mean,
    var,
    bit_xor,
    affine
  };

  Accumulator(Kind kind, Type type) : kind_{kind}, type_{type} {
    if (kind == prod || kind == all) value_ = 1;
    if (kind == affine) value_ = 0x10000;
    if (kind == min) value_ = highest(type);
    if (kind == max) value_ = lowest(type);
  }

  void add(Wide term) {
    const In in{type_, value_, term};
    const Real x = term.real();
    switch (kind_) {
      case prod: value_ = in.either(in.p() * in.q(), value_ * term); break;
      case min: value_ = least(in.x(), x); break;
      case max: value_ = greatest(in.x(), x); break;
      case argmin:
      case argmax:
        if (place_ < 0 || (!std::isnan(in.x()) && !(kind_ == argmin ? x >= in.x() : x <= in.x()))) {
          value_ = term;
          place_ = count_;
        }
        break;
      case any: value_ = in.x() != 0 || term != Wide{}; break;
      case all: value_ = in.x() != 0 && term != Wide{}; break;
      case bit_xor: value_ = wrapped(in.p() ^ in.q(), type_); break;
      case affine:
        value_ = wrapped(
            (in.p() >> 16) * (in.q() >> 16) << 16 | ((in.p() * (in.q() >> 16) + in.q()) & 0xFFFF),
            u32);
        break;
      default: value_ = in.either(in.p() + in.q(), value_ + term);
    }
    squares_ += std::norm(term);
    ++count_;
  }

  /// The tests' terms are small, so that sums are exact in any order.
  Number result() const {
    if (kind_ == argmin || kind_ == argmax) return {place_};
    if (kind_ != mean && kind_ != var) return {value_};
    const Wide average = is_complex(type_) ? value_ / count_ : value_.real() / count_;
    if (count_ == 0) return {kind_ == mean ? average : average.real()};
    const Real power = squares_ / count_;
    if (kind_ == mean) return {average, 8 * epsilon_of(type_) * std::sqrt(power)};
    return {power - std::norm(average), (16 + std::sqrt(count_)) * epsilon_of(type_) * power};
  }

 private:
  Kind kind_;
  Type type_;
  Wide value_;
  Real squares_ = 0;
  Real count_ = 0;
  Real place_ = -1;
};

/// The text and the type of a fold, and its state before any term.
std::pair<Term, Accumulator> begin_fold(const std::string& fold, const Term& term) {
  const std::vector<std::string> names{"sum", "prod", "min",  "max", "argmin", "argmax",
                                       "any", "all",  "mean", "var", "xor",    "affine"};
  const auto kind = static_cast<Accumulator::Kind>(std::ranges::find(names, fold) - names.begin());
  Type carried = term.type;
  if (is_among(fold, "sum prod") && !is_floating(carried)) {
    carried = is_unsigned_integer(carried) ? u64 : i64;
  }
  Term result{fmt::format("{}({})", fold, term.text), carried, {}};
  if (is_among(fold, "argmin argmax")) result.type = i64;
  if (is_among(fold, "any all")) result.type = boolean;
  if (fold == "var") result.type = real_type(carried);
  if (fold == "xor") result.text = fmt::format("fold({}, 0, p, q, p ^ q)", term.text);
  if (fold == "affine") {
    result.text = fmt::format(
        "fold({}, 0x10000, p, q, (p >> 16) * (q >> 16) << 16 | (p * (q >> 16) + q) & 0xFFFF)",
        term.text);
  }
  return {result, {kind, carried}};
}

/// The number of the line along `axes` that element k is on.
Index line_of(Index k, const Shape& shape, const Shape& axes) {
  Index line = 0;
  Index lines = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; k /= shape[axis--]) {
    if (std::ranges::find(axes, axis) != axes.end()) continue;
    line += k % shape[axis] * lines;
    lines *= shape[axis];
  }
  return line;
}

Index count_lines(Shape shape, const Shape& axes) {
  for (const Index axis : axes) shape[axis] = 1;
  return count_of(shape);
}

}  // namespace

bool is_among(const std::string& name, const std::string& names) {
  return (" " + names + " ").find(" " + name + " ") != std::string::npos;
}

Index count_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

Number converted(const Number& number, Type from, Type type) {
  if (from == type) return number;
  const Real x = number.value.real();
  if (is_floating(type)) {
    const Wide value{rounded(x, type), is_complex(type) ? rounded(number.value.imag(), type) : 0};
    if (number.slack == 0) return {value};
    const Real step = size_of(type) == 2 ? 0x1p-7L : epsilon_of(type);
    return {value,
            std::isfinite(std::abs(value)) ? number.slack + step * std::abs(value) : infinity};
  }
  const Real slack = number.slack == 0 ? 0 : infinity;
  if (type == boolean) return {Real(number.value != Wide{}), slack};
  if (!is_floating(from)) return {wrapped(bits_of(x), type), slack};
  // Adding 0 turns -0 into 0.
  return {std::isnan(x) ? 0 : std::clamp(std::trunc(x), lowest(type), highest(type)) + 0, slack};
}

Term literal(int value) { return {std::to_string(value), i64, {{Real(value)}}, true}; }

Term index_term(const Shape& shape) {
  Term term{"index()", i64, {}};
  for (Index k = 0; k < count_of(shape); ++k) term.values.push_back({Real(k)});
  return term;
}

Term index_term(const Shape& shape, int axis) {
  Term term{fmt::format("index({})", axis), i64, {}};
  const auto own = (axis < 0 ? shape.end() : shape.begin()) + axis;
  const Index inner = count_of({own + 1, shape.end()});
  for (Index k = 0, n = count_of(shape); k < n; ++k)
    term.values.push_back({Real(k / inner % *own)});
  return term;
}

Term cast(Type type, const Term& term) {
  Term result{fmt::format("{}({})", name_of(type), term.text), compute_type(type), term.values};
  for (Number& number : result.values) number = converted(number, term.type, type);
  return result;
}

bool can_meet(Type a, Type b) {
  return !(a == u64 && is_signed_integer(b)) && !(b == u64 && is_signed_integer(a));
}

Term operation(const std::string& name, const std::vector<Term>& operands) {
  const bool is_unary = operands.size() == 1 && is_among(name, "- ~ !");
  Rule rule = rules().at(is_unary ? "unary " + name : name);
  const Type type = working_type(name, operands);
  if (is_complex(type) && is_among(name, "abs sign")) rule.accuracy = Accuracy::close;
  const bool chooses = name == "?:";
  Term result{spelling(name, operands), result_type(name, type), {}};
  result.values.resize(std::ranges::find(operands, false, &Term::is_weak)->values.size());
  for (std::size_t k = 0; k < result.values.size(); ++k) {
    std::array<Number, 3> in{};
    for (std::size_t j = 0; j < operands.size(); ++j) {
      const Term& operand = operands[j];
      in[j] = converted(operand.values[operand.is_weak ? 0 : k], operand.type,
                        chooses && j == 0 ? boolean : type);
    }
    const Wide exact = rule.value({type, in[0].value, in[1].value, in[2].value});
    Number& number = result.values[k];
    if (is_floating(result.type)) {
      number.value = {rounded(exact.real(), type), rounded(exact.imag(), type)};
      const bool is_close = rule.accuracy == Accuracy::close ||
                            (rule.accuracy == Accuracy::fusable && number.value != exact);
      const Real size = is_close ? std::abs(number.value) : infinity;
      // A device may flush denormals.
      if (std::isfinite(size)) number.slack = 32 * epsilon_of(type) * size + FLT_MIN;
      // The parts of a complex product are rounded one by one.
      if (is_complex(type) && rule.accuracy == Accuracy::fusable && std::norm(exact) > 0x1p32L) {
        number.slack = 32 * epsilon_of(type) * std::abs(exact);
      }
    } else {
      number.value = exact.real() + 0;
    }
    if (in[0].slack + in[1].slack + in[2].slack != 0) number.slack = infinity;
  }
  return result;
}

Term reduced(const std::string& fold, const Term& term, const Shape& shape, const Shape& axes) {
  auto [result, empty] = begin_fold(fold, term);
  std::vector lines(count_lines(shape, axes), empty);
  for (Index k = 0; k < std::ssize(term.values); ++k) {
    lines[line_of(k, shape, axes)].add(term.values[k].value);
  }
  for (const Accumulator& line : lines) result.values.push_back(line.result());
  return result;
}

Term scanned(const std::string& fold, const Term& term, const Shape& shape, int axis,
             Prefix prefix) {
  auto [result, empty] = begin_fold(fold, term);
  const Shape axes{axis};
  std::vector lines(count_lines(shape, axes), empty);
  for (Index k = 0; k < std::ssize(term.values); ++k) {
    Accumulator& line = lines[line_of(k, shape, axes)];
    if (prefix == exclusive) result.values.push_back(line.result());
    line.add(term.values[k].value);
    if (prefix == inclusive) result.values.push_back(line.result());
  }
  return result;
}

}  // namespace headrace::testing
