#include "cpu/fused/simd/moves.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/fused/simd/words.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/moves.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls move(place, start, length) for each run of a block's first `count` elements.
template <class Move>
HWY_INLINE void for_each_run(const Runs& runs, Index count, const Move& move) {
  const Index length = runs.length;
  const Index* start = runs.starts;
  for (Index place = 0; place < count; place += length) {
    move(place, *start++, std::min(length, count - place));
  }
}

template <Index Stride, class Word>
HWY_INLINE void gather_run(Loose<Word>* HWY_RESTRICT to, const Loose<Word>* HWY_RESTRICT from,
                           Index count) {
  for (Index k = 0; k < count; ++k) to[k] = from[k * Stride];
}

/// Calls move(tag, element, start, k) for vectors that cover each of `count` runs from their
/// element k. They are the widest that fit in a run, and its last overlaps the one before: so a
/// short run takes one or two moves, and none passes its end.
template <class Word, Index Width = hn::MaxLanes(hn::ScalableTag<Word>{}), class Move>
HWY_INLINE void cover_runs(Index place, const Index* starts, Index count, Index length,
                           const Move& move) {
  if constexpr (Width > 1) {
    if (length < Width) return cover_runs<Word, Width / 2>(place, starts, count, length, move);
  }
  constexpr hn::CappedTag<Word, Width> d;
  const Index last = length - Width;
  if (last <= Width) {
#pragma GCC unroll 2
    for (Index run = 0; run < count; ++run, place += length) {
      const Index start = starts[run];
      move(d, place, start, 0);
      move(d, place, start, last);
    }
    return;
  }
  for (Index run = 0; run < count; ++run, place += length) {
    const Index start = starts[run];
    for (Index k = 0; k < last; k += Width) move(d, place, start, k);
    move(d, place, start, last);
  }
}

template <class Word, class Move>
HWY_INLINE void cover_runs(const Runs& runs, Index count, const Move& move) {
  const Index whole = count == runs.length ? 1 : count / runs.length;
  const Index rest = count - whole * runs.length;
  cover_runs<Word>(0, runs.starts, whole, runs.length, move);
  if (rest > 0) cover_runs<Word>(count - rest, runs.starts + whole, 1, rest, move);
}

/// Longer dense runs repay a call of memcpy, which aligns its stores.
template <class Word>
constexpr Index longest_covered = 512 / sizeof(Word);

template <class Word>
void gather(void* block, const void* array, const Runs& runs, Index count) {
  Loose<Word>* const to = static_cast<Loose<Word>*>(block);
  const Loose<Word>* const from = static_cast<const Loose<Word>*>(array);
  if (runs.length == 1) {
    const Index* const starts = runs.starts;
#pragma GCC unroll 4
    for (Index k = 0; k < count; ++k) to[k] = from[starts[k]];
    return;
  }
  const Index stride = runs.stride;
  if constexpr (std::is_integral_v<Word>) {
    if (stride == 0) {
      return cover_runs<Word>(runs, count, [=](auto d, Index place, Index start, Index k) HWY_ATTR {
        hn::StoreU(hn::Set(d, Word{from[start]}), d, to + place + k);
      });
    }
    if (stride == 1 && runs.length <= longest_covered<Word>) {
      return cover_runs<Word>(runs, count, [=](auto d, Index place, Index start, Index k) HWY_ATTR {
        hn::StoreU(hn::LoadU(d, from + start + k), d, to + place + k);
      });
    }
  }
  for_each_run(runs, count, [&](Index place, Index start, Index length) HWY_ATTR {
    switch (stride) {
      case -1: return gather_run<-1>(to + place, from + start, length);
      case 1: return gather_run<1>(to + place, from + start, length);
      case 2: return gather_run<2>(to + place, from + start, length);
      case 3: return gather_run<3>(to + place, from + start, length);
      case 4: return gather_run<4>(to + place, from + start, length);
      default:
#pragma GCC unroll 4
        for (Index k = 0; k < length; ++k) to[place + k] = from[start + k * stride];
    }
  });
}

template <class Word>
void scatter(void* array, const void* block, const Runs& runs, Index count) {
  Loose<Word>* const to = static_cast<Loose<Word>*>(array);
  const Loose<Word>* const from = static_cast<const Loose<Word>*>(block);
  if (runs.length == 1) {
    const Index* const starts = runs.starts;
    for (Index k = 0; k < count; ++k) to[starts[k]] = from[k];
    return;
  }
  const Index stride = runs.stride;
  if constexpr (std::is_integral_v<Word>) {
    if (stride == 1 && runs.length <= longest_covered<Word>) {
      return cover_runs<Word>(runs, count, [=](auto d, Index place, Index start, Index k) HWY_ATTR {
        hn::StoreU(hn::LoadU(d, from + place + k), d, to + start + k);
      });
    }
  }
  for_each_run(runs, count, [&](Index place, Index start, Index length) HWY_ATTR {
    if (stride == 1) return gather_run<1>(to + start, from + place, length);
    for (Index k = 0; k < length; ++k) to[start + k * stride] = from[place + k];
  });
}

/// A cache line that gets both plain and streaming stores is slow, so the ends are streamed too if
/// they can be.
HWY_INLINE void stream_end(std::uint8_t* to, const std::uint8_t* from, Index bytes) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  for (; bytes >= 4 && reinterpret_cast<std::uintptr_t>(to) % 4 == 0; bytes -= 4) {
    int word = 0;
    std::memcpy(&word, from, 4);
    _mm_stream_si32(reinterpret_cast<int*>(to), word);
    to += 4;
    from += 4;
  }
#endif
  if (bytes > 0) std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

void stream_bytes(std::uint8_t* to, const std::uint8_t* from, Index bytes) {
  constexpr hn::ScalableTag<std::uint8_t> d;
  constexpr Index width = hn::MaxLanes(d);
  Index at = std::min(bytes, static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % width));
  stream_end(to, from, at);
#pragma GCC unroll 2
  for (; at + width <= bytes; at += width) hn::Stream(hn::LoadU(d, from + at), d, to + at);
  stream_end(to + at, from + at, bytes - at);
}

template <class Word>
void stream(void* array, const void* block, const Runs& runs, Index count) {
  constexpr Index size = sizeof(Word);
  for_each_run(runs, count, [&](Index place, Index start, Index length) HWY_ATTR {
    stream_bytes(static_cast<std::uint8_t*>(array) + start * size,
                 static_cast<const std::uint8_t*>(block) + place * size, length * size);
  });
}

/// A square whose rows have 16 bytes.
template <class Word>
HWY_INLINE void transpose_square(Word* to, Index to_pitch, const Word* from, Index from_pitch) {
  if constexpr (sizeof(Word) == 16) {
    *to = *from;
  } else {
    constexpr Index side = 16 / sizeof(Word);
    constexpr hn::Full128<Word> d;
    std::array<hn::Vec<decltype(d)>, side> rows, mixed;
    for (Index i = 0; i < side; ++i) rows[i] = hn::LoadU(d, from + i * from_pitch);
#pragma GCC unroll 4
    for (Index round = 1; round < side; round *= 2) {
      for (Index i = 0; i < side / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + side / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + side / 2]);
      }
      rows = mixed;
    }
    for (Index j = 0; j < side; ++j) hn::StoreU(rows[j], d, to + j * to_pitch);
  }
}

template <class Word>
void transpose(void* target, Index to_pitch, const void* source, Index from_pitch, Index rows,
               Index columns) {
  constexpr Index side = 16 / sizeof(Word);
  constexpr Index rows_ahead = 16;
  Loose<Word>* const to = static_cast<Loose<Word>*>(target);
  const Loose<Word>* const from = static_cast<const Loose<Word>*>(source);
  const Index whole_rows = rows / side * side;
  const Index whole_columns = columns / side * side;
  for (Index i = 0; i < whole_rows; i += side) {
    for (Index j = 0; j < whole_columns; j += side) {
      const Word* const square = from + i * from_pitch + j;
      if (j % (line_bytes / Index{sizeof(Word)}) == 0) {
        for (Index k = 0; k < side; ++k) __builtin_prefetch(square + (rows_ahead + k) * from_pitch);
      }
      transpose_square(to + j * to_pitch + i, to_pitch, square, from_pitch);
    }
  }
  for (Index j = whole_columns; j < columns; ++j) {
    for (Index i = 0; i < whole_rows; ++i) to[j * to_pitch + i] = from[i * from_pitch + j];
  }
  for (Index i = whole_rows; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) to[j * to_pitch + i] = from[i * from_pitch + j];
  }
}

template <class Word>
void unzip(void* firsts, void* seconds, const void* pairs, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    static_cast<Word*>(firsts)[k] = static_cast<const Word*>(pairs)[2 * k];
    static_cast<Word*>(seconds)[k] = static_cast<const Word*>(pairs)[2 * k + 1];
  }
}

void enumerate(void* block, Index first, const Runs& runs, Index count) {
  auto* const to = static_cast<Index*>(block);
  const Index stride = runs.stride;
  if (runs.length == 1) {
    const Index* const starts = runs.starts;
    for (Index k = 0; k < count; ++k) to[k] = first + starts[k];
    return;
  }
  for_each_run(runs, count, [&](Index place, Index start, Index length) HWY_ATTR {
    Index value = first + start;
    for (Index k = 0; k < length; ++k, value += stride) to[place + k] = value;
  });
}

template <class Word>
constexpr Moves moves{gather<Word>,    scatter<Word>, stream<Word>,
                      transpose<Word>, unzip<Word>,   enumerate};

}  // namespace

const Moves* choose_moves(Index size) {
  return with_word(size, []<class Word>(Word) { return &moves<Word>; });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_moves);

const Moves& moves_for(Index size) { return *HWY_DYNAMIC_DISPATCH(choose_moves)(size); }

void finish_streaming() { hwy::FlushStream(); }

}  // namespace headrace::cpu::fused
#endif
