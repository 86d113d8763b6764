#include "gpu/window/tile_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/window/arguments.hpp"

namespace headrace::gpu::window {

using namespace detail;

namespace {

constexpr Index most_taps = 49;
constexpr Index most_sums = 50;  // of a thread. They pass through local memory
constexpr Index widest_span = 32;
constexpr Index longest_stride = 8;
constexpr Index longest_side = 16;
constexpr Index most_registers = 216;

bool is_small(const Sweep& sweep) {
  return sweep.stride <= longest_stride && span_of(sweep) <= widest_span &&
         sweep.padding < span_of(sweep) && sweep.inputs < (1 << 28);
}

/// The largest that divides a positive number.
Index power_of_two_in(Index number) { return number & -number; }

class TilePlanner {
 public:
  TilePlanner(const GpuQueue& queue, const Windowing& problem)
      : queue_{queue}, p{problem}, pass_{problem}, size_{size_of(p.type)} {}

  std::optional<TilePlan> plan() const {
    if (p.type == Type::f64 || p.group_inputs != 1 || p.group_outputs != 1 || !is_small(p.down) ||
        !is_small(p.across) || taps() > most_taps || p.groups >= (1 << 28) || !is_short())
      return {};
    TilePlan plan{.group_size = group_size_on(queue_, 128)};
    if (sums_weights() && !fits_locally(4 * most_sums * (plan.group_size + 1))) return {};
    const Images& large = pass_.x.handle ? pass_.x : pass_.written;
    plan.is_interleaved =
        p.groups > 1 && (p.across.inputs == 1 || std::abs(large.channel) < std::abs(large.column));
    if (plan.is_interleaved) return interleaved(plan);
    if (!has_column_step(1)) return planar(plan);
    plan.column_step = 1;
    plan.x_run = longest_run(false);
    plan.y_run = longest_run(true);
    if (gains_by_staging(plan)) {
      if (const std::optional<TilePlan> found = staged(plan)) return found;
    }
    return planar(plan);
  }

 private:
  struct Array {
    const Images& images;
    bool is_y;  // or has its shape
    Index rows;
    Index columns;
    Type type;
  };

  /// Whether each array of images passes the test.
  template <class Test>
  bool all(const Test& test) const {
    const auto passes = [&](const Images& images, bool is_y, Type type) {
      return !images.handle || test(Array{images, is_y, is_y ? p.down.outputs : p.down.inputs,
                                          is_y ? p.across.outputs : p.across.inputs, type});
    };
    return passes(pass_.x, false, p.type) && passes(pass_.y, true, p.type) &&
           passes(pass_.written, pass_.is_forward, p.type) &&
           passes(pass_.indices, true, Type::i64);
  }

  Index taps() const { return p.down.taps * p.across.taps; }
  bool has_weights() const { return p.fold == WindowFold::weighted_sum; }
  bool sums_weights() const { return pass_.weights_gradient.handle != nullptr; }

  bool is_unpooling() const { return pass_.is_max && !pass_.is_forward; }
  bool has_large_filter() const { return has_weights() && taps() > 9; }

  /// A compiler may need a few bytes of its own.
  bool fits_locally(Index bytes) const {
    return bytes < queue_.device().info().shared_memory_bytes;
  }

  bool has_column_step(Index step) const {
    return all(
        [&](const Array& array) { return array.images.column == step || array.columns == 1; });
  }

  /// Rows with long runs need no copy. But copies keep more loads in flight than a busy tile's
  /// registers can, which pays where f32 leaves the time to make them.
  bool gains_by_staging(const TilePlan& plan) const {
    if (plan.x_run < 4 || plan.y_run * p.across.stride < plan.x_run) return true;
    if (size_ == 2) return pass_.indices.handle != nullptr;
    return has_weights() ? !has_large_filter() : is_unpooling() && p.across.stride == 1;
  }

  /// Whether an int holds the distance in bytes to any element of a plane, or of a tile at its
  /// edge.
  bool is_short() const {
    return all([](const Array& array) {
      constexpr Index margin = 2 * widest_span + longest_side * longest_stride;
      const auto along = [](Index count, Index stride) {
        return Checked{2 * count + margin} * std::max<Index>(std::abs(stride), 1);
      };
      const Checked reach =
          along(array.rows, array.images.row) + along(array.columns, array.images.column);
      return !reach.overflowed && reach.value < INT32_MAX / size_of(array.type) &&
             array.rows * array.columns < (1 << 30);
    });
  }

  /// Whether runs of `count` elements are aligned, if `strides` or-ed together lead to them.
  bool has_runs(const Array& array, Index strides, Index count) const {
    const Index size = size_of(array.type);
    return is_aligned(queue_, {array.images.handle, array.images.offset, strides * size},
                      std::min<Index>(count * size, 16));
  }

  Index longest_run(bool is_y) const {
    Index count = 16 / size_;
    const auto divides_rows = [&](const Array& array) {
      const Images& i = array.images;
      return array.is_y != is_y ||
             (array.columns % count == 0 && has_runs(array, i.image | i.channel | i.row, count));
    };
    while (count > 1 && !all(divides_rows)) count /= 2;
    return count;
  }

  Index longest_bundle(Index count) const {
    const auto divides_channels = [&](const Array& array) {
      const Images& i = array.images;
      return i.channel == 1 && p.groups % count == 0 &&
             has_runs(array, i.image | i.row | i.column, count);
    };
    while (count > 1 && !all(divides_channels)) count /= 2;
    return count;
  }

  /// The filters that a thread keeps: its weights, their gradient, or both.
  Index filters() const {
    return (has_weights() && pass_.written.handle ? 1 : 0) + (sums_weights() ? 1 : 0);
  }

  Index block_of(const TilePlan& plan) const {
    return plan.down.length * p.down.stride * plan.across.length * p.across.stride;
  }

  /// The elements of one channel that a tile loads. A dilated window skips some of its patch.
  Index loads_of(const TilePlan& plan) const {
    const auto of_x = [&](const Sweep& sweep, const TileSide& side) {
      return pass_.is_forward ? std::min(side.x.count, side.length * sweep.taps) : side.x.count;
    };
    return of_x(p.down, plan.down) * of_x(p.across, plan.across) +
           plan.down.y.count * plan.across.y.count;
  }

  /// About how many registers a thread needs for its patches and its filters.
  Index registers_of(const TilePlan& plan) const {
    const Index loads = loads_of(plan) * plan.channels;
    const Index words = plan.channels * plan.x_run > 1 ? loads * size_ / 4 : loads;
    const Index places = pass_.is_max ? plan.down.y.count * plan.across.y.count : 0;
    return std::max(words, pass_.is_forward ? 0 : block_of(plan) * plan.channels) +
           (places + filters() * taps()) * plan.channels;
  }

  /// Runs must divide the tile's rows too.
  TilePlan with_tile(TilePlan plan, const TileSide& down, const TileSide& across) const {
    plan.down = {down};
    plan.across = {across};
    plan.x_run = power_of_two_in(plan.x_run | across.length * p.across.stride);
    plan.y_run = power_of_two_in(plan.y_run | across.length);
    return plan;
  }

  /// With a tile of at most this size, as the registers allow.
  std::optional<TilePlan> in_registers(const TilePlan& given, Index rows, Index columns) const {
    for (; rows * columns > 0; (rows > columns ? rows : columns) /= 2) {
      TilePlan plan = with_tile(
          given, pass_.side_of(p.down, pass_.even_length(p.down, rows)),
          pass_.side_of(p.across,
                        given.x_run > 1 ? columns : pass_.even_length(p.across, columns)));
      const Index registers = registers_of(plan);
      // Left to itself, the compiler saves registers by waiting for one row before the next.
      if (!has_large_filter()) plan.occupancy = registers <= 76 ? 4 : registers <= 116 ? 3 : 2;
      if (registers <= most_registers) return plan;
    }
    return {};
  }

  std::optional<TilePlan> interleaved(TilePlan plan) const {
    // A filter takes a register for each tap and channel, so a bundle is then one word.
    const bool is_narrow_unpooling = is_unpooling() && size_ == 2;
    const Index bytes = has_weights() || is_narrow_unpooling ? 4 : 8;
    plan.channels = longest_bundle(sums_weights() && 2 * taps() > most_sums ? 1 : bytes / size_);
    // Without its step, each of a large filter's many loads would compute an address.
    if (has_large_filter() && p.x.column > 0 && has_column_step(p.x.column))
      plan.column_step = p.x.column;
    plan.steps = has_large_filter() ? 16 : !sums_weights() ? 2 : 16 / size_;
    // A group's channels are whole sectors.
    const Index all_bundles = p.groups / plan.channels;
    const Index even = divide_up(all_bundles, divide_up(all_bundles, 32));
    plan.bundles = std::min(
        {round_up(even, 32 / (plan.channels * size_)), all_bundles, Index{plan.group_size}});
    plan.members = plan.group_size / plan.bundles;
    if (pass_.cells_of(p.down) == 1) return in_registers(plan, 1, 8);
    if (p.down.stride * p.across.stride > 1)
      return in_registers(plan, has_weights() && pass_.is_forward ? 4 : 2,
                          is_narrow_unpooling ? 4 : 2);
    const bool is_slim = has_weights() && !has_large_filter() && plan.channels > 1;
    return in_registers(plan, is_slim ? 8 : 4, is_slim ? 2 : 4);
  }

  std::optional<TilePlan> planar(TilePlan plan) const {
    plan.steps = has_large_filter() ? 8 : sums_weights() ? 2 : 1;
    const Index columns = std::max<Index>(std::max<Index>(plan.x_run, 2) / p.across.stride, 1);
    const bool is_tall =
        p.down.stride == 1 && (plan.x_run * size_ < 16 || (size_ == 4 && taps() > 9));
    return in_registers(plan, filters() * taps() > 50 ? 2 : is_tall ? 8 : 4, columns);
  }

  bool is_one_row() const { return p.down.inputs == 1 && p.down.outputs == 1; }

  /// Gives a group as many of the plan's tiles as it has threads.
  void shape_box(TilePlan& plan) const {
    plan.across.box = std::min<Index>(plan.across.tiles, plan.group_size);
    const Index boxes = divide_up(plan.down.tiles, plan.group_size / plan.across.box);
    plan.down.box = divide_up(plan.down.tiles, boxes);
    plan.members = plan.down.box * plan.across.box;
    plan.bundles = boxes == 1 ? std::min(plan.group_size / plan.members, p.groups) : 1;
  }

  /// About how many instructions a staged group issues for each plane.
  double cost_of(const TilePlan& plan) const {
    constexpr double for_each_step = 250;
    const auto loads = static_cast<double>(loads_of(plan));
    const auto block = static_cast<double>(block_of(plan));
    const auto windows = static_cast<double>(plan.down.length * plan.across.length);
    const auto run = static_cast<double>(plan.x_run);
    // Neighbouring threads that are an even number of accesses apart meet in the banks.
    const Index apart = plan.across.length * p.across.stride *
                        (plan.across.tiles == 1 ? plan.down.length * p.down.stride : 1);
    const Index conflicts =
        power_of_two_in(std::max<Index>(apart / std::max(plan.x_run, 4 / size_), 1));
    const double accesses = (loads + (pass_.is_forward ? windows : block)) / run;
    const double for_each_tile =
        accesses * ((plan.across.tiles == 1 ? 2 : 3) + static_cast<double>(conflicts)) +
        loads * (p.fold == WindowFold::max ? 6
                 : size_ == 2              ? 1
                                           : 0) +
        windows * static_cast<double>(taps() * std::max<Index>(filters(), 1));
    const Index boxes =
        divide_up(plan.down.tiles, plan.down.box) * divide_up(plan.across.tiles, plan.across.box);
    return static_cast<double>(boxes) * (for_each_step + for_each_tile) /
           static_cast<double>(plan.bundles);
  }

  /// The buffer for an array of which each tile has so many rows and columns. It is rounded up, so
  /// that one program serves many sizes of image.
  Index buffer_bytes(const TilePlan& plan, bool is_y, Index rows, Index columns) const {
    if (rows == 0) return 0;
    const auto in_box = [&](const Sweep& sweep, const BoxSide& side, Index count) {
      return std::min(is_y ? sweep.outputs : sweep.inputs,
                      (side.box - 1) * side.length * (is_y ? 1 : sweep.stride) + count);
    };
    const Index width = is_y ? p.across.outputs : p.across.inputs;
    const Index plane = (is_y ? p.down.outputs : p.down.inputs) * width;
    const Index last = is_one_row() ? in_box(p.across, plan.across, columns)
                                    : in_box(p.down, plan.down, rows) * width;
    return round_up(((plan.bundles - 1) * plane + last) * size_ + LINE_BYTES + 16, 1024);
  }

  /// The most elements of x in a staged tile. Large tiles spread the cost of a step, which 16-bit
  /// types can least afford. Small planes mostly make small problems, which need many groups.
  Index largest_block() const {
    if (size_ == 2) return sums_weights() ? 44 : 48;
    const Index plane = p.down.inputs * p.across.inputs;
    return !has_weights() || plane > 256                         ? 28
           : plane > 64 || !sums_weights() || has_large_filter() ? 16
                                                                 : 8;
  }

  /// How well a tile fills a group depends on the image, so this tries those of about the best
  /// size.
  std::optional<TilePlan> staged(const TilePlan& given) const {
    const bool is_dense = all([&](const Array& array) {
      const Images& i = array.images;
      return i.image >= 0 && (array.rows == 1 || i.row == array.columns) &&
             (p.groups == 1 || i.channel == array.rows * array.columns);
    });
    if (!is_dense || given.group_size < 32) return {};
    const Index strides = p.down.stride * p.across.stride;
    const Index most_cells = std::max<Index>(largest_block() / strides, 1);
    std::optional<TilePlan> best;
    double least_cost = 0;
    for (Index columns = 1; columns <= std::min(most_cells, longest_side); ++columns) {
      const TileSide across = pass_.side_of(p.across, columns);
      if (across.tiles > given.group_size && !is_one_row()) continue;
      const Index most_rows =
          std::min({most_cells / columns, longest_side, pass_.cells_of(p.down)});
      for (Index rows = most_rows; 2 * rows > most_rows; --rows) {
        TilePlan plan = with_tile(given, pass_.side_of(p.down, rows), across);
        shape_box(plan);
        const double cost = cost_of(plan);
        if ((best && cost >= least_cost) || registers_of(plan) > most_registers) continue;
        best = plan;
        least_cost = cost;
      }
      if (across.tiles == 1) break;
    }
    if (!best) return {};
    TilePlan& plan = *best;
    plan.is_staged = true;
    plan.steps = sums_weights() ? (size_ == 2 || plan.bundles > 8 ? 6 : 2) : 4 / size_;
    const bool writes_y = pass_.is_forward;
    plan.buffer_bytes = {
        buffer_bytes(plan, false, plan.down.x.count, plan.across.x.count),
        buffer_bytes(plan, true, plan.down.y.count, plan.across.y.count),
        !pass_.written.handle
            ? 0
            : buffer_bytes(plan, writes_y, plan.down.length * (writes_y ? 1 : p.down.stride),
                           plan.across.length * (writes_y ? 1 : p.across.stride))};
    const Index local_bytes = std::reduce(plan.buffer_bytes.begin(), plan.buffer_bytes.end());
    // A convolution with few channels of small planes would leave most threads idle.
    const bool is_sparse = p.images > 1 && plan.bundles * plan.members < plan.group_size / 4;
    return fits_locally(local_bytes) && !is_sparse ? best : std::nullopt;
  }

  const GpuQueue& queue_;
  const Windowing& p;
  TiledPass pass_;
  Index size_;
};

}  // namespace

std::optional<TilePlan> plan_tiles(const GpuQueue& queue, const Windowing& problem) {
  return TilePlanner{queue, problem}.plan();
}

}  // namespace headrace::gpu::window
