#include "support/random_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using u128 = __uint128_t;
using Real = long double;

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
            ? model_block(generator.engine(), {number + 1, salt, 0, 0}, {seed, generator.stream()})
            : model_block(generator.engine(),
                          {number & 0xFFFFFFFF, number >> 32, upper & 0xFFFFFFFF, upper >> 32},
                          {seed & 0xFFFFFFFF, seed >> 32});
    u128 draw = 0;
    for (int k = 0; k < width; ++k) {
      const auto bit = static_cast<int>((part * width + k) % (4 * word));
      draw |= u128{block[bit / word] >> bit % word & 1} << k;
    }
    return draw;
  }
};

/// The finite values of a real type, by their rank.
struct Ladder {
  Type type;

  int ignored_bits() const { return type == Type::tf32 ? 13 : 0; }
  Real at(Index rank) const {
    return value_of_part(type, std::abs(rank) << ignored_bits()) * (rank < 0 ? -1 : 1);
  }

  /// Of the least value that is at least `bound`, or one past the largest.
  Index rank_from(Real bound) const {
    Index low = 0;
    for (Index high = (INT64_MAX >> (64 - part_width(type))) >> ignored_bits(); low < high;) {
      const Index middle = low + (high - low) / 2;
      at(middle) < std::abs(bound) ? low = middle + 1 : high = middle;
    }
    return bound >= 0 ? low : at(low) == -bound ? -low : 1 - low;
  }

  Real largest() const { return at(rank_from(INFINITY) - 1); }

  Real nearest(Real value) const {
    value = std::clamp(value, -largest(), largest());
    const Index above = rank_from(value);
    const Real excess = (at(above) - value) - (value - at(above - 1));
    return at(at(above) == value || excess < 0 || (excess == 0 && above % 2 == 0) ? above
                                                                                  : above - 1);
  }
};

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

/// The least and the most that a part may be.
using Bounds = std::pair<Real, Real>;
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
    const Ladder ladder{type};
    const int width = std::max(part_width(type), 16);
    const int used = std::min(width, width == 64 ? 53 : 24);
    const double fraction = std::ldexp(static_cast<double>(draw(width) >> (width - used)), -used);
    const auto least = static_cast<double>(ladder.at(ladder.rank_from(range.low)));
    const double half_spread = range.high / 2 - least / 2;
    const Real value = width == 64
                           ? std::fma(2 * fraction, half_spread, least)
                           : std::fma(static_cast<float>(2 * fraction),
                                      static_cast<float>(half_spread), static_cast<float>(least));
    return exactly(std::min(ladder.nearest(value), ladder.at(ladder.rank_from(range.high) - 1)));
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
      if (is_floating(type)) return Ladder{type}.nearest(value);
      const Real least = std::min<Real>(value_of_part(type, std::uint64_t{1} << (own - 1)), 0);
      return std::clamp(value, least,
                        type == Type::boolean ? 1 : least + std::ldexp(1.0L, own) - 1);
    };
    return {stored(normal.mean + deviation - error), stored(normal.mean + deviation + error)};
  }
};

}  // namespace

FourWords model_block(Engine engine, FourWords counter, FourWords key) {
  if (engine == Engine::threefry4x32_20) return threefry(counter, key);
  return philox(engine == Engine::philox4x64_10 ? 64 : 32, engine == Engine::philox4x32_7 ? 7 : 10,
                counter, key);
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

std::string first_departure(Generator generator, Queue& queue, Type type, Index count,
                            const Distribution& distribution) {
  const u128 first = u128(generator.position()) * parts_in(type);
  const View out = queue.allocate(type, {count});
  fill(generator, queue, out, distribution);
  const std::vector<Real> parts = parts_of(queue, out);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const auto [least, most] = std::visit(Model{generator, type, first + k}, distribution);
    if (std::isnan(least) ? !std::isnan(parts[k]) : !(parts[k] >= least && parts[k] <= most)) {
      return fmt::format("{}, {}, alternative {} of Distribution: part {} is {}, not from {} to {}",
                         generator.save(), name_of(type), distribution.index(), k, parts[k], least,
                         most);
    }
  }
  return "";
}

}  // namespace headrace::testing
