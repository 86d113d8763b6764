#include "cpu/fill/chunks.hpp"

#include <algorithm>

#include "core/index_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fill/chunks.cpp"
#include <hwy/foreach_target.h>

#include "cpu/fill/parts-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace parts;

/// The functions of one precision, for templates.
template <class Real>
struct Reals;

template <>
struct Reals<float> {
  using Bits = f32::Bits;
  static constexpr auto uniform = f32::uniform_real;
  static constexpr auto multiple = f32::multiple_of_step;
  static constexpr auto rounded = f32::rounded_to_step;
  static constexpr auto held = f32::held_in_type;
  static constexpr auto normal_pair = f32::normal_pair;
  static constexpr auto element = f32::matrix_element;
};

template <>
struct Reals<double> {
  using Bits = f64::Bits;
  static constexpr auto uniform = f64::uniform_real;
  static constexpr auto multiple = f64::multiple_of_step;
  static constexpr auto rounded = f64::rounded_to_step;
  static constexpr auto held = f64::held_in_type;
  static constexpr auto normal_pair = f64::normal_pair;
  static constexpr auto element = f64::matrix_element;
};

template <class Real>
bool is_format_of(PartFormat format) {
  return format.mantissa_bits + 1 == std::numeric_limits<Real>::digits;
}

void* parts_from_words(Index count, PartFormat format, ChunkRoom& room) {
  if (format.bits >= 32) return room.words.data();
  shorten(room.words.data(), count, format.bits, room.reals.data());
  return room.reals.data();
}

template <class Real>
void* parts_from_reals(Index count, PartFormat format, ChunkRoom& room) {
  if (is_format_of<Real>(format)) return room.reals.data();
  encode<Real>(room.reals.data(), count, format, room.words.data());
  return parts_from_words(count, format, room);
}

/// Words that hold `low` plus an offset in the range.
void make_integers(const RandomFill& fill, const void* draws, Index count, u64 low, void* words) {
  const u64 range = fill.terms.count;
  const auto from_draws_of = [&]<class Draw>(Draw) HWY_ATTR {
    set_each<unsigned>(words, count, [=](Index k) HWY_ATTR {
      return static_cast<unsigned>(low) +
             short_offset(static_cast<unsigned>(range), get<Draw>(draws, k), 8 * sizeof(Draw));
    });
  };
  if (fill.draw_bits == 8) return from_draws_of(std::uint8_t{});
  if (fill.draw_bits == 16) return from_draws_of(std::uint16_t{});
  if (fill.draw_bits == 32) return from_draws_of(unsigned{});
  if (fill.units.format.bits < 64) return from_draws_of(u64{});
  for (Index k = 0; k < count; ++k) {
    set(words, k,
        low + (fill.draw_bits == 64
                   ? long_high_product(get<u64>(draws, k), range)
                   : long_offset(range, get<u64>(draws, 2 * k), get<u64>(draws, 2 * k + 1))));
  }
}

template <class Real>
void make_normals(const RandomFill& fill, const void* draws, Index count, void* reals) {
  using R = Reals<Real>;
  using Bits = typename R::Bits;
  const RandomTerms t = fill.terms;
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (Index k = 0; k < count / 2; ++k) {
    Real first;
    Real second;
    R::normal_pair(t, get<Bits>(draws, 2 * k), get<Bits>(draws, 2 * k + 1), &first, &second);
    set(reals, 2 * k, first);
    set(reals, 2 * k + 1, second);
  }
  if (fill.method == METHOD_ROUNDED_NORMAL)
    set_each<Real>(reals, count,
                   [=](Index k) HWY_ATTR { return R::rounded(t, get<Real>(reals, k)); });
  if (!is_format_of<Real>(fill.units.format))
    set_each<Real>(reals, count, [=](Index k) HWY_ATTR { return R::held(t, get<Real>(reals, k)); });
}

template <class Real>
const void* make_reals(const RandomFill& fill, const void* draws, Index count, ChunkRoom& room) {
  using R = Reals<Real>;
  using Bits = typename R::Bits;
  const RandomTerms t = fill.terms;
  void* const reals = room.reals.data();
  if (fill.method == METHOD_INTEGERS) {
    void* const words = room.words.data();
    make_integers(fill, draws, count, 0, words);
    set_each<Real>(reals, count,
                   [=](Index k) HWY_ATTR { return R::multiple(t, get<Bits>(words, k)); });
  } else if (fill.method != METHOD_UNIFORM) {
    make_normals<Real>(fill, draws, count, reals);
  } else if (fill.draw_bits == 16) {
    set_each<Real>(reals, count, [=](Index k) HWY_ATTR {
      return R::uniform(t, get<std::uint16_t>(draws, k), 16);
    });
  } else {
    set_each<Real>(reals, count, [=](Index k) HWY_ATTR {
      return R::uniform(t, get<Bits>(draws, k), 8 * sizeof(Bits));
    });
  }
  return parts_from_reals<Real>(count, fill.units.format, room);
}

/// The draws of `count` chunks from number `first`.
const unsigned* make_draws(const RandomFill& fill, u64 first, Index count, ChunkRoom& room) {
  const Index in_chunk = 4 * fill.draw_bits / fill.units.format.bits;
  const Index in_block = words_in_block(fill.engine);
  const u64 shares = divide_up(in_block, in_chunk);
  const Index skipped = static_cast<Index>(first % shares) * in_chunk;
  const u64 block = first / shares * divide_up(in_chunk, in_block);
  make_blocks(fill.engine, fill.key, block, 1, divide_up(skipped + count * in_chunk, in_block),
              room.draws.data());
  return room.draws.data() + skipped;
}

template <class Real>
void make_column_of(const MatrixFill& fill, const unsigned* blocks, Index count, Index diagonal,
                    void* elements, ChunkRoom& room) {
  const MatrixTerms t = fill.terms;
  const Index pitch = words_in_block(fill.engine) / 2;
  const Index parts = parts_of(fill.type);
  void* const reals = room.reals.data();
  for (Index k = 0; k < count; ++k) {
    Real real;
    Real imaginary;
    Reals<Real>::element(t, k == diagonal, get<u64>(blocks, k * pitch),
                         get<u64>(blocks, k * pitch + 1), &real, &imaginary);
    set(reals, parts * k, real);
    if (parts == 2) set(reals, 2 * k + 1, imaginary);
  }
  std::memcpy(elements, parts_from_reals<Real>(count * parts, part_format(fill.type), room),
              count * size_of(fill.type));
}

}  // namespace

const void* make_random_chunks(const RandomFill& fill, u64 first, Index chunks, ChunkRoom& room) {
  const PartFormat format = fill.units.format;
  const RandomTerms t = fill.terms;
  const Index count = chunks * 8 * CHUNK_BYTES / format.bits;
  const unsigned* const draws = make_draws(fill, first, chunks, room);
  void* const words = room.words.data();
  if (fill.method == METHOD_FIELDS) {
    set_each<u64>(words, 2 * chunks,
                  [=](Index k) HWY_ATTR { return shifted_fields(t, get<u64>(draws, k)); });
    return words;
  }
  if (fill.method == METHOD_BERNOULLI) {
    const auto outcome = [=](Index k) HWY_ATTR {
      return get<unsigned>(draws, k) <= static_cast<unsigned>(t.count) ? t.low : 0;
    };
    const auto part_of_complex = [=](Index k) HWY_ATTR { return k % 2 == 0 ? outcome(k / 2) : 0; };
    const auto set_parts = [&](const auto& part) HWY_ATTR {
      format.bits == 64 ? set_each<u64>(words, count, part)
                        : set_each<unsigned>(words, count, part);
    };
    fill.draw_bits == 16 ? set_parts(part_of_complex) : set_parts(outcome);
  } else if (fill.method == METHOD_INTEGERS && !format.is_real()) {
    make_integers(fill, draws, count, t.low, words);
  } else {
    return fill.in_f64 ? make_reals<double>(fill, draws, count, room)
                       : make_reals<float>(fill, draws, count, room);
  }
  return parts_from_words(count, format, room);
}

const void* make_sequence_chunks(const SequenceFill& fill, u64 first_chunk, Index chunks,
                                 ChunkRoom& room) {
  const PartFormat format = fill.units.format;
  const SequenceTerms t = fill.terms;
  const Index in_chunk = 8 * CHUNK_BYTES / format.bits / fill.parts;
  const auto first = static_cast<Index>(first_chunk) * in_chunk;
  const Index count = std::min(chunks * in_chunk, static_cast<Index>(t.last_index) - first + 1);
  if (fill.is_exact) {
    const auto value = [=](Index k) HWY_ATTR { return t.start[0] + (first + k) * t.step[0]; };
    format.bits == 64 ? set_each<u64>(room.words.data(), count, value)
                      : set_each<unsigned>(room.words.data(), count, value);
    return parts_from_words(count, format, room);
  }
  // The last point can pass the end of the type's range by a rounding, and is not used.
  const bool has_last = first + count - 1 == static_cast<Index>(t.last_index);
  const Index computed = has_last ? count - 1 : count;
  void* const reals = room.reals.data();
  const auto point = [=](Index part, Index k) HWY_ATTR {
    return f64::point_on_line(part == 0 ? t.start[0] : t.start[1],
                              part == 0 ? t.step[0] : t.step[1], t.scale, first,
                              static_cast<int>(k));
  };
  if (fill.parts == 2) {
    set_each<double>(reals, 2 * computed, [=](Index k) HWY_ATTR { return point(k % 2, k / 2); });
  } else if (format.is_real() && format.mantissa_bits < 23) {
    set_each<u64>(reals, computed,
                  [=](Index k) HWY_ATTR { return rounded_to_odd(as_ulong(point(0, k))); });
  } else if (format.is_real()) {
    set_each<double>(reals, computed, [=](Index k) HWY_ATTR { return point(0, k); });
  } else {
    set_each<double>(reals, computed, [=](Index k) HWY_ATTR { return std::floor(point(0, k)); });
  }
  void* const values = parts_from_reals<double>(computed * fill.parts, format, room);
  for (int part = 0; has_last && part < fill.parts; ++part) {
    std::memcpy(
        static_cast<std::byte*>(values) + (computed * fill.parts + part) * format.unit_bytes(),
        &t.last[part], format.unit_bytes());
  }
  return values;
}

void make_matrix_column(const MatrixFill& fill, u64 position, Index count, Index diagonal,
                        void* elements, ChunkRoom& room) {
  make_blocks(fill.engine, fill.key, position, fill.terms.row_step, count, room.draws.data());
  if (real_type(fill.type) == Type::f64) {
    make_column_of<double>(fill, room.draws.data(), count, diagonal, elements, room);
  } else {
    make_column_of<float>(fill, room.draws.data(), count, diagonal, elements, room);
  }
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

using namespace detail;

HWY_EXPORT(make_random_chunks);
HWY_EXPORT(make_sequence_chunks);
HWY_EXPORT(make_matrix_column);

Index most_chunks(const RandomFill& fill) {
  // Fields are never widened.
  return ChunkRoom::parts * (fill.method == METHOD_FIELDS ? 32 : fill.units.format.bits) /
         (8 * CHUNK_BYTES);
}

Index most_chunks(const SequenceFill& fill) {
  return ChunkRoom::parts * fill.units.format.bits / (8 * CHUNK_BYTES);
}

const std::byte* make_chunks(const RandomFill& fill, u64 first, Index count, ChunkRoom& room) {
  return static_cast<const std::byte*>(
      HWY_DYNAMIC_DISPATCH(make_random_chunks)(fill, first, count, room));
}

const std::byte* make_chunks(const SequenceFill& fill, u64 first, Index count, ChunkRoom& room) {
  return static_cast<const std::byte*>(
      HWY_DYNAMIC_DISPATCH(make_sequence_chunks)(fill, first, count, room));
}

void make_column(const MatrixFill& fill, u64 position, Index count, Index diagonal, void* elements,
                 ChunkRoom& room) {
  HWY_DYNAMIC_DISPATCH(make_matrix_column)(fill, position, count, diagonal, elements, room);
}

}  // namespace headrace::cpu
#endif
