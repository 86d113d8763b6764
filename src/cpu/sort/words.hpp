#pragma once

// The CPU sorts unsigned words. A word is a key, or a key above its element's position.

#include <cstddef>

#include "problems/sort.hpp"

namespace headrace::cpu {

__extension__ using Uint128 = unsigned __int128;

/// The short lines that sort_lines takes at once, and the longest.
inline constexpr Index lines_in_lanes = 16;
inline constexpr Index longest_in_lanes = 192;

/// The vector loops of one kind of word.
struct WordLoops {
  Index word_bytes;
  void (*encode)(const std::byte* elements, Index count, Index first_position,
                 detail::sort::KeyCode code, void* words);
  /// Either result may be null.
  void (*decode)(const void* words, Index count, detail::sort::KeyCode code, std::byte* values,
                 Index* indices);

  // The rest are null if vectors cannot compare the words.

  /// Of lines that lie end to end.
  void (*sort_lines)(void* words, Index length) = nullptr;
  Index (*count_under)(const void* words, Index count, std::uint64_t limit) = nullptr;
  /// Copies those from `low` to `high` in order, and gives their count. `room` is at least that.
  Index (*copy_between)(const void* words, Index count, std::uint64_t low, std::uint64_t high,
                        void* copies, Index room) = nullptr;
};

/// `length` is that of a line.
WordLoops word_loops(Type type, bool has_ties, Index length);

/// visit(Bits{}), for the unsigned integer of the type's size.
template <class Visit>
auto with_bits_of(Type type, const Visit& visit) {
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace headrace::cpu
