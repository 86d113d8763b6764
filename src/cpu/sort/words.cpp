#include "cpu/sort/words.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sort/words.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Batcher's odd-even merge sort, with a line in each lane.
template <class Word>
void sort_in_lanes(void* words, Index length) {
  auto* const lines = static_cast<Word*>(words);
  HWY_ALIGN std::array<Word, lines_in_lanes * longest_in_lanes> columns;
  for (Index k = 0; k < length; ++k) {
    for (Index line = 0; line < lines_in_lanes; ++line)
      columns[k * lines_in_lanes + line] = lines[line * length + k];
  }
  constexpr hn::CappedTag<Word, lines_in_lanes> d;
  const auto order = [&](Index low, Index high) HWY_ATTR {
    for (Index lane = 0; lane < lines_in_lanes; lane += hn::Lanes(d)) {
      Word* const first = &columns[low * lines_in_lanes + lane];
      Word* const second = &columns[high * lines_in_lanes + lane];
      const auto a = hn::Load(d, first);
      const auto b = hn::Load(d, second);
      hn::Store(hn::Min(a, b), d, first);
      hn::Store(hn::Max(a, b), d, second);
    }
  };
  for (Index half = 1; half < length; half *= 2) {
    for (Index gap = half; gap > 0; gap /= 2) {
      for (Index first = gap & (half - 1); first + gap < length; first += 2 * gap) {
        if ((first ^ (first + gap)) >= 2 * half) continue;
        for (Index k = first; k < std::min(first + gap, length - gap); ++k) order(k, k + gap);
      }
    }
  }
  for (Index k = 0; k < length; ++k) {
    for (Index line = 0; line < lines_in_lanes; ++line)
      lines[line * length + k] = columns[k * lines_in_lanes + line];
  }
}

template <class Word>
Index count_words_under(const void* given, Index count, std::uint64_t limit) {
  const auto* const words = static_cast<const Word*>(given);
  constexpr hn::ScalableTag<Word> d;
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(d));
  const auto limits = hn::Set(d, static_cast<Word>(limit));
  std::size_t found = 0;
  Index k = 0;
  for (; k + lanes <= count; k += lanes)
    found += hn::CountTrue(d, hn::Lt(hn::LoadU(d, words + k), limits));
  for (; k < count; ++k) found += words[k] < limit ? 1 : 0;
  return static_cast<Index>(found);
}

template <class Word>
Index copy_words_between(const void* given, Index count, std::uint64_t low, std::uint64_t high,
                         void* target, Index room) {
  const auto* const words = static_cast<const Word*>(given);
  auto* const copies = static_cast<Word*>(target);
  constexpr hn::ScalableTag<Word> d;
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(d));
  const auto lows = hn::Set(d, static_cast<Word>(low));
  const auto spans = hn::Set(d, static_cast<Word>(high - low));
  Index found = 0;
  Index k = 0;
  for (; k + lanes <= count && found < room; k += lanes) {
    const auto some = hn::LoadU(d, words + k);
    const auto are_between = hn::Not(hn::Lt(spans, hn::Sub(some, lows)));
    const auto own = static_cast<Index>(hn::CountTrue(d, are_between));
    // Another thread has what lies past the room.
    if (found + lanes <= room) {
      hn::StoreU(hn::Compress(some, are_between), d, copies + found);
    } else if (own > 0) {
      std::array<Word, lanes> last{};
      hn::StoreU(hn::Compress(some, are_between), d, last.data());
      std::copy_n(last.begin(), own, copies + found);
    }
    found += own;
  }
  for (; k < count && found < room; ++k) {
    if (words[k] >= low && words[k] <= high) copies[found++] = words[k];
  }
  return found;
}

template <class Bits, class Word, bool HasTies>
struct Words {
  using Keys = detail::sort::Keys<sizeof(Bits)>;
  using Key = typename Keys::Key;
  static constexpr int tie_bits = HasTies ? 4 * sizeof(Word) : 0;

  static void encode(const std::byte* HWY_RESTRICT elements, Index count, Index first_position,
                     detail::sort::KeyCode code, void* HWY_RESTRICT words) {
    for (Index k = 0; k < count; ++k) {
      Bits bits = 0;
      std::memcpy(&bits, elements + k * sizeof bits, sizeof bits);
      const Key key = Keys::encoded(bits, code);
      static_cast<Word*>(words)[k] = HasTies ? Word{Keys::merged(key, code)} << tie_bits |
                                                   static_cast<std::uint64_t>(first_position + k)
                                             : key;
    }
  }

  static void decode(const void* HWY_RESTRICT sorted, Index count, detail::sort::KeyCode code,
                     std::byte* HWY_RESTRICT values, Index* HWY_RESTRICT indices) {
    const auto* const words = static_cast<const Word*>(sorted);
    for (Index k = 0; values && k < count; ++k) {
      const auto bits =
          static_cast<Bits>(Keys::decoded(static_cast<Key>(words[k] >> tie_bits), code));
      std::memcpy(values + k * sizeof bits, &bits, sizeof bits);
    }
    for (Index k = 0; HasTies && k < count; ++k)
      indices[k] = static_cast<Index>(words[k] & ((Word{1} << tie_bits) - 1));
  }

  static WordLoops loops() {
    if constexpr (sizeof(Word) <= 8)
      return {sizeof(Word),
              encode,
              decode,
              sort_in_lanes<Word>,
              count_words_under<Word>,
              copy_words_between<Word>};
    return {sizeof(Word), encode, decode};
  }
};

}  // namespace

WordLoops choose_word_loops(Type type, bool has_ties, Index length) {
  return with_bits_of(type, [&]<class Bits>(Bits) {
    using Key = typename detail::sort::Keys<sizeof(Bits)>::Key;
    if (!has_ties) return Words<Bits, Key, false>::loops();
    if constexpr (sizeof(Bits) <= 4) {
      if (length >> 32 == 0) return Words<Bits, std::uint64_t, true>::loops();
    }
    return Words<Bits, Uint128, true>::loops();
  });
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_word_loops);

WordLoops word_loops(Type type, bool has_ties, Index length) {
  return HWY_DYNAMIC_DISPATCH(choose_word_loops)(type, has_ties, length);
}

}  // namespace headrace::cpu
#endif
