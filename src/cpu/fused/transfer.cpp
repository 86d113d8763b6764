// If both layouts are dense along one axis, runs are copied. If each is dense along axes of its
// own, those are the sides of a matrix, which is transposed in registers. Where the target's side
// is shorter than a piece, each piece of the target is shuffled together from a few of the source.

#include "cpu/fused/transfer.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/index_math.hpp"

namespace headrace::cpu::fused {
namespace {

/// Fewer elements do not repay the tables for shuffles.
constexpr Index least_shuffled = 128;

/// In the target's order, with neighbours joined if both layouts allow it.
Dims simplified(const Dims& tile, Index size) {
  Dims sorted;
  for (const Dim& dim : tile) {
    if (dim.extent > 1) sorted.insert(dim, [](const Dim& own) { return std::abs(own.to); });
  }
  Dims joined;
  for (const Dim& dim : sorted) {
    Dim* const last = joined.size() > 0 ? joined.end() - 1 : nullptr;
    if (last && dim.from == last->from * last->extent && dim.to == last->to * last->extent) {
      last->extent *= dim.extent;
    } else {
      joined.push(dim);
    }
  }
  if (joined.size() == 0) joined.push({1, size, size});
  return joined;
}

}  // namespace

void Transfer::take(Move move, std::span<const Dim> outer) {
  move_ = move;
  list_offsets(pattern_.from_starts, outer, &Dim::from);
  list_offsets(pattern_.to_starts, outer, &Dim::to);
}

void Transfer::plan(const Dims& tile, Index size, bool may_stream) {
  if (size == size_ && may_stream == may_stream_ && tile == tile_) return;
  size_ = 0;  // A table may find no memory.
  may_stream_ = may_stream;
  choose(simplified(tile, size), size);
  tile_ = tile;
  size_ = size;
}

void Transfer::choose(std::span<const Dim> dims, Index size) {
  // A short run that both layouts share may be moved as one element.
  if (const Index run = dims[0].extent * size; dims[0].from == size && dims[0].to == size &&
                                               dims.size() > 1 && run < piece_bytes &&
                                               piece_bytes % run == 0) {
    size = run;
    dims = dims.subspan(1);
  }
  const Moves& moves = moves_for(size);
  const auto [extent, from, to] = dims[0];
  const Move run_move = to != size     ? nullptr
                        : from == size ? moves.copy
                        : from == 0    ? moves.repeat
                                       : nullptr;
  streams_ = may_stream_ && run_move == moves.copy && extent * size >= 2 * line_bytes;
  if ((!run_move || extent * size < (from == 0 ? 3 : 2) * piece_bytes) && to == size &&
      size < piece_bytes && (plan_transposition(dims, size) || plan_shuffles(dims, size)))
    return;
  pattern_.length = extent * size;
  if (run_move) return take(streams_ ? moves.stream : run_move, dims.subspan(1));

  // One element at a time, along the first axis that repays a loop.
  const auto is_long = [](const Dim& dim) { return dim.extent >= 8; };
  const auto found = std::ranges::find_if(dims, is_long);
  const Dim& inner = found == dims.end() ? dims[0] : *found;
  Dims outer;
  for (const Dim& dim : dims) {
    if (&dim != &inner) outer.push(dim);
  }
  pattern_.count = inner.extent;
  pattern_.from_stride = inner.from;
  pattern_.to_stride = inner.to;
  take(moves.copy_strided, outer);
}

bool Transfer::plan_transposition(std::span<const Dim> dims, Index size) {
  struct Side {
    Index Dim::* stride;
    Index bytes;
    Dims dims{};
  };
  std::array<Side, 2> sides{Side{&Dim::to, size}, Side{&Dim::from, size}};
  unsigned taken = 0;
  const auto extend = [&](Side& side) {
    for (std::size_t k = 0; k < dims.size(); ++k) {
      if ((taken >> k & 1) != 0 || dims[k].*side.stride != side.bytes) continue;
      taken |= 1U << k;
      side.dims.push(dims[k]);
      side.bytes *= dims[k].extent;
      return true;
    }
    return false;
  };
  // An axis that could extend either side goes to the shorter, once the target's has a piece.
  for (bool has_grown = true; has_grown;) {
    const int shorter = sides[0].bytes < std::max(sides[1].bytes + 1, piece_bytes) ? 0 : 1;
    has_grown = extend(sides[shorter]) || extend(sides[1 - shorter]);
  }
  if (sides[0].bytes < piece_bytes || sides[1].bytes < std::max<Index>(2 * size, 4)) return false;
  Dims outer;
  pattern_.reach = piece_bytes;
  for (std::size_t k = 0; k < dims.size(); ++k) {
    if ((taken >> k & 1) == 0) outer.push(dims[k]);
    pattern_.reach += std::max<Index>(dims[k].from, 0) * (dims[k].extent - 1);
  }
  list_offsets(pattern_.from_rows, sides[0].dims, &Dim::from);
  list_offsets(pattern_.to_rows, sides[1].dims, &Dim::to);
  take(moves_for(size).transpose, outer);
  return true;
}

bool Transfer::plan_shuffles(std::span<const Dim> dims, Index size) {
  Index elements = 1;
  for (const Dim& dim : dims) elements *= dim.extent;
  const bool is_scattered =
      dims[0].extent * size >= piece_bytes && std::abs(dims[0].from) + size > piece_bytes;
  if (elements < least_shuffled || is_scattered) return false;

  // A part has a few pieces, and whole ones if its last axis is cut.
  Dims part;
  Index& bytes = pattern_.length = size;
  while (part.size() < std::ssize(dims) && dims[part.size()].to == bytes &&
         bytes < 3 * piece_bytes) {
    Dim dim = dims[part.size()];
    const Index least = std::max(detail::divide_up(4 * piece_bytes, bytes), piece_bytes / size);
    dim.extent =
        std::min(dim.extent, detail::round_up(least, piece_bytes / std::gcd(bytes, piece_bytes)));
    bytes *= dim.extent;
    part.push(dim);
  }
  list_offsets(pattern_.from_rows, part, &Dim::from);
  if (bytes < piece_bytes || !find_windows(size)) return false;

  const Dim& cut = dims[part.size() - 1];
  const Index chunk = part[part.size() - 1].extent;
  for (const auto& [starts, stride] :
       {std::pair{&pattern_.from_starts, &Dim::from}, {&pattern_.to_starts, &Dim::to}}) {
    starts->clear();
    for (Index first = 0; first < cut.extent; first += chunk)
      starts->push_back(std::min(first, cut.extent - chunk) * cut.*stride);
    for (const Dim& dim : dims.subspan(part.size())) repeat_along(*starts, dim.extent, dim.*stride);
  }
  move_ = moves_for(size).shuffle;
  return true;
}

// `from_rows` has the source of each element of a part. No window passes the first or last of
// those.
bool Transfer::find_windows(Index size) {
  const std::vector<Index>& sources = pattern_.from_rows;
  const auto [lowest, highest] = std::ranges::minmax(sources);
  const Index last_window = highest + size - piece_bytes;
  if (last_window < lowest) return false;
  const Index count = piece_bytes / size;
  const Index pieces = detail::divide_up(std::ssize(sources), count);
  Window empty{{}, lowest};
  empty.places.fill(0x80);
  std::vector<Window>& windows = pattern_.windows;
  windows.assign(pieces * count, empty);
  Index most = 0;
  for (Index piece = 0; piece < pieces; ++piece) {
    const Index* const own = &sources[std::min(piece * count, std::ssize(sources) - count)];
    Index used = 0;
    for (Index next = *std::min_element(own, own + count); next <= highest; ++used) {
      Window& window = windows[piece * count + used];
      const Index first = std::exchange(next, highest + 1);
      window.offset = std::min(first, last_window);
      for (Index k = 0; k < count; ++k) {
        const Index place = own[k] - window.offset;
        if (place + size > piece_bytes) {
          next = std::min(next, own[k]);
        } else if (own[k] >= first) {
          std::iota(&window.places[k * size], &window.places[k * size] + size,
                    static_cast<std::uint8_t>(place));
        }
      }
    }
    most = std::max(most, used);
  }
  for (Index k = 0; k < pieces * most; ++k) windows[k] = windows[k / most * count + k % most];
  windows.resize(pieces * most);
  return true;
}

}  // namespace headrace::cpu::fused
