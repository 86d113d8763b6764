#pragma once

#include <cstddef>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// Copies units of 1 to 16 bytes into one array.
class UnitStores {
 public:
  /// If it `streams`, long runs are written past the caches.
  UnitStores(Index unit_bytes, bool streams) : unit_bytes_{unit_bytes}, streams_{streams} {}

  /// Steps count units, and may be 0 or negative.
  void copy(const std::byte* from, Index from_step, std::byte* to, Index to_step,
            Index count) const;

  /// A thread calls this before another reads what it has stored.
  void flush() const;

 private:
  Index unit_bytes_;
  bool streams_;
};

}  // namespace headrace::cpu
