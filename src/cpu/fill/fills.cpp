#include "cpu/fill/fills.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/fill/chunks.hpp"
#include "cpu/fill/stores.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;
using Offsets = std::array<Index, FILL_OPERANDS>;

constexpr Index line_bytes = 64;

/// A point of a space, which moves through it in order.
class Cursor {
 public:
  Cursor(const Space& space, Index point) : space_{space} {
    for (int a = 0; a < space.rank; ++a) {
      move(a, point % space.axes[a].extent);
      point /= space.axes[a].extent;
    }
  }

  Index place(int axis) const { return places_[axis]; }
  const Offsets& offsets() const { return offsets_; }

  /// Calls visit(offsets, length) for each run along the first axis of the next `count` points.
  template <class Visit>
  void pass(Index count, const Visit& visit) {
    while (count > 0) {
      const Index length = std::min(count, space_.axes[0].extent - places_[0]);
      visit(offsets_, length);
      count -= length;
      move(0, length);
      for (int a = 0; a + 1 < space_.rank && places_[a] == space_.axes[a].extent; ++a) {
        move(a, -places_[a]);
        move(a + 1, 1);
      }
    }
  }

 private:
  void move(int axis, Index steps) {
    places_[axis] += steps;
    for (int k = 0; k < FILL_OPERANDS; ++k) offsets_[k] += steps * space_.axes[axis].strides[k];
  }

  const Space& space_;
  std::array<Index, FILL_AXES> places_{};
  Offsets offsets_{};
};

double bytes_of(const Space& space, Index unit_bytes) {
  return static_cast<double>(space.size()) * static_cast<double>(unit_bytes);
}

/// Runs task(first, end) on threads, for ranges of the points. In a contiguous target all but the
/// first start on a line.
template <class Task>
void for_each_range(const Space& space, Index unit_bytes, const std::byte* target,
                    const Task& task) {
  const int threads = threads_for(bytes_of(space, unit_bytes));
  const Index size = space.size();
  const Index head = (reinterpret_cast<std::intptr_t>(target) & (line_bytes - 1)) / unit_bytes;
  const Index length = round_up(
      std::min(divide_up(size + head, threads), (Index{1} << 20) / unit_bytes), line_bytes);
  parallel_for(threads, divide_up(size + head, length), [&](Index k) {
    task(std::max<Index>(k * length - head, 0), std::min((k + 1) * length - head, size));
  });
}

/// Gives the units of a random fill or a sequence, a few thousand at a time.
template <class Fill>
class Values {
 public:
  explicit Values(const Fill& fill) : fill_{fill}, unit_bytes_{fill.units.format.unit_bytes()} {}

  /// Whole lines, with room for a first unit that is not the first of its chunk.
  Index most() const { return (most_chunks(fill_) * CHUNK_BYTES - line_bytes) / unit_bytes_; }

  const std::byte* make(Index first, Index count) {
    const u64 vector = CHUNK_BYTES / unit_bytes_;
    const u64 position = fill_.units.first + first;
    const auto skipped = static_cast<Index>(position % vector);
    return make_chunks(fill_, position / vector,
                       divide_up((skipped + count) * unit_bytes_, CHUNK_BYTES), room_) +
           skipped * unit_bytes_;
  }

 private:
  const Fill& fill_;
  Index unit_bytes_;
  ChunkRoom room_;
};

template <class Fill>
void fill_in_order(const Fill& fill, CachePolicy policy) {
  const Space& space = fill.units.space;
  const Index unit = fill.units.format.unit_bytes();
  auto* const target = pointer_to<std::byte>(fill.units.target);
  const UnitStores stores{unit, streams_stores(policy, bytes_of(space, unit))};
  for_each_range(space, unit, target, [&](Index first, Index end) {
    Values values{fill};
    Cursor cursor{space, first};
    while (first < end) {
      const Index head =
          ((reinterpret_cast<std::intptr_t>(target) + first * unit) & (line_bytes - 1)) / unit;
      const Index count = std::min(values.most() - head, end - first);
      const std::byte* from = values.make(first, count);
      cursor.pass(count, [&](const Offsets& at, Index length) {
        stores.copy(from, 1, target + at[TARGET] * unit, space.axes[0].strides[TARGET], length);
        from += length * unit;
      });
      first += count;
    }
    stores.flush();
  });
}

/// For a target that runs along `across`, and not along its positions: a tile has a piece of each
/// of enough rows to fill lines of it.
template <class Fill>
void fill_in_tiles(const Fill& fill, int across) {
  constexpr Index width = 256;
  constexpr Index column_bytes = 2 * line_bytes;
  const Space& space = fill.units.space;
  const Axis& row = space.axes[0];
  const Axis& column = space.axes[across];
  const Index unit = fill.units.format.unit_bytes();
  const Index height = column_bytes / unit;
  Space tiles = space;
  for (const auto& [a, side] : {std::pair{0, width}, std::pair{across, height}}) {
    tiles.axes[a].extent = divide_up(space.axes[a].extent, side);
    for (int k = 0; k < FILL_OPERANDS; ++k) tiles.axes[a].strides[k] *= side;
  }
  auto* const target = pointer_to<std::byte>(fill.units.target);
  const UnitStores stores{unit, false};
  parallel_for(threads_for(bytes_of(space, unit)), tiles.size(), [&](Index number) {
    const Cursor corner{tiles, number};
    const Index columns = std::min(width, row.extent - corner.place(0) * width);
    const Index rows = std::min(height, column.extent - corner.place(across) * height);
    Values values{fill};
    std::array<std::byte, width * column_bytes> tile;
    for (Index r = 0; r < rows; ++r) {
      stores.copy(values.make(corner.offsets()[INDEX] + r * column.strides[INDEX], columns), 1,
                  &tile[r * unit], height, columns);
    }
    for (Index c = 0; c < columns; ++c) {
      stores.copy(&tile[c * column_bytes], 1,
                  target + (corner.offsets()[TARGET] + c * row.strides[TARGET]) * unit,
                  column.strides[TARGET], rows);
    }
  });
}

template <class Fill>
void fill_positions(const Fill& fill, CachePolicy policy) {
  const std::span axes = std::span{fill.units.space.axes}.first(fill.units.space.rank);
  const auto fastest = std::ranges::min_element(
      axes, {}, [](const Axis& axis) { return std::abs(axis.strides[TARGET]); });
  if (fastest == axes.begin() || axes[0].extent < 64) return fill_in_order(fill, policy);
  fill_in_tiles(fill, static_cast<int>(fastest - axes.begin()));
}

/// Many copies of one unit.
class Repeated {
 public:
  Repeated(const unsigned* chunk, Index unit_bytes) : unit_bytes_{unit_bytes} {
    for (std::size_t k = 0; k < bytes_.size(); k += CHUNK_BYTES)
      std::memcpy(&bytes_[k], chunk, CHUNK_BYTES);
  }

  void store(const UnitStores& stores, std::byte* to, Index step, Index count) const {
    while (count > 0) {
      const Index head = reinterpret_cast<std::intptr_t>(to) & (line_bytes - 1);
      const Index length = std::min(count, (std::ssize(bytes_) - head) / unit_bytes_);
      stores.copy(bytes_.data(), 1, to, step, length);
      to += length * step * unit_bytes_;
      count -= length;
    }
  }

 private:
  Index unit_bytes_;
  alignas(line_bytes) std::array<std::byte, 2048> bytes_;
};

}  // namespace

void run_fill(const RandomFill& fill, CachePolicy policy) { fill_positions(fill, policy); }
void run_fill(const SequenceFill& fill, CachePolicy policy) { fill_positions(fill, policy); }

void run_fill(const BandFill& fill, CachePolicy policy) {
  const Index unit = fill.unit_bytes;
  const auto& steps = fill.space.axes[0].strides;
  auto* const target = pointer_to<std::byte>(fill.target);
  const UnitStores stores{unit, streams_stores(policy, bytes_of(fill.space, unit))};
  const Repeated value{fill.terms.value, unit};
  const Repeated zero{BandTerms{}.value, unit};
  const auto fill_run = [&](const Offsets& at, Index length) {
    const Index index = fill.first_index + at[INDEX];
    const auto units_below = [&](Index bound) {
      return steps[INDEX] != 0 ? std::clamp<Index>(bound - index, 0, length)
             : index < bound   ? length
                               : 0;
    };
    const Index first = fill.is_cut ? units_below(fill.terms.lowest) : 0;
    const Index end = fill.is_cut ? std::max(first, units_below(fill.terms.highest + 1)) : length;
    const auto to = [&](Index i) { return target + (at[TARGET] + i * steps[TARGET]) * unit; };
    zero.store(stores, to(0), steps[TARGET], first);
    if (!fill.source.handle) {
      value.store(stores, to(first), steps[TARGET], end - first);
    } else if (first < end) {
      stores.copy(pointer_to<std::byte>(fill.source) + (at[SOURCE] + first * steps[SOURCE]) * unit,
                  steps[SOURCE], to(first), steps[TARGET], end - first);
    }
    zero.store(stores, to(end), steps[TARGET], length - end);
  };
  for_each_range(fill.space, unit, target, [&](Index first, Index end) {
    Cursor{fill.space, first}.pass(end - first, fill_run);
    stores.flush();
  });
}

void run_fill(const MatrixFill& fill) {
  const Shape& shape = fill.shape;
  const MatrixTerms& t = fill.terms;
  const Index size = size_of(fill.type);
  const double bytes = referenced_elements(shape) * static_cast<double>(16 * fill.members);
  for_each_tile(
      make_tiling(shape, ChunkRoom::parts / 2, 32), fill.members, bytes,
      [&](Index member, const Tile& tile, int) {
        ChunkRoom room;
        for (Index j = tile.column; j < tile.column + tile.columns; ++j) {
          const Index first = std::max(first_row(shape, j), tile.row);
          const Index end = std::min(end_row(shape, j), tile.row + tile.rows);
          if (first >= end) continue;
          make_column(
              fill, t.first + member * t.member_step + first * t.row_step + j * t.column_step,
              end - first, j - first,
              pointer_to<std::byte>(fill.target, member) + (column_start(shape, j) + first) * size,
              room);
        }
      });
}

}  // namespace headrace::cpu
