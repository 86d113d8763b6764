#pragma once

// The canonical problems of sorts and searches. Their elements are integers or reals. NaN comes
// last, whichever way a sort runs.

#include <cstdint>

#include "core/part_format.hpp"
#include "headrace/device.hpp"
#include "problems/fused.hpp"

namespace headrace::detail {

namespace sort {

#define FUNCTION inline
#define UNROLL
#include "kernels/sort/arguments.h"
#undef UNROLL
#undef FUNCTION

/// The functions of keys that take `KEY_BYTES` in memory.
template <int KEY_BYTES>  // NOLINT(readability-identifier-naming): the kernels' name
struct Keys {
  using Key = std::conditional_t<KEY_BYTES == 8, std::uint64_t, std::uint32_t>;
#define FUNCTION static
#include "kernels/sort/key_code.h"
#undef FUNCTION
};

inline KeyCode key_code(Type type, bool descending) {
  const PartFormat format = part_format(type);
  const std::uint64_t sign = std::uint64_t{1} << (format.bits - 1);
  if (!format.is_real()) {
    const std::uint64_t flip = is_signed_integer(type) ? sign : 0;
    return {static_cast<Index>(descending ? ~flip : flip), 0, 0};
  }
  const auto magnitude = static_cast<Index>(sign - 1);
  return {static_cast<Index>(descending ? 0 : sign), magnitude,
          type == Type::e4m3 ? 1 : magnitude >> format.exponent_bits};
}

}  // namespace sort

/// Sorts each line of a prologue's one value, and stores the wanted ranks, line after line.
///
/// With indices the sort is stable, both zeros are equal, and so are all NaNs: the values then have
/// one of each. Without, every value keeps its bits, and -0 is under 0.
struct Sorting {
  Type type;
  Index lines;
  Index length;
  bool descending;
  sort::Wanted wanted;
  Address values;   // null if they are not wanted
  Address indices;  // likewise; of i64

  /// A workspace is as large as the array, so it is not scratch, which a queue would keep. With no
  /// source, a back end only gives its size.
  Index* workspace_bytes;
  void* workspace = nullptr;
  const Prologue* source = nullptr;

  /// If not 0, the elements are unsigned and under 2^bits, and the sort is ascending.
  int bits = 0;

  /// If given, a word of 4 bytes for each element, which `indices` gets in place of its position.
  /// It needs can_carry_payload.
  Address payload = {};

  /// If given, a partition will do: all ranks are stored, but only these need be in their places.
  const sort::Wanted* settled = nullptr;
};

/// For one line, all of whose values and ranks are wanted.
inline bool can_carry_payload(const DeviceInfo& device, Type keys, Index length) {
  return device.backend != Backend::cpu && device.max_group_size >= sort::RADIX &&
         size_of(keys) <= 4 && length > 1 << 16 && length >> 31 == 0;
}

/// Looks for each point of a prologue's one value in an ascending table of its type.
struct Searching {
  const Prologue* source;
  Type type;
  Address table;
  Index count;  // of the table: at least 1
  Index stride;
  int answer;  // sort::FIRST_PLACE or LAST_PLACE, as an i64; or IS_MEMBER, which no NaN is
  Address answers;
};

}  // namespace headrace::detail
