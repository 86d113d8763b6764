// A task is a block of rows by columns of one phase of one member, over one split of the terms. It
// gathers its windows a few terms at a time, in the direction of their memory. If that is along the
// columns, they are in the lanes and the factor is broadcast; if it is along the terms, the factor
// is in the lanes. A factor that many tasks read is gathered once for all.

#include "cpu/convolution/convolution.hpp"

#include <array>
#include <cstdlib>

#include "cpu/convolution/loops.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"
#include "cpu/range.hpp"
#include "problems/convolution.hpp"

namespace headrace::cpu {
namespace convolution {
namespace {

using namespace detail::convolution;
using detail::divide_up;
using detail::round_up;

constexpr Index most_depth = 128;
constexpr Index least_tasks = 64;  // with fewer blocks, long sums are split too
constexpr Index most_shared_bytes = 128 << 20;

using Points = std::array<Point, most_in_lanes>;

/// The points of consecutive numbers. Their offsets are in one array.
std::span<const Point> list_points(Points& points, const Digits& digits, Move at,
                                   Index Move::* array, Range numbers) {
  const auto& [extents, moves] = digits;
  const auto move = [&](int digit, Index steps) {
    at.*array += steps * (moves[digit].*array);
    at.down += steps * moves[digit].down;
    at.across += steps * moves[digit].across;
  };
  Index first = numbers.first % extents[0];
  Index second = numbers.first / extents[0] % extents[1];
  move(0, first);
  move(1, second);
  move(2, numbers.first / extents[0] / extents[1]);
  // Only the windows have bounds.
  const Index bounded = array == &Move::windows ? 1 : 0;
  for (Index k = 0; k < numbers.size(); ++k) {
    points[k] = {at.*array, static_cast<std::int32_t>(bounded * at.down),
                 static_cast<std::int32_t>(bounded * at.across)};
    move(0, 1);
    if (++first < extents[0]) continue;
    move(0, -std::exchange(first, 0));
    move(1, 1);
    if (++second < extents[1]) continue;
    move(1, -std::exchange(second, 0));
    move(2, 1);
  }
  return {points.data(), static_cast<std::size_t>(numbers.size())};
}

std::span<const Point> list_rows(Points& points, const RowPlace& place, Range rows) {
  for (Index k = 0; k < rows.size(); ++k) points[k] = {(rows.first + k) * place.row, 0, 0};
  return {points.data(), static_cast<std::size_t>(rows.size())};
}

/// A count in blocks of equal size, but for the last.
struct Cut {
  Cut() = default;
  Cut(Index count, Index most, Index step)
      : size{round_up(divide_up(count, divide_up(count, most)), step)},
        blocks{divide_up(count, size)} {}

  /// A phase may have less than the whole count, and so empty blocks.
  Range block(Index number, Index count) const {
    return {std::min(number * size, count), std::min((number + 1) * size, count)};
  }

  Index size = 0;
  Index blocks = 0;
};

/// A side in the lanes that runs along the terms is fetched an element at a time. If both sides run
/// that way, the smaller takes the lanes.
bool suits_rows_in_lanes(const Product& p) {
  return windows_run_along_terms(p) &&
         (!factor_runs_along_terms(p) || p.rows <= count_of(p.columns));
}

template <class Stored>
class BlockedConvolution {
 public:
  explicit BlockedConvolution(const Product& product)
      : p_{product}, loops_{loops_for(product.type)}, rows_in_lanes_{suits_rows_in_lanes(product)} {
    const Index columns = count_of(p_.columns);
    const Index terms = count_of(p_.terms);
    depth_ = {terms, most_depth, loops_.lanes};
    rows_ = {p_.rows, most_in_lanes, rows_in_lanes_ ? loops_.lanes : 1};
    // The splits decide the bits, so they follow from the problem alone.
    const Index others = p_.members * p_.phases * rows_.blocks;
    const Index wanted = divide_up(least_tasks, others * divide_up(columns, most_in_lanes));
    splits_ = std::clamp<Index>(terms / (32 * most_depth), 1, wanted);

    // A multiplication takes about as long as a tenth of a number's move.
    bytes_ = static_cast<double>(p_.members * p_.phases * columns) * static_cast<double>(terms) *
             (1 + 0.1 * static_cast<double>(p_.rows)) * sizeof(Real);
    threads_ = threads_for(bytes_);
    const Index for_threads = divide_up(columns, divide_up(2 * threads_, others * splits_));
    const Index step = rows_in_lanes_ ? 12 : loops_.panel;
    columns_ = {columns, std::min(round_up(for_threads, step), most_in_lanes / step * step), step};
    sums_pitch_ = round_up(rows_in_lanes_ ? rows_.size : columns_.size, loops_.lanes);
    sums_size_ = sums_pitch_ * (rows_in_lanes_ ? columns_.size : rows_.size);
    tiles_ = others * columns_.blocks;
    factor_blocks_ = others * depth_.blocks;
    shares_factor_ = columns_.blocks > 2 && factor_blocks_ * room_of(rows_, rows_in_lanes_) <=
                                                most_shared_bytes / Index{sizeof(Real)};
  }

  void run(detail::QueueImpl& queue) const {
    const Index factor_room = room_of(rows_, rows_in_lanes_);
    const Index windows_room = room_of(columns_, !rows_in_lanes_);
    const Index room = sums_size_ + factor_room + windows_room;
    const Index shared_size = shares_factor_ ? factor_blocks_ * factor_room : 0;
    const Index partials_size = splits_ > 1 ? splits_ * tiles_ * sums_size_ : 0;
    auto* const shared = static_cast<Real*>(
        queue.scratch((shared_size + partials_size + threads_ * room) * Index{sizeof(Real)}));
    Real* const partials = shared + shared_size;
    if (shares_factor_) {
      parallel_for(threads_for(8.0 * static_cast<double>(shared_size)), factor_blocks_,
                   [&](Index k) {
                     gather_factor(shared + k * factor_room,
                                   tile_of(k / depth_.blocks * columns_.blocks), k % depth_.blocks);
                   });
    }
    parallel_for(threads_, tiles_ * splits_, run_of_tasks(threads_, tiles_ * splits_, bytes_),
                 [&](Index task, int thread) {
                   Real* const own = partials + partials_size + thread * room;
                   Real* const sums = splits_ > 1 ? partials + task * sums_size_ : own;
                   const Tile tile = tile_of(task % tiles_);
                   if (tile.columns.size() == 0) return;
                   const Index split = task / tiles_;
                   const Index blocks = divide_up(count_of(tile.terms), depth_.size);
                   const Range taken{split * blocks / splits_, (split + 1) * blocks / splits_};
                   if (taken.size() == 0) clear(sums, sums_size_);
                   for (Index block = taken.first; block < taken.end; ++block) {
                     const Index number = task % tiles_ / columns_.blocks * depth_.blocks + block;
                     Real* const factor =
                         shares_factor_ ? shared + number * factor_room : own + sums_size_;
                     if (!shares_factor_) gather_factor(factor, tile, block);
                     add_block(sums, block > taken.first, tile, block, factor,
                               own + sums_size_ + factor_room);
                   }
                   if (splits_ == 1) store(tile, sums);
                 });
    if (splits_ == 1) return;
    parallel_for(threads_, tiles_, [&](Index number) {
      const Tile tile = tile_of(number);
      if (tile.columns.size() == 0) return;
      Real* const sums = partials + number * sums_size_;
      const Index lanes = (rows_in_lanes_ ? tile.rows : tile.columns).size();
      for (Index line = 0; line < (rows_in_lanes_ ? tile.columns : tile.rows).size(); ++line) {
        Real* const own = sums + line * sums_pitch_;
        for (Index split = 1; split < splits_; ++split)
          std::transform(own, own + lanes, own + split * tiles_ * sums_size_, own, std::plus{});
      }
      store(tile, sums);
    });
  }

 private:
  using Real = Wide<Stored>;

  struct Tile {
    Index member;
    Phase phase;
    Digits pixels;  // the columns of that phase
    Digits terms;
    Range rows;
    Range columns;
  };

  /// Blocks of columns come fastest, and then those of rows, phases and members.
  Tile tile_of(Index number) const {
    const Index column_block = std::exchange(number, number / columns_.blocks) % columns_.blocks;
    const Index row_block = std::exchange(number, number / rows_.blocks) % rows_.blocks;
    Tile tile{number / p_.phases, p_.phase(number % p_.phases), p_.columns, p_.terms, {}, {}};
    std::copy_n(tile.phase.columns, 2, tile.pixels.extents);
    std::copy_n(tile.phase.taps, 2, tile.terms.extents + 1);
    tile.rows = rows_.block(row_block, p_.rows);
    tile.columns = columns_.block(column_block, count_of(tile.pixels));
    return tile;
  }

  Index room_of(const Cut& lines, bool is_in_lanes) const {
    return depth_.size * round_up(lines.size, is_in_lanes ? loops_.panel : 1);
  }

  Block block_at(Real* first, bool is_in_lanes) const {
    if (is_in_lanes) return {first, loops_.panel, depth_.size * loops_.panel};
    return {first, depth_.size, loops_.panel};
  }

  static Stored* member_of(void* handle, const RowPlace& place, Index member) {
    return pointer_to<Stored>({handle, place.offset}) + member * place.member;
  }

  void gather(Real* to, bool is_in_lanes, const Source& source, std::span<const Point> lines,
              std::span<const Point> terms) const {
    loops_.gather(block_at(to, is_in_lanes), source, is_in_lanes ? terms : lines,
                  is_in_lanes ? lines : terms);
  }

  void gather_factor(Real* to, const Tile& tile, Index block) const {
    const Range terms = depth_.block(block, count_of(tile.terms));
    if (terms.size() == 0) return;
    std::array<Points, 2> points;
    gather(to, rows_in_lanes_, {member_of(p_.factor_handle, p_.factor, tile.member), 1, 1},
           list_rows(points[0], p_.factor, tile.rows),
           list_points(points[1], tile.terms, {0, tile.phase.factor, 0, 0}, &Move::other, terms));
  }

  void add_block(Real* sums, bool adds, const Tile& tile, Index block, Real* factor,
                 Real* windows) const {
    const Range terms = depth_.block(block, count_of(tile.terms));
    std::array<Points, 2> points;
    gather(windows, !rows_in_lanes_,
           {member_of(p_.windows_handle, p_.windows, tile.member), p_.height, p_.width},
           list_points(points[0], tile.pixels, tile.phase.origin, &Move::windows, tile.columns),
           list_points(points[1], tile.terms, {}, &Move::windows, terms));
    const auto [lines, in_lanes] =
        rows_in_lanes_ ? std::pair{tile.columns, tile.rows} : std::pair{tile.rows, tile.columns};
    loops_.multiply({sums, sums_pitch_, 0}, adds,
                    block_at(rows_in_lanes_ ? windows : factor, false),
                    block_at(rows_in_lanes_ ? factor : windows, true), lines.size(),
                    in_lanes.size(), terms.size());
  }

  void store(const Tile& tile, Real* sums) const {
    std::array<Points, 2> points;
    std::array lists{
        list_rows(points[0], p_.result, tile.rows),
        list_points(points[1], tile.pixels, tile.phase.origin, &Move::other, tile.columns)};
    std::array<std::array<Real, most_in_lanes>, 2> biases{};
    if (p_.bias_handle) {
      cpu::gather(member_of(p_.bias_handle, p_.bias, tile.member), p_.bias.row, tile.rows.first,
                  tile.rows.size(), biases[0].data());
    }
    const int line = rows_in_lanes_ ? 1 : 0;
    loops_.scatter(member_of(p_.result_handle, p_.result, tile.member), {sums, sums_pitch_, 0},
                   lists[line], lists[1 - line], biases[line].data(), biases[1 - line].data());
  }

  const Product& p_;
  Loops loops_;
  bool rows_in_lanes_;
  bool shares_factor_;
  Cut rows_;
  Cut columns_;
  Cut depth_;
  Index splits_;
  Index tiles_;
  Index factor_blocks_;
  Index sums_pitch_;
  Index sums_size_;
  double bytes_;
  int threads_;
};

}  // namespace
}  // namespace convolution

bool try_convolution_by_products(detail::QueueImpl& queue, const detail::Windowing& p) {
  using namespace convolution;
  const auto is_short = [](const detail::Sweep& sweep) {
    return std::max({sweep.inputs, sweep.padding, sweep.stride, span_of(sweep)}) < 1 << 28;
  };
  if (!is_product(p) || !is_short(p.down) || !is_short(p.across)) return false;
  const Product product = product_of(p, filters_of(p));
  switch (p.type) {
    case Type::f16: BlockedConvolution<Float16>{product}.run(queue); break;
    case Type::bf16: BlockedConvolution<BFloat16>{product}.run(queue); break;
    case Type::f64: BlockedConvolution<double>{product}.run(queue); break;
    default: BlockedConvolution<float>{product}.run(queue);
  }
  return true;
}

}  // namespace headrace::cpu
