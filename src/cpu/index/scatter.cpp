// Each thread owns some of the target's rows, and goes through all the keys for those. So every
// element meets its values in their order, as in NumPy, however many threads there are.

#include <cmath>
#include <complex>

#include "cpu/fused/prologue.hpp"
#include "cpu/index/routines.hpp"
#include "cpu/narrow.hpp"
#include "problems/index.hpp"

namespace headrace::cpu {
namespace {

using detail::Combination;
using detail::Scatter;

/// Some elements of a row of the target, and their values.
struct Piece {
  std::byte* target;
  const std::byte* values;
};

using Apply = void (*)(std::span<const Piece> pieces, Index length, Index stride);

template <Combination combination, class T>
T combined(T a, T b) {
  using enum Combination;
  // A narrow integer would otherwise become an int, whose product may overflow.
  using Operand = std::conditional_t<std::is_unsigned_v<T>, std::uint64_t, T>;
  if constexpr (combination == add) return static_cast<T>(a + b);
  if constexpr (combination == multiply) return static_cast<T>(Operand{a} * Operand{b});
  if constexpr (combination == min) return a < b || std::isnan(a) ? a : b;
  if constexpr (combination == max) return a > b || std::isnan(a) ? a : b;
  if constexpr (combination == bit_and) return a & b;
  if constexpr (combination == bit_or) return a | b;
  if constexpr (combination == bit_xor) return a ^ b;
}

/// A boolean in memory, which is true unless it is 0.
enum class Truth : std::uint8_t {};

template <Combination combination, class Stored>
void apply(std::span<const Piece> pieces, Index length, Index stride) {
  const auto combine = [](Stored& element, const Stored& value) {
    if constexpr (combination == Combination::assign) {
      element = value;
    } else if constexpr (std::is_same_v<Stored, Truth>) {
      element = Truth{combined<combination, std::uint8_t>(element != Truth{}, value != Truth{})};
    } else {
      element = round_to<Stored>(combined<combination>(widen(element), widen(value)));
    }
  };
  for (const Piece& piece : pieces) {
    auto* const target = reinterpret_cast<Stored*>(piece.target);
    const auto* const values = reinterpret_cast<const Stored*>(piece.values);
    if (length == 1) {
      combine(*target, *values);
    } else {
      for (Index k = 0; k < length; ++k) combine(target[k * stride], values[k]);
    }
  }
}

template <Combination combination, class... Stored>
Apply of_size(Index bytes) {
  Apply found = nullptr;
  ((found = bytes == sizeof(Stored) ? apply<combination, Stored> : found), ...);
  return found;
}

template <Combination combination>
Apply apply_for(Type type) {
  using enum Combination;
  const Index bytes = size_of(type);
  if constexpr (combination == assign) {
    if (is_complex(type))
      return of_size<assign, std::array<std::uint32_t, 2>, std::array<std::uint64_t, 2>>(bytes);
  } else if constexpr (combination >= bit_and) {
    if (type == Type::boolean) return apply<combination, Truth>;
  } else {
    if (type == Type::bf16) return apply<combination, BFloat16>;
    if (type == real_type(type) && is_floating(type))
      return of_size<combination, Float16, float, double>(bytes);
    if constexpr (combination <= multiply) {
      if (is_complex(type))
        return of_size<combination, std::complex<float>, std::complex<double>>(bytes);
    } else if (is_signed_integer(type)) {
      return of_size<combination, std::int8_t, std::int16_t, std::int32_t, std::int64_t>(bytes);
    }
  }
  return of_size<combination, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(bytes);
}

Apply apply_for(Combination combination, Type type) {
  using enum Combination;
  constexpr std::array choices{apply_for<add>,     apply_for<multiply>, apply_for<min>,
                               apply_for<max>,     apply_for<bit_and>,  apply_for<bit_or>,
                               apply_for<bit_xor>, apply_for<assign>};
  return choices[static_cast<std::size_t>(combination)](type);
}

/// One thread's share of a scatter. It is passed by value, which keeps it in registers.
struct Owner {
  /// Rows that start in one pair of cache lines have one owner.
  bool owns(Index key) const {
    const auto line = static_cast<std::uint32_t>(key * key_bytes >> 7);
    const std::uint64_t hash = std::uint32_t{line * 0x9E3779B1U};
    return (static_cast<int>(hash * threads >> 32) == thread) & (key != key_limit);
  }

  int thread;
  int threads;
  const Index* keys;
  Index key_limit;
  Index key_bytes;
  std::byte* target;
  Index length;
  Index stride;
  Index bytes;
  Apply apply;
};

void combine_row(Owner owner, fused::PrologueReader& reader, Index row) {
  const Index first = row * owner.length;
  std::byte* const target = owner.target + owner.keys[row] * owner.key_bytes;
  reader.read({first, first + owner.length}, [&](const fused::ValueBlock& block) {
    const Piece piece{target + (block.first - first) * owner.stride * owner.bytes, block.values[0]};
    owner.apply({&piece, 1}, block.count, owner.stride);
  });
}

/// Takes the whole rows of one block, and gives their count. It lists its own with no branch.
Index combine_short_rows(Owner owner, fused::PrologueReader& reader, Range rows) {
  std::array<Piece, 512> pieces;
  rows.end = std::min(rows.end, rows.first + std::ssize(pieces));
  const fused::ValueBlock block =
      reader.first_block_of({rows.first * owner.length, rows.end * owner.length});
  const Index whole = block.count / owner.length;
  const std::byte* values = block.values[0];
  std::size_t count = 0;
  for (const Index key : std::span(owner.keys + rows.first, whole)) {
    pieces[count] = {owner.target + key * owner.key_bytes, values};
    values += owner.length * owner.bytes;
    count += (owner.threads == 1 ? key != owner.key_limit : owner.owns(key)) ? 1 : 0;
  }
  owner.apply({pieces.data(), count}, owner.length, owner.stride);
  return whole;
}

}  // namespace

void run_scatter(detail::QueueImpl& /*queue*/, fused::Executor& executor, const Scatter& problem) {
  constexpr Index long_row = 32;
  const Type type = detail::value_type(problem.values, 0);
  const Index length = problem.row_length;
  fused::PrologueJob job{executor, problem.values,
                         static_cast<double>(problem.rows * (length + 8))};
  // Every thread reads every key, which costs as much as a lone element that is in the cache.
  const bool is_light =
      length == 1 && static_cast<double>(problem.key_limit * size_of(type)) <= own_cache_bytes;
  const int threads = is_light ? 1 : job.threads();
  job.share(threads, [&](fused::PrologueReader& reader, Range range) {
    for (Index thread = range.first; thread < range.end; ++thread) {
      const Owner owner{static_cast<int>(thread),
                        threads,
                        static_cast<const Index*>(problem.keys.handle),
                        problem.key_limit,
                        problem.key_stride * size_of(type),
                        static_cast<std::byte*>(problem.target.handle) + problem.target.offset,
                        length,
                        problem.stride,
                        size_of(type),
                        apply_for(problem.combination, type)};
      for (Index row = 0; row < problem.rows;) {
        const Index done =
            length < long_row ? combine_short_rows(owner, reader, {row, problem.rows}) : 0;
        if (done == 0 && owner.owns(owner.keys[row])) combine_row(owner, reader, row);
        row += std::max<Index>(done, 1);
      }
    }
  });
}

}  // namespace headrace::cpu
