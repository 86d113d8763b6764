#pragma once

// The vector loops of a selection, in the best instruction set.

#include <cstddef>
#include <cstdint>

#include "cpu/range.hpp"

namespace headrace::cpu {

/// Turns `count` bytes, a multiple of 64, into bits. Gives how many are true.
Index pack_truths(const std::uint8_t* truths, Index count, std::uint8_t* bits);

/// Dense elements of 1, 2, 4, 8 or 16 bytes.
struct Candidates {
  const std::byte* values;
  Index bytes;
  Range places;
};

/// Copies those whose place has a bit to `packed`, and gives their end. It may write up to `end`.
std::byte* pack_chosen(const Candidates& given, const std::uint64_t* bits, std::byte* packed,
                       const std::byte* end);

}  // namespace headrace::cpu
