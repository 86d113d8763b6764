#include "cpu/fused/simd/moves.hpp"

#include <algorithm>
#include <cstring>

#include "core/index_math.hpp"
#include "cpu/fused/simd/words.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/moves.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index vector_bytes = hn::MaxLanes(hn::ScalableTag<std::uint8_t>{});

/// Elements may have any alignment, since neighbours are moved as one.
template <class Tag>
HWY_INLINE auto load_bytes(Tag d, const std::byte* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, Tag>{},
                                  reinterpret_cast<const std::uint8_t*>(from)));
}

template <class Vector>
HWY_INLINE void store_bytes(Vector vector, std::byte* to) {
  constexpr hn::Repartition<std::uint8_t, hn::DFromV<Vector>> d;
  hn::StoreU(hn::BitCast(d, vector), d, reinterpret_cast<std::uint8_t*>(to));
}

/// Calls move(to, from) for each part, which is so much work.
template <class Visit>
HWY_INLINE void for_each_part(const Pattern& pattern, std::byte* to, Source from,
                              Prefetcher& prefetcher, Index work, const Visit& move) {
  const Index* const from_starts = pattern.from_starts.data();
  const Index* const to_starts = pattern.to_starts.data();
  const Index parts = std::ssize(pattern.from_starts);
  const Index together = work >= 4 * line_bytes ? 1 : 8;
  for (Index first = 0; first < parts; first += together) {
    prefetcher.pace(together * work);
    for (Index k = first; k < std::min(first + together, parts); ++k)
      move(to + to_starts[k], from.first + from_starts[k]);
  }
}

/// Covers each part with the widest vectors that fit in it, of which the last overlaps the one
/// before. read(tag, from, k) gives that at byte k.
template <class Word, Index Width = vector_bytes, class Read>
HWY_INLINE void cover_parts(const Pattern& pattern, std::byte* target, Source source,
                            Prefetcher& prefetcher, const Read& read) {
  if constexpr (Width > sizeof(Word)) {
    if (pattern.length < Width)
      return cover_parts<Word, Width / 2>(pattern, target, source, prefetcher, read);
  }
  constexpr hn::CappedTag<Word, Width / sizeof(Word)> d;
  const Index last = pattern.length - Width;
  if (last <= Width) {
    return for_each_part(pattern, target, source, prefetcher, 2 * line_bytes,
                         [=](std::byte* to, const std::byte* from) HWY_ATTR {
                           store_bytes(read(d, from, 0), to);
                           store_bytes(read(d, from, last), to + last);
                         });
  }
  if constexpr (Width == vector_bytes) {
    for_each_part(pattern, target, source, prefetcher, pattern.length,
                  [=](std::byte* to, const std::byte* from) HWY_ATTR {
                    for (Index k = 0; k < last; k += Width) store_bytes(read(d, from, k), to + k);
                    store_bytes(read(d, from, last), to + last);
                  });
  }
}

void copy(const Pattern& pattern, std::byte* to, Source from, Prefetcher& prefetcher) {
  cover_parts<std::uint8_t>(pattern, to, from, prefetcher,
                            [](auto d, const std::byte* first, Index k)
                                HWY_ATTR { return load_bytes(d, first + k); });
}

template <class Word>
void repeat(const Pattern& pattern, std::byte* to, Source from, Prefetcher& prefetcher) {
  cover_parts<Word>(pattern, to, from, prefetcher,
                    [](auto d, const std::byte* first, Index) HWY_ATTR {
                      Word word;
                      std::memcpy(&word, first, sizeof word);
                      return hn::Set(d, word);
                    });
}

/// Bytes [first, end) of a run, which are part of a cache line. One that gets both plain
/// and streaming stores is slow, so they are streamed too if they can be.
HWY_INLINE void stream_end(std::byte* to, const std::byte* from, Index first, Index end) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  if (((reinterpret_cast<std::uintptr_t>(to + first) | (end - first)) & 3) == 0) {
    for (Index k = first; k < end; k += 4) {
      int word = 0;
      std::memcpy(&word, from + k, 4);
      _mm_stream_si32(reinterpret_cast<int*>(to + k), word);
    }
    return;
  }
#endif
  std::memcpy(to + first, from + first, static_cast<std::size_t>(end - first));
}

void stream(const Pattern& pattern, std::byte* target, Source source, Prefetcher& prefetcher) {
  constexpr hn::ScalableTag<std::uint8_t> d;
  const Index length = pattern.length;
  for_each_part(pattern, target, source, prefetcher, 4 * line_bytes,
                [=, &prefetcher](std::byte* to, const std::byte* from) HWY_ATTR {
                  auto k = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % line_bytes);
                  const Index end = k + (length - k) / line_bytes * line_bytes;
                  stream_end(to, from, 0, k);
                  while (k < end) {
                    const Index stop = std::min(k + 8 * line_bytes, end);
                    prefetcher.pace(3 * (stop - k));  // it takes longer than a line in cache
                    for (; k < stop; k += vector_bytes)
                      hn::Stream(load_bytes(d, from + k), d,
                                 reinterpret_cast<std::uint8_t*>(to + k));
                  }
                  stream_end(to, from, end, length);
                });
}

template <class Word>
void copy_strided(const Pattern& pattern, std::byte* target, Source source,
                  Prefetcher& prefetcher) {
  const Index count = pattern.count;
  const Index from_stride = pattern.from_stride;
  const Index to_stride = pattern.to_stride;
  for_each_part(pattern, target, source, prefetcher, count * piece_bytes,
                [=](std::byte* to, const std::byte* from) HWY_ATTR {
#pragma GCC unroll 4
                  for (Index k = 0; k < count; ++k)
                    std::memcpy(to + k * to_stride, from + k * from_stride, sizeof(Word));
                });
}

/// A vector with the piece at `offset` of every `Step`th row.
template <Index Step, class Tag>
HWY_INLINE auto load_pieces(Tag d, const std::byte* const* rows, Index offset) {
  constexpr Index pieces = hn::MaxLanes(Tag{}) * sizeof(hn::TFromD<Tag>) / piece_bytes;
  if constexpr (pieces == 1) {
    return load_bytes(d, *rows + offset);
  } else {
    constexpr hn::Half<Tag> half;
    return hn::Combine(d, load_pieces<Step>(half, rows + pieces / 2 * Step, offset),
                       load_pieces<Step>(half, rows, offset));
  }
}

/// A square has a piece on each side, and each piece of a vector transposes one. The last squares
/// overlap those before them.
template <class Word, Index Width = vector_bytes>
void transpose(const Pattern& pattern, std::byte* target, Source source, Prefetcher& prefetcher) {
  constexpr Index size = sizeof(Word);
  constexpr Index side = piece_bytes / size;
  constexpr Index height = Width / size;
  constexpr hn::CappedTag<Word, height> d;
  const Index rows = std::ssize(pattern.from_rows);
  const Index columns = std::ssize(pattern.to_rows);
  if constexpr (Width > piece_bytes) {
    if (rows < height) return transpose<Word, Width / 2>(pattern, target, source, prefetcher);
  }
  const Index* const from_rows = pattern.from_rows.data();
  const Index* const to_rows = pattern.to_rows.data();
  const auto transpose_squares = [=](std::byte* to, const std::byte* const* from,
                                     Index j) HWY_ATTR {
    std::array<hn::Vec<decltype(d)>, side> lines, mixed;
#pragma GCC unroll 16
    for (Index k = 0; k < side; ++k) lines[k] = load_pieces<side>(d, from + k, j * size);
#pragma GCC unroll 4
    for (Index round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
      for (Index k = 0; k < side / 2; ++k) {
        mixed[2 * k] = hn::InterleaveLower(d, lines[k], lines[k + side / 2]);
        mixed[2 * k + 1] = hn::InterleaveUpper(d, lines[k], lines[k + side / 2]);
      }
      lines = mixed;
    }
#pragma GCC unroll 16
    for (Index k = 0; k < side; ++k) {
      if (k < columns) store_bytes(lines[k], to + to_rows[j + k]);
    }
  };
  // A row of under a piece is read as a whole one, or near the limit from a copy.
  const bool is_near_limit = columns < side && source.limit - source.first < pattern.reach;
  const Index last_column = std::max<Index>(columns - side, 0);
  for_each_part(pattern, target, source, prefetcher, 0,
                [=, &prefetcher](std::byte* to, const std::byte* from) HWY_ATTR {
                  for (Index i = 0; i < rows; i += height) {
                    const Index top = std::min(i, rows - height);
                    std::array<const std::byte*, height> sources;
                    for (Index k = 0; k < height; ++k) sources[k] = from + from_rows[top + k];
                    std::array<std::array<std::byte, piece_bytes>, height> copies;
                    for (Index k = 0; is_near_limit && k < height; ++k) {
                      if (source.limit - sources[k] >= piece_bytes) continue;
                      copies[k] = {};
                      std::copy_n(sources[k], columns * size, copies[k].data());
                      sources[k] = copies[k].data();
                    }
                    for (Index j = 0; j < columns; j += side) {
                      prefetcher.pace(2 * side * Width);
                      transpose_squares(to + top * size, sources.data(), std::min(j, last_column));
                    }
                  }
                });
}

/// Four parts at a time share the loads of their windows' places.
void shuffle(const Pattern& pattern, std::byte* to, Source from, Prefetcher& prefetcher) {
  constexpr hn::Full128<std::uint8_t> d;
  constexpr Index together = 4;
  const Index parts = std::ssize(pattern.from_starts);
  const Index length = pattern.length;
  const Index windows = std::ssize(pattern.windows) / detail::divide_up(length, piece_bytes);
  for (Index first = 0; first < parts; first += together) {
    std::array<const std::byte*, together> sources;
    std::array<std::byte*, together> targets;
    for (Index k = 0; k < together; ++k) {
      sources[k] = from.first + pattern.from_starts[std::min(first + k, parts - 1)];
      targets[k] = to + pattern.to_starts[std::min(first + k, parts - 1)];
    }
    const Window* window = pattern.windows.data();
    prefetcher.pace(together * length * windows);
    for (Index at = 0; at < length; at += piece_bytes) {
      std::array pieces{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
      for (const Window* const end = window + windows; window != end; ++window) {
        const auto places = hn::LoadU(d, window->places.data());
        for (Index k = 0; k < together; ++k) {
          const auto bytes = load_bytes(d, sources[k] + window->offset);
          pieces[k] = hn::Or(pieces[k], hn::TableLookupBytesOr0(bytes, places));
        }
      }
      for (Index k = 0; k < together; ++k)
        store_bytes(pieces[k], targets[k] + std::min(at, length - piece_bytes));
    }
  }
}

template <class Word>
void fill(void* block, const void* element, Index count) {
  Word word;
  std::memcpy(&word, element, sizeof word);
  std::fill_n(static_cast<Word*>(block), count, word);
}

template <class Word>
void unzip(void* firsts, void* seconds, const void* pairs, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    static_cast<Word*>(firsts)[k] = static_cast<const Word*>(pairs)[2 * k];
    static_cast<Word*>(seconds)[k] = static_cast<const Word*>(pairs)[2 * k + 1];
  }
}

template <class Word>
constexpr Moves moves = [] {
  Moves all{copy, stream, nullptr, copy_strided<Word>, nullptr, shuffle, fill<Word>, unzip<Word>};
  if constexpr (sizeof(Word) < piece_bytes) {
    all.repeat = repeat<Word>;
    all.transpose = transpose<Word>;
  }
  return all;
}();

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
