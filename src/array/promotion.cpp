#include "array/promotion.hpp"

#include "core/fail.hpp"
#include "ir/arithmetic.hpp"
#include "ir/conversion.hpp"

namespace headrace::array {
namespace {

Type complex_of(Type real) { return real == Type::f64 ? Type::c64 : Type::c32; }

/// The narrowest real that holds a bool or an integer, or nearly does.
Type real_for(Type integer) {
  return size_of(integer) == 1 ? Type::f16 : size_of(integer) == 2 ? Type::f32 : Type::f64;
}

Type on_device(Type type, Device device) {
  if (real_type(type) != Type::f64 || device.supports(Type::f64)) return type;
  return type == Type::f64 ? Type::f32 : Type::c32;
}

int kind_of_number(const Operand::Number& number) {
  constexpr std::array kinds{0, 1, 1, 2, 3};
  return kinds[number.index()];
}

}  // namespace

int kind_of(Type type) {
  return type == Type::boolean ? 0 : is_complex(type) ? 3 : is_floating(type) ? 2 : 1;
}

Type widest_real(Device device) { return on_device(Type::f64, device); }

Type default_type(const Operand::Number& number, Device device) {
  constexpr std::array types{Type::boolean, Type::i64, Type::f64, Type::c64};
  const bool needs_u64 = kind_of_number(number) == 1 && overflows(number, Type::i64);
  return needs_u64 ? Type::u64 : on_device(types[kind_of_number(number)], device);
}

Type common_type(std::span<const Operand> operands, Device device) {
  std::optional<Type> strong;
  const Operand::Number* weak = nullptr;
  for (const Operand& operand : operands) {
    if (const std::optional<Type> type = operand.type()) {
      strong = result_type(strong.value_or(*type), *type);
    } else if (!weak || kind_of_number(operand.number()) > kind_of_number(*weak)) {
      weak = &operand.number();
    }
  }
  if (strong && (!weak || kind_of_number(*weak) <= kind_of(*strong)))
    return on_device(*strong, device);
  if (strong && is_floating(*strong)) return on_device(complex_of(*strong), device);
  return default_type(*weak, device);
}

Type operand_type(std::string_view operation, Takes takes, Type common, Device device) {
  using enum Takes;
  const bool refuses_complex = takes == not_complex || takes == real_numbers ||
                               takes == real_floating || takes == real_ratio;
  if ((is_complex(common) && refuses_complex) || (common == Type::boolean && takes == not_bool) ||
      (is_floating(common) && (takes == bits || takes == integers))) {
    detail::fail(Error::Kind::wrong_type, "{}: it does not take {}", operation, name_of(common));
  }
  if (takes == truths) return Type::boolean;
  if (is_floating(common)) return common;
  if (takes == ratio || takes == real_ratio) return widest_real(device);
  if (takes == floating || takes == real_floating) return on_device(real_for(common), device);
  const bool needs_a_number = takes == numbers || takes == real_numbers || takes == integers;
  return common == Type::boolean && needs_a_number ? Type::i8 : common;
}

void require_computable(std::string_view operation, Type type, Device device) {
  if (is_4_bit(type))
    detail::fail(Error::Kind::wrong_type, "{}: an element of {} is two numbers: use astype first",
                 operation, name_of(type));
  if (on_device(type, device) != type)
    detail::fail(Error::Kind::unsupported, "{}: {} does not support type {}", operation,
                 device.info().id, name_of(type));
}

bool overflows(const Operand::Number& number, Type type) {
  if (!is_integer(type) || kind_of_number(number) != 1) return false;
  return ir::with_arithmetic_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const auto* const is_signed = std::get_if<std::int64_t>(&number);
      return !(is_signed ? std::in_range<T>(*is_signed)
                         : std::in_range<T>(std::get<std::uint64_t>(number)));
    }
    return false;
  });
}

std::array<ir::Bits, 2> bits_of(const Operand::Number& number, Type type) {
  const Type part = real_type(compute_type(type));
  const auto convert = [&](auto value) -> ir::Bits {
    if (part == Type::f32 && type != compute_type(type))
      return ir::to_bits(ir::single_for(static_cast<double>(value), type));
    return ir::with_arithmetic_type(part,
                                    [&]<class T>(T) { return ir::to_bits(ir::convert<T>(value)); });
  };
  return std::visit(
      [&]<class T>(T value) -> std::array<ir::Bits, 2> {
        if constexpr (std::is_arithmetic_v<T>) {
          return {convert(value), 0};
        } else {
          if (type == Type::boolean) return {value != T{}, 0};
          return {convert(value.real()), convert(value.imag())};
        }
      },
      number);
}

}  // namespace headrace::array

namespace headrace {

Type result_type(Type a, Type b) {
  if (a == b) return a;
  if (array::kind_of(a) < array::kind_of(b)) std::swap(a, b);
  if (b == Type::boolean || is_4_bit(a)) return a;
  if (is_4_bit(b)) return b;
  if (is_floating(a)) {
    if (!is_floating(b) && size_of(b) == 1 && size_of(a) > 1) return a;
    const bool is_wide = real_type(a) == Type::f64 ||
                         real_type(is_floating(b) ? b : array::real_for(b)) == Type::f64;
    const Type real = is_wide ? Type::f64 : Type::f32;
    return is_complex(a) ? array::complex_of(real) : real;
  }
  if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_signed_integer(b)) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  return b == Type::u8    ? Type::i16
         : b == Type::u16 ? Type::i32
         : b == Type::u32 ? Type::i64
                          : Type::f64;
}

Type result_type(std::span<const Operand> operands) {
  if (operands.empty()) detail::reject("result_type", "it needs an array, a type or a number");
  return array::common_type(operands, Device::open("cpu"));
}

}  // namespace headrace
