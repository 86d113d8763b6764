// A task is a block of one member's result, over one split of the terms. It adds up tiles of sums
// (simd/tile_sums.hpp), for which one side is copied into lanes and the other is broadcast. A
// complex product is four real ones.

#include "cpu/matmul/blocked_product.hpp"

#include <exception>

#include "cpu/matmul/side_reader.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"

namespace headrace::cpu {
namespace {

using detail::divide_up;
using detail::MatrixProduct;
using detail::round_up;
using fused::Factor;

/// With fewer blocks, the terms are split too.
constexpr Index least_tasks = 64;

/// A side is computed this many elements at a time, which repays the set-up of a map.
constexpr Index read_elements = 8192;

/// Part `part` of the terms from `first` on. Strides become those of the parts.
template <class Number>
Factor part_of(const Factor& tile, Index parts, Index part, Index first) {
  return {static_cast<const Number*>(tile.first) + first * tile.term_stride * parts + part,
          tile.count, tile.line_stride * parts, tile.term_stride * parts};
}

/// `Number` is an element, or one of its two parts.
template <class Number>
class BlockedProduct {
 public:
  explicit BlockedProduct(const MatrixProduct& product)
      : product_{product},
        readers_{SideReader{product, 0}, SideReader{product, 1}},
        parts_{is_complex(product.type) ? 2 : 1},
        sum_tile_{fused::tile_sums_for(real_type(product.type))} {
    const auto& counts = product.counts;
    const int wide = counts[0] > counts[1] ? 0 : 1;
    const bool is_large = counts[1 - wide] > detail::max_thin_side;
    const bool wide_has_lanes = readers_[wide].has_adjacent_lines();
    in_lanes_ = is_large || counts[0] == counts[1] ? 1 : wide_has_lanes ? wide : 1 - wide;
    const Index terms = product.depth.extent;
    for (int side = 0; side < 2; ++side) {
      const Index most = is_large ? 128 : side == in_lanes_ || terms < 64 ? 256 : 64;
      lines_[side] = std::min(counts[side], most);
      blocks_[side] = divide_up(counts[side], lines_[side]);
    }
    // Each term of such a side is a stream of its own, and the prefetcher follows only a few.
    tile_depth_ = !is_large && wide_has_lanes && blocks_[wide] > 1 ? 16 : fused::tile_depth;
    read_depth_ = round_up(read_elements / lines_[wide], tile_depth_);
    is_symmetric_ = blocks_[wide] == 1 && product.is_symmetric();
    const Index blocks = product.batch.size() * blocks_[0] * blocks_[1];
    const Index splits = std::clamp<Index>(terms / 1024, 1, divide_up(least_tasks, blocks));
    split_depth_ = round_up(divide_up(terms, splits), read_depth_);
    splits_ = divide_up(terms, split_depth_);
    tasks_ = blocks * splits_;
  }

  void run(detail::QueueImpl& queue) const {
    const auto [rows, columns] = product_.counts;
    const Index size = product_.batch.size() * rows * columns * parts_;
    // A multiplication takes about as long as a tenth of a number's move.
    const double moves = static_cast<double>(product_.depth.extent) * static_cast<double>(size) *
                             (0.1 + 1.0 / static_cast<double>(std::min(rows, columns))) +
                         static_cast<double>(size);
    const double bytes = moves * sizeof(Number);
    const int threads = threads_for(bytes);
    const Index room = (1 + parts_) * block_room() + tile_room(0) + tile_room(1);
    auto* const rooms = static_cast<Number*>(queue.scratch(
        (threads * room + (splits_ > 1 ? splits_ * size : 0)) * Index{sizeof(Number)}));
    Number* const partials = rooms + threads * room;
    auto* const result = pointer_to<Number>(product_.result);

    std::vector<std::exception_ptr> failures(threads);
    parallel_for(threads, tasks_, run_of_tasks(threads, tasks_, bytes),
                 [&](Index task, int thread) {
                   try {
                     run_task(task, rooms + thread * room, splits_ > 1 ? partials : result, size);
                   } catch (...) {  // a map found no memory
                     failures[thread] = std::current_exception();
                   }
                 });
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
    if (splits_ == 1) return;
    constexpr Index run = 1024;
    parallel_for(threads_for(static_cast<double>(splits_ * size) * sizeof(Number)),
                 divide_up(size, run), [&](Index k) {
                   const Index count = std::min(run, size - k * run);
                   std::copy_n(partials + k * run, count, result + k * run);
                   for (Index split = 1; split < splits_; ++split)
                     add(result + k * run, partials + split * size + k * run, count);
                 });
  }

 private:
  /// A tile of sums may run a vector past its end.
  Index block_room() const { return round_up(lines_[0] * lines_[1], 64) + 64; }

  Index tile_room(int side) const {
    return product_.is_plain[side] ? 0 : round_up(lines_[side] * read_depth_ * parts_, 64) + 64;
  }

  static void add(Number* __restrict totals, const Number* __restrict sums, Index count) {
#pragma omp simd
    for (Index k = 0; k < count; ++k) totals[k] += sums[k];
  }

  /// Takes the number of a block out of that of a task.
  Range take_lines(Index& task, int side) const {
    if (blocks_[side] == 1) return {0, lines_[side]};
    const Index first = std::exchange(task, task / blocks_[side]) % blocks_[side] * lines_[side];
    return {first, std::min(first + lines_[side], product_.counts[side])};
  }

  void run_task(Index task, Number* room, Number* results, Index size) const {
    const Index split = splits_ == 1 ? 0 : std::exchange(task, task / splits_) % splits_;
    const Range columns = take_lines(task, 1);
    const Range rows = take_lines(task, 0);
    Number* const totals = room + block_room();
    Number* const buffer = totals + parts_ * block_room();
    const Index start = split * split_depth_;
    const Index end = std::min(start + split_depth_, product_.depth.extent);
    for (Index first = start; first < end; first += read_depth_) {
      const Range terms{first, std::min(first + read_depth_, end)};
      const Factor a = readers_[0].read(task, rows, terms, buffer);
      const Factor b =
          is_symmetric_ ? a : readers_[1].read(task, columns, terms, buffer + tile_room(0));
      add_products(in_lanes_ == 1 ? a : b, in_lanes_ == 1 ? b : a, terms.size(), first == start,
                   room, totals);
    }
    const Index pitch = product_.counts[1];
    store(totals, rows.size(), columns.size(),
          results + split * size +
              ((task * product_.counts[0] + rows.first) * pitch + columns.first) * parts_);
  }

  void add_products(const Factor& broadcast, const Factor& in_lanes, Index depth, bool are_first,
                    Number* sums, Number* totals) const {
    const Index count = broadcast.count * in_lanes.count;
    for (Index first = 0; first < depth; first += tile_depth_) {
      for (Index pair = 0; pair < parts_ * parts_; ++pair) {
        const Index own = pair / 2;
        const Index other = pair % 2;
        Number* const part = totals + (own ^ other) * block_room();
        const bool begins = are_first && first == 0 && own == 0;
        sum_tile_(begins ? part : sums, part_of<Number>(broadcast, parts_, own, first),
                  part_of<Number>(in_lanes, parts_, other, first),
                  std::min(tile_depth_, depth - first));
        if (own == 1 && other == 1) std::transform(sums, sums + count, sums, std::negate<Number>{});
        if (!begins) add(part, sums, count);
      }
    }
  }

  void store(const Number* totals, Index rows, Index columns, Number* to) const {
    const Index pitch = product_.counts[1] * parts_;
    if (in_lanes_ == 1 && parts_ == 1) {
      const Index together = columns == pitch ? rows : 1;
      for (Index row = 0; row < rows; row += together)
        std::copy_n(totals + row * columns, together * columns, to + row * pitch);
      return;
    }
    const Index down = in_lanes_ == 1 ? columns : 1;
    const Index across = in_lanes_ == 1 ? 1 : rows;
    for (Index part = 0; part < parts_; ++part, totals += block_room()) {
      for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column)
          to[row * pitch + column * parts_ + part] = totals[row * down + column * across];
      }
    }
  }

  const MatrixProduct& product_;
  std::array<SideReader, 2> readers_;
  Index parts_;
  fused::TileSums sum_tile_;
  int in_lanes_;
  bool is_symmetric_;
  std::array<Index, 2> lines_{};  // of a block
  std::array<Index, 2> blocks_{};
  Index tile_depth_;
  Index read_depth_;
  Index split_depth_;
  Index splits_;
  Index tasks_;
};

}  // namespace

void run_blocked_product(detail::QueueImpl& queue, const MatrixProduct& product) {
  if (real_type(product.type) == Type::f32) return BlockedProduct<float>{product}.run(queue);
  if (real_type(product.type) == Type::f64) return BlockedProduct<double>{product}.run(queue);
  if (size_of(product.type) == 4) return BlockedProduct<std::uint32_t>{product}.run(queue);
  BlockedProduct<std::uint64_t>{product}.run(queue);
}

}  // namespace headrace::cpu
