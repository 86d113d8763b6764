#include "lang/promotion.hpp"

#include <algorithm>
#include <cfloat>
#include <optional>

#include "ir/arithmetic.hpp"
#include "ir/conversion.hpp"

namespace headrace::lang {
namespace {

using ir::Bits;
using ir::Op;
using ir::Value;

bool fits(Bits value, Type from, Type type) {
  const Index spare_bits = 64 - 8 * size_of(type);
  const Bits largest = ~Bits{0} >> (spare_bits + (is_signed_integer(type) ? 1 : 0));
  const bool is_negative = from == Type::i64 && value >> 63 != 0;
  return is_negative ? is_signed_integer(type) && ~value <= largest : value <= largest;
}

/// Weak types rise in this order.
int weak_rank(Type type) {
  return type == Type::boolean ? 0 : type == Type::i64 ? 1 : type == Type::u64 ? 2 : 3;
}

std::optional<Bits> constant_of(Value value) {
  const ir::Instruction& instruction = (*value.graph)[value];
  return instruction.op == Op::constant ? std::optional{instruction.value} : std::nullopt;
}

/// Whether this f64 is a literal that an f32 would turn into an infinity or 0.
bool leaves_f32(Value part) {
  const double size = part ? std::abs(ir::from_bits<double>(constant_of(part).value_or(0))) : 0;
  return std::isfinite(size) && size != 0 && (size > FLT_MAX || size < FLT_TRUE_MIN);
}

Strength strongest(std::span<const Quantity> quantities) {
  Strength strength = Strength::weak;
  for (const Quantity& quantity : quantities) strength = std::max(strength, quantity.strength);
  return strength;
}

/// A bound on the size that an integer instruction's result would have if it did not wrap round.
double bound_from(const ir::Instruction& instruction, std::span<const double> earlier) {
  const auto of = [&](int k) { return earlier[instruction.inputs[k]]; };
  if (instruction.type == Type::boolean) return 1;
  switch (instruction.op) {
    case Op::constant:
      return instruction.type == Type::i32
                 ? std::abs(static_cast<double>(ir::from_bits<std::int32_t>(instruction.value)))
                 : HUGE_VAL;
    case Op::convert:
    case Op::negate:
    case Op::abs:
    case Op::divide:
    case Op::remainder:
    case Op::shift_right: return of(0);
    case Op::bit_not: return of(0) + 1;
    case Op::add:
    case Op::subtract: return of(0) + of(1);
    case Op::multiply: return of(0) * of(1);
    case Op::shift_left: return of(0) * std::exp2(of(1));
    case Op::min:
    case Op::max: return std::max(of(0), of(1));
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return std::min(2 * std::max(of(0), of(1)), 0x1p31 - 1);
    case Op::select: return std::max(of(1), of(2));
    default: return HUGE_VAL;
  }
}

}  // namespace

void Check::require(const Source& source, Bits first, Bits second) const {
  const auto text = [&](Bits value) {
    return from == Type::i64 ? std::to_string(static_cast<Index>(value)) : std::to_string(value);
  };
  if (kind == Kind::fits) {
    if (fits(first, from, type)) return;
    source.reject(position, "{} does not fit {}, the type that it meets: cast one of the two",
                  text(first), name_of(type));
  }
  if (second != 0 && ir::evaluate({Op::remainder, from}, from, {first, second}) == 0) return;
  source.reject(position,
                "{0} / {1} divides two plain integers, and would drop a remainder: write "
                "1.0 * {0} / {1} for the ratio, or i64({0}) / {1} for the whole part",
                text(first), text(second));
}

void Promotion::start_output(bool is_wide) {
  is_wide_ = is_wide;
  needs_wide_ = false;
}

Type Promotion::real_for(Type integer) const {
  return size_of(integer) <= 2 && !is_wide_ ? Type::f32 : Type::f64;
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

Type Promotion::common_type(std::span<const Quantity> quantities, int position) const {
  std::optional<Type> firm;
  Type weak = Type::boolean;
  for (const Quantity& quantity : quantities) {
    const Type type = quantity.re.type();
    if (!quantity.is_weak()) firm = promoted(firm.value_or(type), type, position);
    if (quantity.is_weak() && weak_rank(type) > weak_rank(weak)) weak = type;
  }
  if (!firm) return weak;
  return is_floating(weak) && !is_floating(*firm) ? real_for(*firm) : *firm;
}

double Promotion::bound_of(Value integer) {
  const std::span<const ir::Instruction> code = integer.graph->code();
  while (bounds_.size() < code.size()) bounds_.push_back(bound_from(code[bounds_.size()], bounds_));
  return bounds_[integer.id];
}

void Promotion::require(const Check& check, Value first, Value second) {
  const std::optional<Bits> a = constant_of(first);
  const std::optional<Bits> b = constant_of(second);
  if (a && b) return check.require(source_, *a, *b);
  for (std::size_t k = 0; k < checks_.size(); ++k) {
    if (checks_[k].kind == check.kind && checks_[k].type == check.type &&
        checked_values_[2 * k].id == first.id && checked_values_[2 * k + 1].id == second.id) {
      return;
    }
  }
  checks_.push_back(check);
  checked_values_.insert(checked_values_.end(), {first, second});
}

void Promotion::require_fit(const Quantity& quantity, Type type, int position) {
  const Type from = quantity.re.type();
  if (quantity.is_weak() && is_integer(from) && is_integer(type) && from != type)
    require({Check::Kind::fits, from, type, position}, quantity.re, quantity.re);
}

/// For a weak number that becomes loose.
void Promotion::note_range(const Quantity& weak) {
  if (is_floating(weak.re.type()) && (leaves_f32(weak.re) || leaves_f32(weak.im)))
    needs_wide_ = true;
}

/// For quantities that meet in `type`.
void Promotion::note_lost_digits(std::span<const Quantity> quantities, Type type) {
  const auto is_loose_f32 = [](const Quantity& quantity) {
    return quantity.strength == Strength::loose && quantity.re.type() == Type::f32;
  };
  const auto is_long_integer = [&](const Quantity& quantity) {
    const Type own = quantity.re.type();
    return !quantity.is_weak() && is_integer(own) && size_of(own) >= 4 &&
           (quantity.strength == Strength::strong || bound_of(quantity.re) > 0x1p24);
  };
  const auto is_strong_real = [](const Quantity& quantity) {
    return quantity.strength == Strength::strong && is_floating(quantity.re.type());
  };
  const bool has_more_digits =
      size_of(real_type(type)) == 8 || (std::ranges::any_of(quantities, is_long_integer) &&
                                        std::ranges::none_of(quantities, is_strong_real));
  needs_wide_ = needs_wide_ || (has_more_digits && std::ranges::any_of(quantities, is_loose_f32));
}

void Promotion::unify(std::string_view name, Domain domain, std::span<Quantity> quantities,
                      int position) {
  using enum Domain;
  const Strength strength = strongest(quantities);
  const bool are_weak = strength == Strength::weak;
  for (Quantity& quantity : quantities) {
    const bool meets_no_array = strength == Strength::loose && quantity.is_weak();
    if (meets_no_array && !is_floating(common_type(quantities, position)))
      quantity = settled(quantity);
  }
  Type type = common_type(quantities, position);
  if ((domain == bits || domain == shift) && is_floating(type))
    source_.reject(position, "{} takes only integers", name);
  if ((domain == ordered || domain == reals || domain == real_floating) &&
      std::ranges::any_of(quantities, &Quantity::is_complex)) {
    source_.reject(position, "{} does not take a complex number", name);
  }
  if ((domain == floating || domain == real_floating) && !is_floating(type)) {
    type = are_weak ? Type::f64 : real_for(type);
  }
  if ((domain == arithmetic || domain == reals || domain == shift) && type == Type::boolean) {
    type = are_weak ? Type::i64 : Type::i32;
  }
  note_lost_digits(quantities, type);
  for (Quantity& quantity : quantities) {
    if (domain != bits) require_fit(quantity, type, position);
    if (strength == Strength::loose && quantity.is_weak()) note_range(quantity);
    quantity = {converted(quantity, type), strength};
  }
}

Quantity Promotion::call(const Function& function, std::span<const Quantity> arguments,
                         int position) {
  const std::size_t truths = function.domain == Domain::truth    ? arguments.size()
                             : function.domain == Domain::choice ? 1
                                                                 : 0;
  const bool are_weak = strongest(arguments) == Strength::weak;
  std::vector<Quantity> rest(arguments.begin() + static_cast<Index>(truths), arguments.end());
  if (!are_weak && strongest(rest) == Strength::weak) {
    for (Quantity& quantity : rest) quantity = settled(quantity);
  }
  unify(function.name, function.domain, rest, position);
  if (are_weak && function.name == "/" && is_integer(rest[0].re.type())) {
    const Type type = rest[0].re.type();
    require({Check::Kind::divides, type, type, position}, rest[0].re, rest[1].re);
  }

  Numbers numbers;
  std::ranges::transform(arguments.first(truths), numbers.begin(), ir::is_nonzero);
  std::ranges::copy(rest, numbers.begin() + truths);
  const Quantity result{function.lower(numbers),
                        are_weak ? Strength::weak : std::max(strongest(rest), Strength::loose)};
  const bool may_wrap = result.strength == Strength::loose && result.type() == Type::i32 &&
                        !(bound_of(result.re) < 0x1p31);
  if (!may_wrap) return result;
  for (std::size_t k = truths; k < arguments.size(); ++k)
    numbers[k] = converted(numbers[k], Type::i64);
  return {function.lower(numbers), Strength::loose};
}

Quantity Promotion::settled(const Quantity& quantity) {
  if (!quantity.is_weak()) return quantity;
  Type type = quantity.re.type();
  note_range(quantity);
  if (is_floating(type)) type = real_for(Type::boolean);
  const std::optional<Bits> literal = constant_of(quantity.re);
  if (is_integer(type) && literal && fits(*literal, type, Type::i32)) type = Type::i32;
  return {converted(quantity, type), Strength::loose};
}

void Promotion::require_storable(const Quantity& quantity, Type type, int position) {
  if (quantity.im && !is_complex(type) && type != Type::boolean) {
    source_.reject(position, "a complex number cannot become {}: use real or abs", name_of(type));
  }
  note_lost_digits({&quantity, 1}, type);
  require_fit(quantity, type, position);
}

Quantity Promotion::cast(Quantity quantity, Type type, int position) {
  if (quantity.is_weak()) quantity.strength = Strength::strong;  // a cast wraps it
  require_storable(quantity, type, position);
  return ir::cast(quantity, type);
}

}  // namespace headrace::lang
