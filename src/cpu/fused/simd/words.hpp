#pragma once

// Elements that are only moved differ only in size.

#include <cstdint>

#include "headrace/type.hpp"

namespace headrace::cpu::fused {

struct TwoWords {
  std::uint64_t low, high;
};

/// Calls `function` with a value of an integer type, or TwoWords, that has `size` bytes.
template <class Function>
decltype(auto) with_word(Index size, Function&& function) {
  switch (size) {
    case 1: return function(std::uint8_t{});
    case 2: return function(std::uint16_t{});
    case 4: return function(std::uint32_t{});
    case 8: return function(std::uint64_t{});
    default: return function(TwoWords{});
  }
}

}  // namespace headrace::cpu::fused
