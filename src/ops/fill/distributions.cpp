#include "ops/fill/distributions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "ops/fill/numbers.hpp"

namespace headrace::ops {

using namespace detail;

namespace {

Drawing fields_drawing(PartFormat format, u64 low, int random_bits) {
  Drawing drawing{METHOD_FIELDS, format.bits, false};
  drawing.terms.low = repeated(low, format.bits);
  drawing.terms.tops = repeated(u64{1} << (format.bits - 1), format.bits);
  if (random_bits > 0) {
    drawing.terms.count = repeated(~u64{0} >> (64 - random_bits), format.bits);
    drawing.terms.shift = format.bits - random_bits;
  }
  return drawing;
}

/// The multiples first * 2^-bits to last * 2^-bits. Empty if the type lacks one of them.
std::optional<Drawing> multiples_drawing(Type type, Whole first, Whole last, int bits) {
  const PartFormat format = part_format(type);
  const Whole size = std::max(-first, last);
  const double step = std::ldexp(1.0, -bits);
  const bool fits = format.is_real()
                        ? size <= Whole{2} << format.mantissa_bits && step >= tiniest_of(type) &&
                              static_cast<double>(size) * step <= largest_of(type)
                        : bits == 0 && range_of(type).has(first) && range_of(type).has(last);
  if (!fits) return std::nullopt;
  const auto span = static_cast<u64>(last - first);
  const bool is_power_of_two = (span & (span + 1)) == 0;
  if (is_power_of_two && !format.is_real())
    return fields_drawing(format, static_cast<u64>(first), std::popcount(span));
  // Any other count is drawn with at least 24 spare bits, so its bias is at most 2^-24.
  const int wide_bits = format.bits <= 8 ? 32 : format.bits <= 32 ? 64 : 128;
  Drawing drawing{METHOD_INTEGERS, is_power_of_two ? format.bits : wide_bits,
                  format.is_real() && format.bits == 64};
  drawing.terms.low = static_cast<u64>(first);
  drawing.terms.count = span + 1;
  drawing.terms.step = real_bits(step, drawing.in_f64);
  return drawing;
}

void require_bits(std::string_view operation, std::optional<int> bits) {
  if (bits && (*bits < 0 || *bits > 1074))
    reject(operation, "bits = {} is not from 0 to 1074", *bits);
}

Drawing uniform_multiples(Type type, const Uniform& range) {
  const int bits = range.bits.value_or(0);
  const std::optional<Whole> first = to_whole(std::ceil(std::ldexp(range.low, bits)));
  const std::optional<Whole> end = to_whole(std::ceil(std::ldexp(range.high, bits)));
  const auto values = [&] {
    return bits == 0 ? std::string{"whole number"} : fmt::format("multiple of 2^-{}", bits);
  };
  if (first && first == end)
    reject("uniform", "there is no {} from low = {} to below high = {}", values(), range.low,
           range.high);
  const std::optional<Drawing> drawing =
      first && end ? multiples_drawing(type, *first, *end - 1, bits) : std::nullopt;
  if (!drawing) {
    reject("uniform", "{} cannot hold every {} from low = {} to below high = {}", name_of(type),
           values(), range.low, range.high);
  }
  return *drawing;
}

/// The largest |value - mean| / stddev, rounded up.
double normal_reach(bool in_f64) { return in_f64 ? 9.5 : 6.77; }

}  // namespace

Drawing raw_drawing(Type type) {
  const PartFormat format = part_format(type);
  Drawing drawing = fields_drawing(format, 0, type == Type::boolean ? 1 : format.bits);
  if (type == Type::tf32) drawing.terms.count = repeated(0xFFFFE000, 32);
  return drawing;
}

Drawing integers_drawing(Type type, const Integers& distribution) {
  const auto described = [&] {
    return fmt::format("from low = {} to {}high = {}", to_string(distribution.low),
                       distribution.endpoint == Endpoint::included ? "" : "below ",
                       to_string(distribution.high));
  };
  const std::optional<Whole> first = to_whole(distribution.low);
  const std::optional<Whole> high = to_whole(distribution.high);
  if (!first || !high)
    reject("integers", "the range {} must have whole ends of at most 64 bits", described());
  const Whole last = distribution.endpoint == Endpoint::included ? *high : *high - 1;
  if (last < *first) reject("integers", "the range {} is empty", described());
  const std::optional<Drawing> drawing = multiples_drawing(type, *first, last, 0);
  if (!drawing)
    reject("integers", "{} cannot hold every whole number {}", name_of(type), described());
  return *drawing;
}

Drawing uniform_drawing(Type type, const Uniform& distribution, bool for_matrix) {
  const auto [low, high, bits] = distribution;
  require_bits("uniform", bits);
  if (!(low < high))
    reject("uniform", "the range from low = {} to below high = {} is empty", low, high);
  const PartFormat format = part_format(type);
  if (bits || !format.is_real()) return uniform_multiples(type, distribution);
  if (std::max(-low, high) > largest_of(type)) {
    reject("uniform", "low = {} and high = {}, but {} reaches only {}", low, high, name_of(type),
           largest_of(type));
  }
  const double least = least_from(type, low);
  if (least >= high)
    reject("uniform", "{} has no value from low = {} to below high = {}", name_of(type), low, high);

  Drawing drawing{METHOD_UNIFORM, std::max(format.bits, for_matrix ? 32 : 16), format.bits == 64};
  const bool in_f64 = drawing.in_f64;
  // Where the spread would overflow, it is halved and the fraction doubled.
  const double scale = high - least > largest_of(in_f64 ? Type::f64 : Type::f32) ? 2 : 1;
  drawing.terms.origin = real_bits(least, in_f64);
  drawing.terms.spread = real_bits(high / scale - least / scale, in_f64);
  drawing.terms.step =
      real_bits(std::ldexp(scale, -std::min(drawing.draw_bits, in_f64 ? 53 : 24)), in_f64);
  drawing.terms.most = real_bits(most_below(type, high), in_f64);
  return drawing;
}

Drawing normal_drawing(Type type, const Normal& distribution) {
  const auto [mean, stddev, bits] = distribution;
  require_bits("normal", bits);
  const PartFormat format = part_format(type);
  const bool in_f64 = format.bits >= (format.is_real() ? 64 : 32);
  const Type real = in_f64 ? Type::f64 : Type::f32;
  // The largest integers of 64 bits round up, past their type's end.
  const double most =
      format.is_real() ? largest_of(type)
                       : std::floor(most_below(real, static_cast<double>(range_of(type).most + 1)));
  const double least = format.is_real() ? -most : static_cast<double>(range_of(type).least);
  if (!(mean >= least && mean <= most))
    reject("normal", "mean = {} does not fit {}", mean, name_of(type));
  if (!(stddev >= 0)) reject("normal", "stddev = {} is not 0 or more", stddev);
  const double farthest = std::abs(mean) + normal_reach(in_f64) * stddev;
  if (farthest > largest_of(real))
    reject("normal", "mean = {} and stddev = {} overflow {}", mean, stddev, name_of(real));
  const int places = format.is_real() ? bits.value_or(0) : 0;
  if (places > 0 && (std::ldexp(1.0, -places) < tiniest_of(type) ||
                     std::ldexp(std::max(farthest, 2.0), places) > largest_of(real))) {
    reject("normal", "bits = {} is too many for {} with mean = {} and stddev = {}", places,
           name_of(type), mean, stddev);
  }

  Drawing drawing{bits || !format.is_real() ? METHOD_ROUNDED_NORMAL : METHOD_NORMAL,
                  in_f64 ? 64 : 32, in_f64};
  drawing.terms.origin = real_bits(mean, in_f64);
  drawing.terms.spread = real_bits(stddev, in_f64);
  drawing.terms.step = real_bits(std::ldexp(1.0, -places), in_f64);
  drawing.terms.steps_in_one = real_bits(std::ldexp(1.0, places), in_f64);
  drawing.terms.least = real_bits(least, in_f64);
  drawing.terms.most = real_bits(most, in_f64);
  return drawing;
}

Drawing bernoulli_drawing(Type type, double probability) {
  if (!(probability >= 0 && probability <= 1))
    reject("bernoulli", "probability = {} is not from 0 to 1", probability);
  const auto winning_draws = static_cast<u64>(std::round(probability * 0x1p32));
  // A complex element's real part takes the draws of both.
  Drawing drawing{METHOD_BERNOULLI, is_complex(type) ? 16 : 32, false};
  if (winning_draws > 0) {
    drawing.terms.low = part_bits(real_type(type), 1).value_or(0);
    drawing.terms.count = winning_draws - 1;
  }
  return drawing;
}

}  // namespace headrace::ops
