// A tile is shaped in this order: how each side is loaded, the sums that a thread holds, the lines,
// and then the depth. Threads that are left over take members, and then slices of the terms.

#include "gpu/matmul/tile_shape.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/index_math.hpp"

namespace headrace::gpu {
namespace {

using detail::MatrixProduct;
using detail::max_thin_side;

int pieces_in(Index count, Index step) { return static_cast<int>(detail::divide_up(count, step)); }
int rounded_up(Index count, Index step) { return static_cast<int>(detail::round_up(count, step)); }

int power_below(Index count) {
  return static_cast<int>(detail::power_of_two_below(std::clamp<Index>(count, 1, 1 << 20)));
}

/// Runs that are an odd number of units apart lie in different banks.
int odd_multiple(int count, int unit) { return (pieces_in(count, unit) | 1) * unit; }

class TileShaper {
 public:
  TileShaper(const GpuQueue& queue, const MatrixProduct& product, const Walk& walk)
      : info_{queue.device().info()},
        product_{product},
        value_bytes_{static_cast<int>(size_of(compute_type(product.type)))},
        thin_{product.counts[0] < product.counts[1] ? 0 : 1},
        wide_{1 - thin_} {
    const int generation = nvidia_generation(queue.device());
    // Those have 228 KiB, but loads in flight need some of it as their cache.
    unit_local_bytes_ = generation == 9 || generation == 10 ? 160 << 10 : 64 << 10;
    const bool has_few_lines = product.counts[thin_] <= 2 * max_thin_side;
    shape_.group_size =
        group_size_on(queue, has_few_lines && queue.device().dialect().warp_size <= 32 ? 128 : 256);
    shape_.is_symmetric = is_whole(wide_) && product.is_symmetric();
    const bool has_instruction =
        product.type == Type::f64 ? generation >= 9 : size_of(product.type) == 2 && generation >= 8;
    // A warp for each member would have too few bytes in flight.
    const Index least_lines = !is_shallow() ? 4 : value_bytes_ == 8 ? 8 : 16;
    shape_.sums_by_warps = has_instruction && product.counts[thin_] > least_lines;
    for (int side = 0; side < 2; ++side) choose_loads(side, walk);
    if (shape_.is_symmetric) shape_.sides[1] = shape_.sides[0];
  }

  TileShape shape() && {
    choose_held_lines();
    // NVIDIA's OpenCL takes a little for itself.
    const Index most_bytes =
        std::min<Index>(info_.shared_memory_bytes - 256, unit_local_bytes_ / 3);
    for (int values = shape_.group_size * values_per_thread();; values /= 2) {
      choose_lines(values);
      choose_depth(values);
      lay_out();
      if (local_bytes() <= most_bytes || values == 1) break;
    }
    choose_occupancy();
    return shape_;
  }

 private:
  /// Whether a tile has all of a side's lines, however many terms there are.
  bool is_whole(int side) const { return product_.counts[side] <= max_thin_side; }
  bool is_large() const { return !is_whole(thin_); }
  bool is_shallow() const { return is_whole(wide_) && product_.depth.extent <= 2 * max_thin_side; }
  int in_16_bytes() const { return 16 / value_bytes_; }
  int local_bytes() const { return shape_.local_values * value_bytes_; }

  template <class Visit>
  void for_each_array(int side, const Visit& visit) const {
    const ir::Program& program = *product_.bound.program;
    for (int k = 0; k < program.inputs; ++k) {
      if ((product_.inputs[side] >> k & 1) != 0 && !program.operands[k].is_index)
        visit(k, static_cast<int>(size_of(program.operands[k].type)));
    }
  }

  /// Runs and vectors follow the input that has the most bytes.
  void choose_loads(int side, const Walk& walk) {
    const auto& across = product_.lines.strides;
    const auto& along = product_.depth.strides;
    int leader = -1;
    Index most = 0;
    int widest = 2;
    for_each_array(side, [&](int k, int bytes) {
      const Index all = bytes * (across[k] != 0 ? product_.counts[side] : 1) *
                        (along[k] != 0 ? product_.depth.extent : 1);
      if (all > most) leader = k;
      most = std::max(most, all);
      widest = std::max(widest, bytes);
      if (along[k] == 0) shape_.same_for_terms |= 1 << k;
      if (across[k] == 0) shape_.same_for_lines |= 1 << k;
      if (across[k] != 0 && along[k] != 0) shape_.fetched |= 1 << k;
    });
    if (leader < 0) return;
    shape_.fetched |= 1 << leader;
    TileShape::Side& own = shape_.sides[side];
    own.is_along_depth = along[leader] != 0 && (across[leader] == 0 ||
                                                std::abs(along[leader]) < std::abs(across[leader]));
    const int axis = own.is_along_depth ? 0 : 1;
    const Index extent = own.is_along_depth ? product_.depth.extent : product_.counts[side];
    own.width = 16 / widest;
    while (own.width > 1 && (extent % own.width != 0 || !walk.has_vectors(leader, axis, own.width)))
      own.width /= 2;
    for_each_array(side, [&](int k, int /*bytes*/) {
      const bool is_shared = (product_.inputs[1 - side] >> k & 1) != 0;
      if (!is_shared && walk.has_vectors(k, axis, own.width)) shape_.in_vectors |= 1 << k;
    });
  }

  /// The registers that the fetch of one vector fills.
  int fetched_words(int side) const {
    int words = 0;
    for_each_array(side, [&](int k, int bytes) {
      if ((shape_.fetched >> k & 1) != 0)
        words += pieces_in(Index{bytes} * shape_.sides[side].width, 4);
    });
    return std::max(words, 1);
  }

  /// Enough to hide memory's latency, within the registers and a short compilation.
  int values_per_thread() const {
    const int words = !info_.is_gpu ? 8 : !is_large() ? 64 : value_bytes_ == 4 ? 32 : 16;
    const int loads = power_below(std::min(words / fetched_words(wide_), 32));
    const int most = cost_of(product_.bound.program->finish) > 64 ? 8 : words * 4 / value_bytes_;
    return std::min(loads * shape_.sides[wide_].width, most);
  }

  /// About `most`. Half of that may waste fewer of a small result's sums.
  int held_lines(int side, int most) const {
    const Index lines = product_.counts[side];
    if (lines <= most + 1) return static_cast<int>(lines);
    const bool halves =
        most > 4 && is_whole(wide_) && rounded_up(lines, most / 2) < rounded_up(lines, most);
    return halves ? most / 2 : most;
  }

  void choose_held_lines() {
    auto& sides = shape_.sides;
    const auto [rows, columns] = product_.counts;
    if (shape_.sums_by_warps) {
      sides[0].held = rows > 16 && (is_large() || columns <= 16 || value_bytes_ == 4) ? 4 : 2;
      sides[1].held = rounded_up(std::min(columns, max_thin_side), 8) / 4;
      return;
    }
    const int usual = value_bytes_ == 16 ? 2 : 4;
    const bool is_doubled =
        is_large() || (value_bytes_ != 8 && !is_shallow() && std::max(rows, columns) > 16);
    sides[thin_].held = held_lines(thin_, is_doubled ? 2 * usual : usual);
    sides[wide_].held = shape_.is_symmetric
                            ? sides[thin_].held
                            : held_lines(wide_, is_large() && value_bytes_ == 4 ? 8 : usual);
  }

  /// The threads that share a side's lines.
  int threads_along(int side) const {
    const int together = !shape_.sums_by_warps ? 1 : side == 0 ? 8 : 4;
    return rounded_up(pieces_in(shape_.sides[side].lines, shape_.sides[side].held), together);
  }

  int slice_threads() const {
    const int down = threads_along(0);
    const bool is_mirrored = shape_.is_symmetric && !shape_.sums_by_warps;
    return is_mirrored ? down * (down + 1) / 2 : down * threads_along(1);
  }

  /// Into tiles of equal size, which is at most `most`.
  void cut_lines(int side, int most) {
    const Index count = product_.counts[side];
    TileShape::Side& own = shape_.sides[side];
    if (!own.is_along_depth) most = std::min(most, shape_.group_size * own.width);
    const Index tiles = is_whole(side) ? 1 : detail::divide_up(count, std::max(most, 8));
    own.lines =
        tiles == 1 ? static_cast<int>(count) : rounded_up(detail::divide_up(count, tiles), 8);
  }

  void choose_lines(int values) {
    auto& sides = shape_.sides;
    const int threads = shape_.group_size;
    cut_lines(thin_, sides[thin_].held << detail::log2_floor(threads) / 2);
    // Long runs along the depth suit memory, but more lines share the thin side's loads.
    const int run_bytes = product_.counts[thin_] <= 8 ? 512 : 256;
    const Index run =
        is_large() ? 1 : std::min<Index>(product_.depth.extent, run_bytes / value_bytes_);
    const int down = power_below(threads / threads_along(thin_));
    cut_lines(wide_, std::min(down * sides[wide_].held, power_below(values / run)));
    // A device may allow few threads.
    while (slice_threads() > threads) {
      for (TileShape::Side& side : sides) side.held *= 2;
    }
  }

  void choose_depth(int values) {
    const auto& sides = shape_.sides;
    const bool counts_both = is_large() || (is_whole(wide_) && !shape_.is_symmetric);
    const int room = values / (sides[wide_].lines + (counts_both ? sides[thin_].lines : 0));
    int most = room;
    for (const TileShape::Side& side : sides) {
      if (side.is_along_depth) most = std::min(most, shape_.group_size * side.width);
    }
    most = std::max(most / 8 * 8, 8);

    const bool has_runs = sides[0].is_along_depth || sides[1].is_along_depth;
    shape_.step = shape_.sums_by_warps ? 4 : has_runs ? in_16_bytes() : 1;
    shape_.members = 1;
    shape_.slices = shape_.group_size / slice_threads();
    const Index terms = product_.depth.extent;
    if (terms > most) {
      const auto unit = [&] { return std::lcm(shape_.slices * shape_.step, has_runs ? 8 : 1); };
      while (4 * (most % unit()) > most) --shape_.slices;
      shape_.depth = most / unit() * unit();
      return;
    }
    shape_.depth = rounded_up(terms, terms > max_thin_side ? 8 : shape_.sums_by_warps ? 4 : 1);
    shape_.step = std::gcd(shape_.step, shape_.depth);
    if (is_whole(wide_)) {
      const int to_fill_device = power_below(product_.batch.size() / info_.compute_units);
      shape_.members = std::max(std::min({shape_.slices, room / shape_.depth, to_fill_device}), 1);
    }
    // A slice's sums cost as much to add as several of its terms.
    shape_.slices = std::clamp(shape_.depth / 8, 1, shape_.slices / shape_.members);
    while (shape_.depth / shape_.step % shape_.slices != 0) --shape_.slices;
  }

  int pitch_of(const TileShape::Side& side) const {
    if (side.is_along_depth) return odd_multiple(shape_.depth, shape_.step);
    if (shape_.sums_by_warps) return odd_multiple(side.lines, 32 / value_bytes_);
    return side.lines > 2 ? rounded_up(side.lines, in_16_bytes()) : side.lines;
  }

  void lay_out() {
    int start = 0;
    int end = 0;
    for (int side = 0; side < 2; ++side) {
      TileShape::Side& own = shape_.sides[side];
      own.pitch = pitch_of(own);
      const int size = own.pitch * (own.is_along_depth ? own.lines : shape_.depth);
      own.member_pitch =
          shape_.members == 1 ? size : odd_multiple(size, std::gcd(own.pitch, in_16_bytes()));
      start = shape_.is_symmetric ? 0 : rounded_up(start, in_16_bytes());
      own.start = std::exchange(start, start + shape_.members * own.member_pitch);
      // Threads that hold lines past the last read on, and drop those sums.
      end = std::max(end, start + (threads_along(side) * own.held - own.lines) *
                                      (own.is_along_depth ? own.pitch : 1));
    }
    // Sums leave through the same memory, in several rounds if need be.
    const int row = shape_.slices * shape_.sides[1].lines;
    const int all_rows = row * shape_.members * shape_.sides[0].lines;
    shape_.local_values = std::max({end, row, std::min(all_rows, (16 << 10) / value_bytes_)});
  }

  /// It bounds the registers, with some to spare: spilling a fetched one waits for its load.
  void choose_occupancy() {
    const auto& [a, b] = shape_.sides;
    int fetching = 0;
    for (int side = 0; side < (shape_.is_symmetric ? 1 : 2); ++side) {
      const TileShape::Side& own = shape_.sides[side];
      const int loads = pieces_in(Index{shape_.members} * own.lines * shape_.depth,
                                  Index{own.width} * shape_.group_size);
      fetching += loads * fetched_words(side);
    }
    const int summing = (a.held * b.held + a.held + b.held) * value_bytes_ / 4;
    const int registers = product_.depth.extent > shape_.depth ? 52 + summing + fetching
                                                               : 32 + std::max(summing, fetching);
    shape_.occupancy = std::clamp(
        std::min(65536 / (shape_.group_size * registers), unit_local_bytes_ / local_bytes()), 1,
        1024 / shape_.group_size);
  }

  const DeviceInfo& info_;
  const MatrixProduct& product_;
  int value_bytes_;
  int thin_;  // the side with fewer lines
  int wide_;
  int unit_local_bytes_;  // that the groups on one compute unit may take
  TileShape shape_;
};

}  // namespace

int nvidia_generation(const GpuDevice& device) {
  return device.info().backend == Backend::cuda ? device.info().compute_capability[0]
                                                : device.dialect().nvidia_architecture / 100;
}

TileShape tile_shape_for(const GpuQueue& queue, const MatrixProduct& product, const Walk& walk) {
  return TileShaper{queue, product, walk}.shape();
}

}  // namespace headrace::gpu
