#pragma once

// The CPU sorts unsigned words. A word is a key, or a key above its element's position.

#include <cstring>

#include "problems/sort.hpp"

namespace headrace::cpu {

__extension__ using Uint128 = unsigned __int128;

/// How the elements of one problem become words, and the words its results.
template <class Word>
struct WordCode {
  void (*encode)(const std::byte* elements, Index count, Index first_position,
                 detail::sort::KeyCode code, Word* words);
  /// Either result may be null.
  void (*decode)(const Word* words, Index count, detail::sort::KeyCode code, std::byte* values,
                 Index* indices);
};

template <class Bits, class Word, bool HasTies>
WordCode<Word> word_code() {
  using Keys = detail::sort::Keys<sizeof(Bits)>;
  using Key = typename Keys::Key;
  constexpr int tie_bits = HasTies ? 4 * sizeof(Word) : 0;
  const auto encode = [](const std::byte* __restrict elements, Index count, Index first_position,
                         detail::sort::KeyCode code, Word* __restrict words) {
    for (Index k = 0; k < count; ++k) {
      Bits bits = 0;
      std::memcpy(&bits, elements + k * sizeof bits, sizeof bits);
      const Key key = Keys::encoded(bits, code);
      words[k] = HasTies ? Word{Keys::merged(key, code)} << tie_bits |
                               static_cast<std::uint64_t>(first_position + k)
                         : key;
    }
  };
  const auto decode = [](const Word* __restrict words, Index count, detail::sort::KeyCode code,
                         std::byte* __restrict values, Index* __restrict indices) {
    for (Index k = 0; values && k < count; ++k) {
      const auto bits =
          static_cast<Bits>(Keys::decoded(static_cast<Key>(words[k] >> tie_bits), code));
      std::memcpy(values + k * sizeof bits, &bits, sizeof bits);
    }
    for (Index k = 0; HasTies && k < count; ++k)
      indices[k] = static_cast<Index>(words[k] & ((Word{1} << tie_bits) - 1));
  };
  return {encode, decode};
}

/// visit(Bits{}), for the unsigned integer of the type's size.
template <class Visit>
void with_bits_of(Type type, const Visit& visit) {
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace headrace::cpu
