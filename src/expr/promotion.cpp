#include "expr/promotion.hpp"

#include <algorithm>
#include <optional>

#include "core/type.hpp"
#include "expr/encodings.hpp"

namespace headrace::expr {
namespace {

bool fits(Bits value, Type from, Type type) {
  const Index spare_bits = 64 - 8 * size_of(type);
  const Bits largest = ~Bits{0} >> (spare_bits + (is_signed_integer(type) ? 1 : 0));
  const bool is_negative = from == Type::i64 && value >> 63 != 0;
  return is_negative ? is_signed_integer(type) && ~value <= largest : value <= largest;
}

Number converted(Number number, Type part) {
  return {converted(number.re, part), number.im ? converted(number.im, part) : number.im};
}

/// Weak types rise in this order.
int weak_rank(Type type) {
  return type == Type::boolean ? 0 : type == Type::i64 ? 1 : type == Type::u64 ? 2 : 3;
}

}  // namespace

void require_fit(const Source& source, int position, Bits value, Type from, Type type) {
  if (fits(value, from, type)) return;
  source.reject(
      position, "{} does not fit {}, the type that it meets: cast one of the two",
      from == Type::i64 ? std::to_string(static_cast<Index>(value)) : std::to_string(value),
      name_of(type));
}

Type Promotion::real_for(Type integer) const {
  return size_of(integer) <= 2 && !has_fp64_ ? Type::f32 : Type::f64;
}

Type Promotion::promoted(Type a, Type b, int position) const {
  if (a == Type::boolean || b == Type::boolean) return a == Type::boolean ? b : a;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_signed_integer(b)) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  if (b == Type::u64)
    source_.reject(position, "no integer type holds both {} and u64: cast one of the two",
                   name_of(a));
  return b == Type::u8 ? Type::i16 : b == Type::u16 ? Type::i32 : Type::i64;
}

Type Promotion::common_type(std::span<const Number> numbers, int position) const {
  std::optional<Type> strong;
  Type weak = Type::boolean;
  for (const Number& number : numbers) {
    const Type type = number.re.type();
    if (!number.is_weak) strong = promoted(strong.value_or(type), type, position);
    if (number.is_weak && weak_rank(type) > weak_rank(weak)) weak = type;
  }
  if (!strong) return weak;
  if (is_floating(weak) && !is_floating(*strong)) return real_for(*strong);
  return strong == Type::boolean && is_integer(weak) ? Type::i32 : *strong;
}

Number Promotion::with_parts(Number number, Type type, bool wraps, int position) {
  const Value value = number.re;
  if (number.is_weak && !wraps && is_integer(value.type()) && is_integer(type) &&
      value.type() != type) {
    const Instruction& instruction = (*value.graph)[value];
    if (instruction.op == Op::constant) {
      require_fit(source_, position, instruction.value, value.type(), type);
    } else {
      narrowings_.push_back({value, type, position});
    }
  }
  return converted(number, type);
}

void Promotion::unify(std::string_view name, Domain domain, std::span<Number> numbers,
                      int position) {
  using enum Domain;
  const bool are_weak = std::ranges::all_of(numbers, &Number::is_weak);
  const bool needs_integers = domain == bits || domain == shift;
  Type type = common_type(numbers, position);
  if (needs_integers && is_floating(type)) source_.reject(position, "{} takes only integers", name);
  if ((domain == ordered || domain == reals || domain == real_floating) &&
      std::ranges::any_of(numbers, &Number::is_complex)) {
    source_.reject(position, "{} does not take a complex number", name);
  }
  if ((domain == floating || domain == real_floating) && !is_floating(type)) {
    type = are_weak ? Type::f64 : real_for(type);
  }
  if ((domain == arithmetic || domain == reals || domain == shift) && type == Type::boolean) {
    type = are_weak ? Type::i64 : Type::i32;
  }
  for (Number& number : numbers) {
    number = with_parts(number, type, domain == bits, position);
    number.is_weak = are_weak;
  }
}

Number Promotion::call(const Function& function, Numbers arguments, int position) {
  std::span<Number> rest{arguments.data(), static_cast<std::size_t>(function.arity)};
  const bool are_weak = std::ranges::all_of(rest, &Number::is_weak);
  const std::size_t truths = function.domain == Domain::truth    ? rest.size()
                             : function.domain == Domain::choice ? 1
                                                                 : 0;
  for (Number& number : rest.first(truths)) number = is_nonzero(number);
  rest = rest.subspan(truths);
  if (!are_weak && std::ranges::all_of(rest, &Number::is_weak)) {
    for (Number& number : rest) number = settled(number);
  }
  unify(function.name, function.domain, rest, position);
  Number result = function.lower(arguments);
  result.is_weak = are_weak;
  return result;
}

Number Promotion::settled(Number number) const {
  if (!number.is_weak) return number;
  const Instruction& instruction = (*number.re.graph)[number.re];
  Type type = instruction.type;
  if (is_floating(type)) type = real_for(Type::boolean);
  if (is_integer(type) && instruction.op == Op::constant &&
      fits(instruction.value, type, Type::i32))
    type = Type::i32;
  return converted(number, type);
}

Number Promotion::stored(Number number, Type type, int position) {
  if (type == Type::boolean) return is_nonzero(number);
  if (number.im && !is_complex(type)) {
    source_.reject(position, "a complex number cannot become {}: use real or abs", name_of(type));
  }
  if (detail::is_encoded(type)) return encoded(converted(number.re, Type::f32), type);
  number = with_parts(number, real_type(type), false, position);
  if (is_complex(type)) number.im = number.imaginary();
  return number;
}

Number Promotion::cast(Number number, Type type, int position) {
  number.is_weak = false;
  return converted(stored(number, type, position), real_type(compute_type(type)));
}

}  // namespace headrace::expr
