#include "gpu/fused/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/index_math.hpp"

namespace headrace::gpu {

using namespace detail;

namespace {

constexpr Index slot_bytes = 16;
constexpr Index sector_bytes = 32;
constexpr Index line_bytes = 128;
/// What starting a row costs, in bytes: the sectors at its ends are shared with other tiles.
constexpr double row_cost = 64;
/// Keeps every product in small_quotient under 2^31.
constexpr Index max_points = 1 << 15;

/// The most words in one bank of local memory, among those at the places of 32 lanes.
template <class Place>
constexpr int worst_bank(const Place& place_of_lane) {
  std::array<Index, 32> latest{};
  std::array<int, 32> counts{};
  for (int lane = 0; lane < 32; ++lane) {
    const Index word = place_of_lane(lane) / 4 + 1;
    counts[word % 32] += std::exchange(latest[word % 32], word) != word ? 1 : 0;
  }
  return std::ranges::max(counts);
}

/// Of lanes that are a long stride apart.
int conflicts_at(Index stride) {
  static constexpr auto table = [] {
    std::array<int, line_bytes> all{};
    for (Index k = 0; k < line_bytes; ++k)
      all[k] = worst_bank([&](int lane) { return lane * (line_bytes + k); });
    return all;
  }();
  return table[stride & (line_bytes - 1)];
}

/// Whether lanes at this stride would take longer over local memory than the copies take, and
/// padding can help.
bool needs_padding(Index stride, Index element_bytes) {
  return stride >= sector_bytes &&
         conflicts_at(stride) > (element_bytes == 1 && stride % slot_bytes != 0 ? 2 : 4);
}

}  // namespace

const FusedRecipe& tile_recipe(std::vector<std::string_view> files,
                               std::vector<std::string> kernels,
                               std::vector<std::string_view> constants) {
  files.insert(files.begin(), {"common/local_words.h", "fused/tile.h"});
  constants.insert(constants.begin(),
                   {"BREAKS_0", "BREAKS_1", "BREAKS_2", "BREAKS_3", "GROUP_SIZE", "BUFFER_BYTES",
                    "RESIDENT_THREADS", "ALONG", "LENGTH", "POINTS", "WIDE", "COPIED", "STILL",
                    "OVERLAP", "IN_PLACE", "BATCHED", "BATCH"});
  return fused_recipe(std::move(files), std::move(kernels), std::move(constants), "fused/tiled.h");
}

unsigned reciprocal_of(Index divisor) {
  return static_cast<unsigned>(divide_up(Index{1} << 31, divisor));
}

Tiling::Tiling(Walk& walk, int end, Index bytes) : walk_{walk}, room_{bytes} {
  sides_.fill(1);
  const ir::Program& program = walk.program();
  double largest = 0;
  for (int k = 0; k < end; ++k) largest = std::max(largest, walk.bytes_of(k));
  for (int k = 0; k < end; ++k) {
    if (program.operands[k].is_index) continue;
    const bool is_large = 16 * walk.bytes_of(k) >= largest;
    Copied& copied = copied_[count_];
    const Index size = size_of(program.operands[k].type);
    copied = {.operand = k,
              .bytes = size,
              .is_written = program.is_written(k),
              .start = walk.head_of(k, static_cast<int>(sector_bytes / size)) * size,
              .weight = is_large ? 1 : 0.25,
              .rank = 0,
              .order = {}};
    const auto step = [&](int axis) { return std::abs(walk.axis(axis).strides[k]); };
    for (int axis = 0; axis < walk.rank(); ++axis) {
      if (step(axis) == 0 || walk.axis(axis).extent == 1) continue;
      const auto last = copied.order.begin() + copied.rank++;
      *last = axis;
      std::rotate(std::ranges::upper_bound(copied.order.begin(), last, step(axis), {}, step), last,
                  last + 1);
    }
    Index contiguous = 1;
    for (const int axis : std::span{copied.order}.first(copied.rank))
      contiguous *= walk.axis(axis).strides[k] == contiguous ? walk.axis(axis).extent : 1;
    // Shorter rows would leave most of each slot empty.
    const double least = std::min<double>(sector_bytes, walk.bytes_of(k));
    if (contiguous > 1 && walk.axis(copied.order[0]).strides[k] == 1 &&
        static_cast<double>(contiguous * size) >= least && !walk.is_in_parts(k)) {
      ++count_;
    } else if (is_large) {
      copies_large_ = false;
    }
  }
}

Tiling::Part Tiling::part_of(const Copied& copied, const Sides& sides) const {
  Part part{};
  part.contiguous = copied.bytes;
  part.stretches = part.rows = 1;
  part.misalignment = copied.start;
  const auto stride_of = [&](int axis) {
    return walk_.axis(axis).strides[copied.operand] * copied.bytes;
  };
  const auto is_padded = [&](Index stride) { return pads_ && needs_padding(stride, copied.bytes); };
  const std::span order = std::span{copied.order}.first(copied.rank);
  Index row = copied.bytes;
  for (const int axis : order) {
    const Index stride = stride_of(axis);
    const bool is_contiguous = part.stretches == 1 && stride == part.contiguous;
    (is_contiguous ? part.contiguous : part.stretches) *= sides[axis];
    // Breaking a row lets its pitch be padded. An output's rows should not share sectors.
    if (is_contiguous && part.breaks == 0 &&
        !(is_padded(stride) && (!copied.is_written || stride % sector_bytes == 0))) {
      part.strides[axis] = std::exchange(row, row * sides[axis]);
      if (sides[axis] < walk_.axis(axis).extent)
        part.misalignment |= row - (axis == overlap_ ? halo_ * stride : 0);
    } else {
      if (sides[axis] > 1) part.breaks |= 1U << axis;
      part.misalignment |= stride;
    }
  }
  const auto covered = [&](Index unit) {
    return round_up(row + (part.misalignment % unit == 0 ? 0 : unit - copied.bytes), unit);
  };
  part.slots = covered(copied.is_written ? sector_bytes : slot_bytes) / slot_bytes;
  // Loads fill whole slots, so two rows must not share one.
  const bool has_gaps = !copied.is_written && (part.misalignment | row) % slot_bytes != 0;
  Index span = row + (has_gaps ? slot_bytes - copied.bytes : 0);
  for (const int axis : order) {
    if ((part.breaks >> axis & 1) == 0) continue;
    const Index stride = stride_of(axis);
    // See place_of_corner.
    const bool keeps_lines = !copied.is_written && row >= line_bytes &&
                             (!pads_ || (row >= 8 * line_bytes && !is_padded(stride)));
    Index pitch = span + ((stride - span) & ((keeps_lines ? line_bytes : slot_bytes) - 1));
    for (int tries = 0; tries < 3 && is_padded(pitch); ++tries) pitch += slot_bytes;
    part.strides[axis] = pitch;
    part.rows *= sides[axis];
    span += (sides[axis] - 1) * pitch;
  }
  part.bytes = round_up(span, line_bytes) + line_bytes;
  return part;
}

Tiling::Cost Tiling::cost_of(const Sides& sides) const {
  Cost cost{};
  for (const Copied& each : copied()) {
    const Part part = part_of(each, sides);
    cost.bytes += part.bytes;
    cost.traffic += each.weight * static_cast<double>(part.stretches) *
                    (static_cast<double>(part.contiguous) + (each.is_written ? 2 : 1) * row_cost);
  }
  cost.traffic /= static_cast<double>(points_of(sides, ~0U));
  return cost;
}

double Tiling::waste() const {
  double useful = 0;
  for (const Copied& each : copied()) {
    const Part part = part_of(each, sides_);
    useful += each.weight * static_cast<double>(part.stretches * part.contiguous);
  }
  return 1 - useful / static_cast<double>(points()) / cost_of(sides_).traffic;
}

Index Tiling::points_of(const Sides& sides, unsigned axes) const {
  Index points = 1;
  for (int a = 0; a < walk_.rank(); ++a) points *= (axes >> a & 1) != 0 ? sides[a] : 1;
  return points;
}

Index Tiling::tiles(unsigned axes) const {
  Index tiles = 1;
  for (int a = 0; a < walk_.rank(); ++a) tiles *= (axes >> a & 1) != 0 ? count_along(a) : 1;
  return tiles;
}

Index Tiling::count_along(int axis) const {
  const Index halo = axis == overlap_ ? halo_ : 0;
  return divide_up(walk_.axis(axis).extent - halo, sides_[axis] - halo);
}

/// The operand's fastest axis that has several tiles.
std::optional<int> Tiling::cut_axis_of(const Copied& copied) const {
  for (const int axis : std::span{copied.order}.first(copied.rank)) {
    if (count_along(axis) > 1) return axis;
  }
  return {};
}

void Tiling::add_halo(unsigned axes) {
  // In place, a tile would read what its neighbour writes.
  const ir::Program& program = walk_.program();
  if (std::ssize(program.operands) != program.inputs + 1 || count_ == 0 ||
      !copied().back().is_written || walk_.is_in_place())
    return;
  const Copied& output = copied().back();
  const Part part = part_of(output, sides_);
  const std::optional<int> cut = cut_axis_of(output);
  if (!cut) return;
  const int axis = *cut;
  const Index stride = part.strides[axis];
  if (part.misalignment % sector_bytes == 0 || (axes >> axis & 1) == 0 || stride == 0 ||
      (part.breaks >> axis & 1) != 0)
    return;
  const Index halo = divide_up(sector_bytes - output.bytes, stride);
  if (4 * halo > sides_[axis] || halo * stride > line_bytes) return;
  const Index own = walk_.axis(axis).extent - halo;
  const Index side =
      std::exchange(sides_[axis], divide_up(own, divide_up(own, sides_[axis] - halo)) + halo);
  overlap_ = axis;
  halo_ = halo;
  if (cost_of(sides_).bytes <= room_) return;
  sides_[axis] = side;
  overlap_ = -1;
}

int Tiling::tightest_axis() const {
  std::optional<int> tightest;
  for (const Copied& each : copied() | std::views::reverse) {
    const std::optional<int> cut = each.weight == 1 ? cut_axis_of(each) : std::nullopt;
    if (cut && (!tightest || 4 * count_along(*cut) < count_along(*tightest))) tightest = cut;
  }
  return tightest.value_or(0);
}

int Tiling::conflicts(int along, int near_shift) const {
  int total = 0;
  for (const Copied& each : copied()) {
    const Part part = part_of(each, sides_);
    const int worst = worst_bank([&](int lane) {
      Index place = 0;
      auto rest = static_cast<unsigned>(lane >> near_shift);
      for (int a = 0; a < walk_.rank() && rest > 0; ++a) {
        const auto side = static_cast<unsigned>(a == along ? 1 : sides_[a]);
        place += rest % side * part.strides[a];
        rest /= side;
      }
      return place + (lane % (1 << near_shift) + (rest << near_shift)) * part.strides[along];
    });
    total += worst;
  }
  return total;
}

int Tiling::longest_side(unsigned axes) const {
  int longest = std::countr_zero(axes);
  for (int a = longest; a < walk_.rank(); ++a) {
    if ((axes >> a & 1) != 0 && sides_[a] > sides_[longest]) longest = a;
  }
  return longest;
}

bool Tiling::start_with(unsigned axes) {
  for (int a = 0; a < walk_.rank(); ++a)
    sides_[a] = (axes >> a & 1) != 0 ? walk_.axis(a).extent : 1;
  return points() <= max_points && cost_of(sides_).bytes <= room_;
}

/// A longer side, near `wanted`. It cuts the axis evenly, and if it can, between cache lines.
Index Tiling::next_side(int axis, Index wanted) const {
  const Index extent = walk_.axis(axis).extent;
  const Index cuts = std::min(divide_up(extent, wanted), divide_up(extent, sides_[axis]) - 1);
  const Index even = divide_up(extent, cuts);
  Index granule = 1;
  for (const Copied& each : copied()) {
    const Index stride = walk_.axis(axis).strides[each.operand] * each.bytes;
    if (each.weight == 1) granule = std::max(granule, 128 / std::gcd(stride, Index{128}));
  }
  granule = std::min(granule, std::max<Index>(power_of_two_below(even) / 4, 1));
  return std::min(round_up(even, granule), extent);
}

// Each step lengthens the side that saves the most traffic for its growth.
void Tiling::grow(unsigned limited, Index most) {
  for (const Index quarters : {8, 5}) {
    for (;;) {
      const double traffic = cost_of(sides_).traffic;
      Sides best = sides_;
      double best_gain = -1;
      for (int a = 0; a < walk_.rank(); ++a) {
        if (sides_[a] == walk_.axis(a).extent) continue;
        Sides next = sides_;
        next[a] = next_side(a, divide_up(sides_[a] * quarters, 4));
        if (points_of(next, ~0U) > max_points || points_of(next, limited) > most) continue;
        const Cost cost = cost_of(next);
        const double gain = (traffic - cost.traffic) * static_cast<double>(next[a]) /
                            static_cast<double>(next[a] - sides_[a]);
        if (cost.bytes > room_ || gain <= best_gain + 1e-9) continue;
        best = next;
        best_gain = gain;
      }
      if (best == sides_) break;
      sides_ = best;
    }
  }
}

const Kernels& Tiling::kernels(const FusedRecipe& recipe, const TileWalk& plan,
                               std::initializer_list<int> constants) {
  const auto operands = static_cast<int>(walk_.program().operands.size());
  const int rank = walk_.rank();
  const int axis_words = 3 + operands;
  const int copies = rank * (axis_words + 1) + 1;
  constexpr int copy_words = sizeof(TileCopy) / sizeof(Index);
  const std::span<Index> words = walk_.attach(copies + operands * copy_words);
  int wide = 0;
  int still = 0;
  for (int a = 0; a < rank; ++a) {
    const Axis& axis = walk_.axis(a);
    const Index count = count_along(a);
    walk_.set_extent(a, count);
    wide |= sides_[a] > 1 ? 1 << a : 0;
    words[a * axis_words] = sides_[a];
    words[a * axis_words + 1] = reciprocal_of(sides_[a]);
    std::copy_n(axis.strides.begin(), operands, &words[a * axis_words + 3]);
    words[rank * axis_words + a] =
        axis.extent - (count - 1) * (sides_[a] - (a == overlap_ ? halo_ : 0));
  }
  words[copies - 1] = halo_;
  for (int k = 0; k < operands; ++k) still |= walk_.axis(plan.along).strides[k] == 0 ? 1 << k : 0;

  Index place = 0;
  int is_copied = 0;
  int batched = 0;
  Index rounds = 1;
  std::array<unsigned, max_axes / 2> breaks{};
  for (const Copied& each : copied()) {
    const Part part = part_of(each, sides_);
    const int k = each.operand;
    TileCopy copy{0,
                  1 - slot_bytes / each.bytes,
                  static_cast<int>(place),
                  static_cast<int>(part.slots),
                  reciprocal_of(part.slots),
                  static_cast<int>(part.slots * part.rows)};
    for (int a = 0; a < rank; ++a) {
      const Index reach = (walk_.axis(a).extent - 1) * walk_.axis(a).strides[k];
      (reach < 0 ? copy.first : copy.last) += reach;
      words[a * axis_words + 3 + k] = part.strides[a];
      breaks[a / 2] |= (part.breaks >> a & 1) << (a % 2 * 16 + k);
    }
    std::memcpy(&words[copies + k * copy_words], &copy, sizeof copy);
    place += part.bytes;
    is_copied |= 1 << k;
    if (each.is_written || copy.all_slots <= plan.group_size) continue;
    batched |= 1 << k;
    rounds = std::max(rounds, divide_up(copy.all_slots, plan.group_size));
  }
  const auto batch = static_cast<int>(divide_up(rounds, divide_up(rounds, 8)));
  // Rounding lets tiles of about one size share a kernel.
  const auto bytes = static_cast<int>(round_up(std::max(place, plan.least_buffer_bytes), 2048));
  std::array<int, 24> all{};
  auto next = std::ranges::copy(breaks, all.begin()).out;
  next = std::ranges::copy(std::array{plan.group_size, bytes, plan.resident_threads, plan.along,
                                      plan.length, plan.points, wide, is_copied, still, overlap_,
                                      walk_.is_in_place() ? 1 : 0, batched, batch},
                           next)
             .out;
  std::ranges::copy(constants, next);
  return walk_.kernels_with(recipe, 0, 1, {}, all);
}

}  // namespace headrace::gpu
