#pragma once

// The host's side of kernels/fused/tile.h.

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

#include "kernels/fused/tiled.h"

/// fused_recipe, with tile.h before `files`, and its constants before `constants`.
const FusedRecipe& tile_recipe(std::vector<std::string_view> files,
                               std::vector<std::string> kernels,
                               std::vector<std::string_view> constants);

/// What small_quotient multiplies by.
unsigned reciprocal_of(Index divisor);

/// How threads walk a tile's lines.
struct TileWalk {
  int group_size;
  int along;
  int length;  // of every slice, if it is compiled in; else 0
  int points;
  int resident_threads;
  Index least_buffer_bytes = 0;
};

/// Chooses the tile of a walk, and lays its operands out in local memory. A set of axes has a bit
/// for each.
class Tiling {
 public:
  static constexpr int max_axes = 8;

  /// Operands before `end` may be copied. They get at most `bytes` of local memory.
  Tiling(Walk& walk, int end, Index bytes);

  /// Whether it copies every operand before `end` that has a large share of the walk's bytes.
  bool copies_large_operands() const { return copies_large_; }

  /// For lanes that lie along the rows, whose pitch then cannot cause bank conflicts.
  void omit_padding() { pads_ = false; }

  /// Starts again from a tile with the whole of these axes. Gives whether that fits.
  bool start_with(unsigned axes);

  /// Grows the tile as far as it fits, with at most `most` points along the `limited` axes.
  void grow(unsigned limited = 0, Index most = 1);

  /// Lets tiles overlap, along one of `axes`, if they would otherwise share sectors of the output.
  void add_halo(unsigned axes);

  /// The axis along which tiles that share sectors are fewest. They should run close in time.
  int tightest_axis() const;

  /// The bank conflicts of a warp that has 2^near_shift lanes on each of a tile's lines along an
  /// axis.
  int conflicts(int along, int near_shift) const;

  Index side(int axis) const { return sides_[axis]; }
  Index points(unsigned axes = ~0U) const { return points_of(sides_, axes); }
  Index tiles(unsigned axes = ~0U) const;
  int longest_side(unsigned axes = ~0U) const;

  /// The share of its traffic that the tile loses at the ends of its rows, roughly.
  double waste() const;

  /// Makes the walk count tiles.
  const Kernels& kernels(const FusedRecipe& recipe, const TileWalk& plan,
                         std::initializer_list<int> constants);

 private:
  using Sides = std::array<Index, max_axes>;

  struct Copied {
    int operand;
    Index bytes;  // of an element
    bool is_written;
    Index start;                      // in a sector
    double weight;                    // of its traffic. A small operand's comes from a cache
    int rank;                         // how many axes move it
    std::array<int, max_axes> order;  // those, the fastest first
  };

  /// An operand's part of a tile.
  struct Part {
    Index contiguous;  // bytes, of one or more rows
    Index stretches;   // of that many
    Index rows;
    Index slots;         // of a row
    Index bytes;         // in local memory
    Index misalignment;  // has the low bits of the addresses of rows
    unsigned breaks;
    Sides strides;
  };

  struct Cost {
    Index bytes;     // of local memory
    double traffic;  // for each point
  };

  Part part_of(const Copied& copied, const Sides& sides) const;
  Cost cost_of(const Sides& sides) const;
  std::optional<int> cut_axis_of(const Copied& copied) const;
  Index count_along(int axis) const;
  Index points_of(const Sides& sides, unsigned axes) const;
  Index next_side(int axis, Index wanted) const;
  std::span<const Copied> copied() const { return std::span{copied_}.first(count_); }

  Walk& walk_;
  Index room_;
  std::size_t count_ = 0;
  std::array<Copied, ir::max_operands> copied_;
  Sides sides_{};
  bool copies_large_ = true;
  bool pads_ = true;
  int overlap_ = -1;
  Index halo_ = 0;
};

}  // namespace headrace::gpu
