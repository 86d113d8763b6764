#pragma once

#include "cpu/fused/dims.hpp"
#include "cpu/fused/simd/moves.hpp"

namespace headrace::cpu::fused {

/// A copy of a tile from any layout to any other. It writes only the tile's own bytes.
class Transfer {
 public:
  /// Strides are in bytes. Planning again reuses the tables' memory, and the same tile keeps them.
  void plan(const Dims& tile, Index size, bool may_stream = false);

  /// Whether it writes past the caches.
  bool streams() const { return streams_; }

  /// It may read bytes that are not the tile's, but none from `limit` on.
  void run(std::byte* to, const std::byte* from, const std::byte* limit,
           Prefetcher& prefetcher) const {
    move_(pattern_, to, {from, limit}, prefetcher);
  }

 private:
  void choose(std::span<const Dim> dims, Index size);
  void take(Move move, std::span<const Dim> outer);
  bool plan_transposition(std::span<const Dim> dims, Index size);
  bool plan_shuffles(std::span<const Dim> dims, Index size);
  bool find_windows(Index size);

  Dims tile_;
  Index size_ = 0;  // until it is planned
  bool may_stream_ = false;
  Pattern pattern_{};
  Move move_ = nullptr;
  bool streams_ = false;
};

}  // namespace headrace::cpu::fused
