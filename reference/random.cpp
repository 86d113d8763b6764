#include "reference/random.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace headrace::reference {
namespace {

using u128 = __uint128_t;

FourWords philox(int width, int rounds, FourWords x, FourWords key) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - width);
  for (int round = 0; round < rounds; ++round) {
    const u128 p = u128{x[0]} * (width == 32 ? 0xD2511F53 : 0xD2E7470EE14C6C93);
    const u128 q = u128{x[2]} * (width == 32 ? 0xCD9E8D57 : 0xCA5A826395121157);
    x = {static_cast<std::uint64_t>(q >> width) ^ x[1] ^ key[0],
         static_cast<std::uint64_t>(q) & mask,
         static_cast<std::uint64_t>(p >> width) ^ x[3] ^ key[1],
         static_cast<std::uint64_t>(p) & mask};
    key[0] = (key[0] + (0x9E3779B97F4A7C15 >> (64 - width))) & mask;
    key[1] = (key[1] + (0xBB67AE8584CAA73B >> (64 - width))) & mask;
  }
  return x;
}

FourWords threefry(FourWords counter, FourWords key) {
  constexpr std::array rotations{10, 26, 11, 21, 13, 27, 23, 5, 6, 20, 17, 11, 25, 10, 18, 20};
  std::array<std::uint32_t, 5> schedule{0, 0, 0, 0, 0x1BD11BDA};
  std::array<std::uint32_t, 4> x{};
  for (int k = 0; k < 4; ++k) {
    schedule[4] ^= schedule[k] = key[k];
    x[k] = counter[k] + key[k];
  }
  for (int round = 0; round < 20; ++round) {
    for (int k = 0; k < 2; ++k) {
      x[2 * k] += x[2 * k + 1];
      x[2 * k + 1] = std::rotl(x[2 * k + 1], rotations[round % 8 * 2 + k]) ^ x[2 * k];
    }
    std::swap(x[1], x[3]);
    for (int k = 0; round % 4 == 3 && k < 4; ++k)
      x[k] += schedule[(round / 4 + 1 + k) % 5] + (k == 3 ? round / 4 + 1 : 0);
  }
  return {x[0], x[1], x[2], x[3]};
}

/// The draws of one fill.
struct Draws {
  const Generator& generator;
  int width;
  int parts;
  bool shares_pairs = false;

  u128 of_part(u128 part) const {
    const int word = generator.engine() == Engine::philox4x64_10 ? 64 : 32;
    const int element = width * parts;
    const std::uint64_t salt = (shares_pairs      ? element + 1
                                : element == word ? 0
                                                  : element) *
                               0xD1B54A32D192ED03;
    const auto number = static_cast<std::uint64_t>(part * width / (4 * word));
    const std::uint64_t upper = generator.stream() ^ salt;
    const std::uint64_t seed = generator.seed();
    const FourWords block =
        word == 64
            ? block_of(generator.engine(), {number + 1, salt, 0, 0}, {seed, generator.stream()})
            : block_of(generator.engine(),
                       {number & 0xFFFFFFFF, number >> 32, upper & 0xFFFFFFFF, upper >> 32},
                       {seed & 0xFFFFFFFF, seed >> 32});
    const auto first_bit = static_cast<int>(part * width % (4 * word));
    u128 draw = 0;
    for (int k = 0; k < width; ++k) {
      const int bit = first_bit + k;
      draw |= u128{block[bit / word] >> bit % word & 1} << k;
    }
    return draw;
  }
};

/// The nearest finite value of a type.
Real nearest_finite(Real x, Type type) {
  return rounded(std::clamp(x, -largest_finite(type), largest_finite(type)), type);
}

/// The least value of a floating type that is not below x.
Real rounded_up(Real x, Type type) {
  return std::max(std::ceil(x / spacing_at(x, type)) * spacing_at(x, type), -largest_finite(type));
}

/// The greatest that is below x.
Real value_below(Real x, Type type) { return -rounded_up(std::nextafter(-x, HUGE_VALL), type); }

Real number_in(const Constant& constant) {
  return std::visit(
      [](auto value) -> Real {
        if constexpr (std::is_integral_v<decltype(value)>) {
          return value;
        } else {
          return value.real();
        }
      },
      constant.value());
}

Bounds exactly(Real value) { return {value, value}; }

struct Model {
  const Generator& generator;
  Type type;
  u128 part;

  u128 draw(int width) const { return Draws{generator, width, parts_in(type)}.of_part(part); }

  Real whole_number(Real first, Real last) const {
    const u128 count = static_cast<u128>(last - first) + 1;
    const int own = part_width(type);
    const int width = (count & (count - 1)) == 0 ? own : own <= 8 ? 32 : own <= 32 ? 64 : 128;
    const u128 drawn = draw(width);
    const u128 offset =
        width < 128
            ? drawn * count >> width
            : ((drawn >> 64) * count + (static_cast<std::uint64_t>(drawn) * count >> 64)) >> 64;
    return first + static_cast<Real>(offset);
  }

  Bounds operator()(Raw) const {
    const auto bits = static_cast<std::uint64_t>(draw(part_width(type)));
    return exactly(value_of_part(type, type == Type::boolean ? bits >> 7
                                       : type == Type::tf32  ? bits >> 13 << 13
                                                             : bits));
  }

  Bounds operator()(const Integers& range) const {
    return exactly(
        whole_number(number_in(range.low),
                     number_in(range.high) - (range.endpoint == Endpoint::included ? 0 : 1)));
  }

  Bounds operator()(Bernoulli trial) const {
    if (is_complex(type) && part % 2 == 1) return exactly(0);
    const u128 drawn = is_complex(type) ? Draws{generator, 32, 1}.of_part(part / 2) : draw(32);
    return exactly(static_cast<Real>(drawn) < std::round(trial.probability * 0x1p32) ? 1 : 0);
  }

  Bounds operator()(const Uniform& range) const {
    if (range.bits || !is_floating(type)) {
      const Real scale = std::ldexp(1.0L, range.bits.value_or(0));
      return exactly(whole_number(std::ceil(range.low * scale), std::ceil(range.high * scale) - 1) /
                     scale);
    }
    const int width = std::max(part_width(type), 16);
    const int used = std::min(width, width == 64 ? 53 : 24);
    const double fraction = std::ldexp(static_cast<double>(draw(width) >> (width - used)), -used);
    const auto least = static_cast<double>(rounded_up(range.low, type));
    const double half_spread = range.high / 2 - least / 2;
    const Real value = width == 64
                           ? std::fma(2 * fraction, half_spread, least)
                           : std::fma(static_cast<float>(2 * fraction),
                                      static_cast<float>(half_spread), static_cast<float>(least));
    return exactly(std::min(nearest_finite(value, type), value_below(range.high, type)));
  }

  Bounds operator()(const Normal& normal) const {
    const int own = part_width(type);
    const int width = own == 64 || (own == 32 && !is_floating(type)) ? 64 : 32;
    const Draws draws{generator, width, parts_in(type), parts_in(type) == 1};
    const auto radius_draw = static_cast<std::uint64_t>(draws.of_part(part & ~u128{1}));
    const auto angle_draw = static_cast<std::uint64_t>(draws.of_part(part | 1));
    const Real u = width == 64 ? std::fma(static_cast<double>(radius_draw), 0x1p-64, 0x1p-65)
                               : std::fma(static_cast<float>(radius_draw), 0x1p-32F, 0x1p-33F);
    const Real radius = std::sqrt(-2 * std::log(u)) * ((angle_draw & 2) != 0 ? -1 : 1);
    const Real angle = std::ldexp(value_of_part(width == 64 ? Type::i64 : Type::i32,
                                                (angle_draw & ~std::uint64_t{3}) | 2),
                                  -width - 1) *
                       std::numbers::pi_v<Real>;
    const Real deviation = normal.stddev * radius *
                           (((angle_draw ^ part) & 1) != 0 ? std::sin(angle) : std::cos(angle));
    const Real error =
        (std::abs(normal.mean) + std::abs(deviation)) * (width == 64 ? 0x1p-50 : 0x1p-21);
    const auto stored = [&](Real value) {
      const Real scale = std::ldexp(1.0L, is_floating(type) ? normal.bits.value_or(0) : 0);
      if (normal.bits || !is_floating(type)) value = std::rint(value * scale) / scale;
      return is_floating(type) ? nearest_finite(value, type)
                               : std::clamp(value, lowest(type), highest(type));
    };
    return {stored(normal.mean + deviation - error), stored(normal.mean + deviation + error)};
  }
};

}  // namespace

FourWords block_of(Engine engine, FourWords counter, FourWords key) {
  if (engine == Engine::threefry4x32_20) return threefry(counter, key);
  return philox(engine == Engine::philox4x64_10 ? 64 : 32, engine == Engine::philox4x32_7 ? 7 : 10,
                counter, key);
}

Bounds random_part(const Generator& generator, Type type, const Distribution& distribution,
                   Index part) {
  return std::visit(Model{generator, type, u128(generator.position()) * parts_in(type) + part},
                    distribution);
}

void fill(Generator& generator, Queue& queue, const View& out, const Distribution& distribution) {
  if (const auto* uniform = std::get_if<Uniform>(&distribution))
    return generator.uniform(queue, out, *uniform);
  if (const auto* integers = std::get_if<Integers>(&distribution))
    return generator.integers(queue, out, *integers);
  if (const auto* normal = std::get_if<Normal>(&distribution))
    return generator.normal(queue, out, *normal);
  if (const auto* trial = std::get_if<Bernoulli>(&distribution))
    return generator.bernoulli(queue, out, trial->probability);
  generator.raw(queue, out);
}

}  // namespace headrace::reference
