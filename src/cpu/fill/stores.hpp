#pragma once

#include <cstddef>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// Copies units of 1 to 16 bytes into one array.
class UnitStores {
 public:
  /// An array of `bytes_in_all` that outgrows the cache is written past it.
  UnitStores(Index unit_bytes, double bytes_in_all);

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
