#include "ops/fill/numbers.hpp"

#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "problems/host_dialect.hpp"

namespace headrace::ops {

using namespace host_dialect;

namespace {

#include "kernels/fill/narrowing.h"

int least_exponent(PartFormat format) { return 2 - (1 << (format.exponent_bits - 1)); }

/// The distance between the type's values at this size, if it had no largest.
double spacing_at(PartFormat format, double number) {
  return std::ldexp(1.0,
                    std::max(std::ilogb(number), least_exponent(format)) - format.mantissa_bits);
}

std::optional<u64> bits_of_infinity_or_nan(Type type, double number) {
  const PartFormat format = part_format(type);
  const u64 sign = std::signbit(number) ? u64{1} << (format.bits - 1) : 0;
  if (type == Type::e4m3) return std::isnan(number) ? std::optional{sign | 0x7F} : std::nullopt;
  const int leading_ones = format.exponent_bits + (std::isnan(number) ? 1 : 0);
  return sign | ((u64{1} << leading_ones) - 1) << (format.bits - 1 - leading_ones);
}

std::optional<u64> integer_bits(Type type, const Constant& number) {
  const std::optional<Whole> whole = to_whole(number);
  if (!whole || !range_of(type).has(*whole)) return std::nullopt;
  return static_cast<u64>(*whole) & ~u64{0} >> (64 - part_format(type).bits);
}

}  // namespace

std::string to_string(const Constant& number) {
  return std::visit(
      []<class T>(T value) {
        if constexpr (std::is_integral_v<T>) {
          return fmt::format("{}", value);
        } else {
          return value.imag() == 0 ? fmt::format("{}", value.real())
                                   : fmt::format("{}{:+}i", value.real(), value.imag());
        }
      },
      number.value());
}

std::complex<double> to_complex(const Constant& number) {
  return std::visit(
      []<class T>(T value) -> std::complex<double> {
        if constexpr (std::is_integral_v<T>) {
          return static_cast<double>(value);
        } else {
          return value;
        }
      },
      number.value());
}

std::optional<Whole> to_whole(const Constant& number) {
  return std::visit(
      []<class T>(T value) -> std::optional<Whole> {
        if constexpr (std::is_integral_v<T>) {
          return value;
        } else {
          if (value != std::floor(value.real()) || std::abs(value.real()) > 0x1p100)
            return std::nullopt;
          return static_cast<Whole>(value.real());
        }
      },
      number.value());
}

WholeRange range_of(Type type) {
  if (type == Type::boolean) return {0, 1};
  const Whole values = Whole{1} << part_format(type).bits;
  const Whole least = is_signed_integer(type) || type == Type::i4x2 ? -values / 2 : 0;
  return {least, least + values - 1};
}

double largest_of(Type type) {
  if (type == Type::e4m3) return 448;
  const PartFormat format = part_format(type);
  return std::ldexp(2 - std::ldexp(1.0, -format.mantissa_bits), 1 - least_exponent(format));
}

double tiniest_of(Type type) { return spacing_at(part_format(type), 0); }

double least_from(Type type, double bound) {
  const double spacing = spacing_at(part_format(type), bound);
  return std::ceil(bound / spacing) * spacing + 0.0;
}

double most_below(Type type, double bound) {
  return 0.0 - least_from(type, -std::nextafter(bound, -HUGE_VAL));
}

std::optional<u64> part_bits(Type type, double number) {
  const PartFormat format = part_format(type);
  if (!format.is_real()) return integer_bits(type, number);
  if (!std::isfinite(number)) return bits_of_infinity_or_nan(type, number);
  if (format.bits == 64) return as_ulong(number);
  const auto single = static_cast<float>(
      format.mantissa_bits == 23 ? number : as_double(rounded_to_odd(as_ulong(number))));
  if (!std::isfinite(single)) return std::nullopt;
  if (format.mantissa_bits == 23) return as_uint(single);
  const double spacing = spacing_at(format, single);
  if (std::abs(std::rint(single / spacing) * spacing) > largest_of(type)) return std::nullopt;
  return narrowed(single, format.exponent_bits, format.mantissa_bits) >> (32 - format.bits);
}

std::array<unsigned, 4> chunk_of(std::string_view operation, Type type, const Constant& value) {
  const PartFormat format = part_format(type);
  const std::complex<double> number = to_complex(value);
  const std::optional<u64> first =
      format.is_real() ? part_bits(type, number.real()) : integer_bits(type, value);
  const std::optional<u64> second = is_complex(type) ? part_bits(type, number.imag()) : first;
  if (!first || !second || (number.imag() != 0 && !is_complex(type))) {
    reject(operation, "value = {} does not fit {}", to_string(value), name_of(type));
  }
  const u64 pair =
      format.bits == 64 ? 0 : repeated(*first | *second << format.bits, 2 * format.bits);
  return std::bit_cast<std::array<unsigned, 4>>(format.bits == 64 ? std::array{*first, *second}
                                                                  : std::array{pair, pair});
}

u64 repeated(u64 field, int bits) {
  const u64 mask = ~u64{0} >> (64 - bits);
  return (field & mask) * (~u64{0} / mask);
}

u64 real_bits(double real, bool in_f64) {
  return in_f64 ? as_ulong(real) : as_uint(static_cast<float>(real));
}

}  // namespace headrace::ops
