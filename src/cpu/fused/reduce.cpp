// A *group* is the tiles that have the same outputs. Long groups are cut into pieces for threads to
// share. Tiles, pieces and trees depend on the problem alone, so threads change no bit.

#include <atomic>

#include "cpu/fused/executor.hpp"
#include "cpu/fused/tree.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Reduction;

/// How many tiles are accumulated one after another, at a leaf of the tree.
constexpr Index leaf_tiles = 32;

constexpr Index fold_tile_bytes = 16 << 10;

constexpr Index least_piece_bytes = 256 << 10;
constexpr Index most_piece_tasks = 256;

/// How the tiles of a group become states.
enum class Method : std::uint8_t {
  fold_each,     // the built-in folds' loops take each tile down to its outputs
  accumulate,    // tiles are combined element by element, and their result is folded as one tile
  add_products,  // a dot product of dense operands, one output at a time
};

class Reducer {
 public:
  Reducer(Job& job, const Reduction& reduction, std::vector<TileFold>& tile_folds)
      : job_{job}, plan_{job.plan}, tile_folds_{tile_folds} {
    add_axes(reduction);
    choose_tiles(reduction);
    Tiling& tiling = job.tiling;
    tiling.settle(folded_);
    // A dot product needs no access to be planned, nor do places that a fold's loop counts.
    for (int k = 0; k < job.term_inputs && method_ != Method::add_products; ++k) {
      if (k != plan_.place || method_ == Method::accumulate ||
          (plan_.fold_terms.reads >> k & 1) != 0)
        job.lay_out(k, k + 1);
    }
    job.lay_out(job.term_inputs, job.operands, ~folded_);
    group_tiles_ = tiling.tiles(folded_);
    const bool accumulates = method_ == Method::accumulate;
    room_ = {Tree::rows_for(group_tiles_), 0, operand_ < 0 ? tiling.elements() * plan_.widest : 0};
    if (std::ssize(tile_folds) < tiling.shapes()) tile_folds.resize(tiling.shapes());
    for (int shape = 0; shape < tiling.shapes() && method_ != Method::add_products; ++shape) {
      tile_folds[shape].plan(job, shape, folded_, accumulates ? plan_.state_folds : plan_.folds,
                             operand_);
      room_.work_bytes = std::max(room_.work_bytes, tile_folds[shape].work_bytes());
    }
    // A few states take as long to combine as one, so a long group is halved only at its end.
    if (method_ == Method::fold_each && group_tiles_ > 1 && !plan_.deciding_byte)
      leaf_rows_ = std::clamp<Index>(128 / outputs(0), 1, tile_folds[0].rows());
    room_.row_elements = accumulates ? tiling.elements() : leaf_rows_ * outputs(0);
  }

  void run(Executor& executor) const {
    const Index groups = job_.tiling.tiles(~folded_);
    executor.reserve_threads(job_, room_);
    const Index length = piece_tiles(groups);
    if (length == group_tiles_) {
      return executor.share(groups, [&](Evaluator& evaluator, Range range) {
        Walk walk{job_, evaluator, range.first * length};
        for (Index k = range.first; k < range.end; ++k) {
          const States folded = fold(evaluator, walk, length);
          evaluator.finish(folded, walk.tile(), outputs(walk.tile().shape()));
        }
      });
    }
    const Index tasks = detail::divide_up(group_tiles_, length) * groups;
    const Index width = outputs(0);
    const States partial = executor.shared_states(plan_, tasks * width);
    executor.share(tasks, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first; k < range.end; ++k) {
        const Index first = k / groups * length;
        Walk walk{job_, evaluator, k % groups * group_tiles_ + first};
        const States folded = fold(evaluator, walk, std::min(length, group_tiles_ - first));
        evaluator.copy(partial + k * width, folded, outputs(walk.tile().shape()));
      }
    });
    executor.share(groups, [&](Evaluator& evaluator, Range range) {
      for (Index group = range.first; group < range.end; ++group) {
        const Cursor tile{job_.tiling, job_.operands, group * group_tiles_};
        const Index count = outputs(tile.shape());
        Tree tree{evaluator, count};
        for (Index k = group; k < tasks; k += groups) {
          evaluator.copy(tree.next_leaf(), partial + k * width, count);
          tree.add_leaf();
        }
        evaluator.finish(tree.root(), tile, count);
      }
    });
  }

 private:
  Index outputs(int shape) const { return job_.tiling.elements(shape, ~folded_); }

  /// In the order of the term input with the most bytes, which each space has already.
  void add_axes(const Reduction& reduction) {
    const std::array spaces{axes_of(reduction.kept), axes_of(reduction.folded)};
    int leader = 0;
    for (Index most = 0, k = 0; k < job_.term_inputs; ++k) {
      Index bytes = job_.memories[k].first ? plan_.sizes[k] : 0;
      for (const std::span<const Axis> space : spaces) {
        for (const Axis& axis : space) bytes *= axis.strides[k] != 0 ? axis.extent : 1;
      }
      if (bytes > most) leader = static_cast<int>(k);
      most = std::max(most, bytes);
    }
    // As unsigned, a stride of 0 sorts last.
    const auto order = [&](const Axis& axis) {
      return static_cast<std::uint64_t>(axis.strides[leader] - 1);
    };
    auto kept = spaces[0].begin();
    for (const Axis& axis : spaces[1]) {
      while (job_.term_inputs > 0 && kept != spaces[0].end() && order(*kept) < order(axis))
        job_.tiling.add(*kept++);
      folded_ |= job_.tiling.add(axis);
    }
    while (kept != spaces[0].end()) job_.tiling.add(*kept++);
  }

  /// Whether a sought extreme's places count the terms in the order that they are read.
  bool are_places_in_order(const detail::Space& folded) const {
    Index next = 1;
    return plan_.place < 0 ||
           std::ranges::all_of(
               axes_of(folded),
               [&](const Axis& axis) {
                 return axis.strides[plan_.place] == std::exchange(next, next * axis.extent);
               });
  }

  void choose_tiles(const Reduction& reduction) {
    Tiling& tiling = job_.tiling;
    const Index length = reduction.folded.size();
    const Axis& along = reduction.folded.axes[0];
    if (plan_.dot_product && along.strides[0] == 1 && along.strides[1] == 1 &&
        (along.extent * plan_.sizes[0] >= 1024 || tiling.rank() == 1)) {
      method_ = Method::add_products;
      return tiling.grow(Tiling::own_order, 4 * plan_.block_size, folded_ & -folded_);
    }
    if (!plan_.folds.empty() && are_places_in_order(reduction.folded)) {
      Index size = 1;
      for (const FieldFold& fold : plan_.folds) size = std::max(size, size_of(fold.columns.stored));
      // Terms and states stay in L1, and there are several times as many of the first.
      const Index most_outputs =
          fold_tile_bytes / (plan_.widest_field * std::ssize(plan_.field_sizes));
      const Index capacity =
          std::min(term_bytes() / size, std::min(length, fold_tile_bytes) * most_outputs);
      const Index depth = std::min(length, std::max<Index>(8, 4 * capacity / most_outputs));
      const Tiling empty = tiling;
      tiling.fill(Tiling::own_order, capacity);
      const bool is_deep = 2 * tiling.elements(0, folded_) > depth;
      // Computed terms take a pass fewer if they are accumulated, unless one tile has them all.
      if (tiling.elements(0, folded_) == length || plan_.folded_operand >= 0 ||
          plan_.state_folds.empty()) {
        method_ = Method::fold_each;
        operand_ = plan_.folded_operand;
        if (is_deep && !cuts_output(length)) return;
        tiling = empty;
        if (cuts_output(length)) tiling.grow(job_.inputs, 256 / plan_.sizes[job_.inputs]);
        tiling.grow(Tiling::own_order, depth, folded_);
        tiling.grow(Tiling::own_order, 256 / size);
        return tiling.fill(Tiling::own_order, capacity);
      }
      tiling = empty;
    }
    tiling.fill(Tiling::own_order, plan_.block_size);
  }

  /// Computed terms share L1 with their operands. Those in place need it only if they are
  /// prefetched.
  Index term_bytes() const {
    const int operand = plan_.folded_operand;
    if (operand < 0) return fold_tile_bytes / 2;
    if (job_.reaches_far() && job_.memories[operand].policy != CachePolicy::keep)
      return fold_tile_bytes;
    return std::clamp(static_cast<Index>(job_.traffic / 4), fold_tile_bytes, 4 * fold_tile_bytes);
  }

  /// Whether the first output is a large part of the traffic, and lies across the terms' order.
  bool cuts_output(Index length) const {
    if (length > 64 || job_.traffic < own_cache_bytes) return false;
    Index stride = 0;
    for (int k = 0; k < job_.tiling.rank(); ++k) {
      if ((folded_ >> k & 1) != 0) continue;
      const Index own = std::abs(job_.tiling.axis(k).strides[job_.inputs]);
      if (own < std::exchange(stride, own)) return true;
    }
    return false;
  }

  /// How many tiles of a group a piece has.
  Index piece_tiles(Index groups) const {
    if (group_tiles_ == 1 || 2 * groups > most_piece_tasks) return group_tiles_;
    const Index tile_bytes =
        job_.tiling.elements() * static_cast<Index>(job_.bytes_of(0, job_.term_inputs));
    // A piece's states take memory, so it has many terms for each.
    const Index least = std::max(detail::divide_up(least_piece_bytes, tile_bytes),
                                 detail::divide_up(64, job_.tiling.elements(0, folded_)));
    if (group_tiles_ < 2 * least) return group_tiles_;
    return std::max(least, detail::divide_up(group_tiles_, most_piece_tasks / groups));
  }

  /// Folds the next tiles of a walk, which are of one group.
  States fold(Evaluator& evaluator, Walk& walk, Index tiles) const {
    const int first_shape = walk.next().shape();
    const Cursor& tile = walk.tile();
    // A short tile is the first elements of a whole one.
    const int shape = job_.tiling.whole_along(first_shape, folded_);
    const bool accumulates = method_ == Method::accumulate;
    const Index width = accumulates ? job_.tiling.elements(shape) : leaf_rows_ * outputs(shape);
    const Index leaf_size = method_ == Method::fold_each ? 1 : leaf_tiles;
    Tree tree{evaluator, width};
    for (Index k = 0, in_leaf = 0; k < tiles; ++k) {
      if (k > 0) walk.next();
      const States leaf = tree.next_leaf();
      if (is_decided_.load(std::memory_order_relaxed)) {
        evaluator.identity(leaf, width);
        tree.add_leaf();
        break;
      }
      if (in_leaf == 0 && leaf_size > 1) evaluator.identity(leaf, width);
      take_tile(evaluator, leaf, tile);
      if (++in_leaf < leaf_size && k + 1 < tiles) continue;
      in_leaf = 0;
      tree.add_leaf();
    }
    if (accumulates) {
      tile_folds_[shape].run(evaluator, evaluator.states(0), 1, tree.root(), evaluator.spare(), 0);
    } else if (leaf_rows_ > 1) {
      halve_rows(evaluator, evaluator.states(0), tree.root(), outputs(shape), leaf_rows_, 1);
    } else {
      return tree.root();
    }
    return evaluator.states(0);
  }

  void take_tile(Evaluator& evaluator, States leaf, const Cursor& tile) const {
    const Index count = job_.tiling.elements(tile.shape());
    if (method_ == Method::accumulate) return evaluator.accumulate(leaf, tile, count);
    if (method_ == Method::add_products && plan_.dot_product) {
      const DotProduct& product = *plan_.dot_product;
      return product.add(product, leaf.first, leaf.first + leaf.pitch, evaluator.address(0, tile),
                         evaluator.address(1, tile), count);
    }
    States terms = evaluator.work(0);
    const std::byte* limit = evaluator.spare();
    if (operand_ < 0) {
      evaluator.fold_terms(terms, tile, count);
    } else {
      terms = {evaluator.address(operand_, tile), 0};
      limit = job_.memories[operand_].limit;
    }
    const int place = plan_.place;
    tile_folds_[tile.shape()].run(
        evaluator, leaf, leaf_rows_, terms, limit,
        place < 0 ? 0 : job_.bound.starts[place].offset + tile.offset(place));
    // One term may decide `any` or `all` of a whole array.
    if (plan_.deciding_byte && job_.tiling.tiles(~folded_) * outputs(0) == 1 &&
        *leaf.first == plan_.deciding_byte)
      is_decided_.store(true, std::memory_order_relaxed);
  }

  Job& job_;
  const Plan& plan_;
  const std::vector<TileFold>& tile_folds_;  // for each shape
  AxisSet folded_ = 0;
  Method method_ = Method::accumulate;
  int operand_ = Tiling::own_order;  // that the folds read in place
  Index group_tiles_ = 1;
  Index leaf_rows_ = 1;  // of states for each output
  Room room_;
  mutable std::atomic<bool> is_decided_ = false;
};

void finish_empty_folds(Executor& executor, Job& job, const detail::Space& kept) {
  job.tiling = Tiling{axes_of(kept)};
  job.tiling.fill(Tiling::own_order, job.plan.block_size);
  job.tiling.settle();
  job.lay_out(job.term_inputs, job.operands);
  executor.reserve_threads(job, {1, job.tiling.elements()});
  executor.share(job.tiling.tiles(), [&](Evaluator& evaluator, Range range) {
    evaluator.identity(evaluator.states(0), job.tiling.elements());
    Walk walk{job, evaluator, range.first};
    for (Index k = range.first; k < range.end; ++k) {
      const Cursor& tile = walk.next();
      evaluator.finish(evaluator.states(0), tile, job.tiling.elements(tile.shape()));
    }
  });
}

}  // namespace

void run_reduction(Executor& executor, const Reduction& reduction) {
  const ir::Program& program = *reduction.bound.program;
  const auto length = static_cast<double>(reduction.folded.size());
  // The inputs of an empty fold have no element, so they must not be read as uniform values.
  const OperandSet moving =
      moving_operands(axes_of(reduction.kept), 0, program.inputs) |
      (length == 0 ? (1U << program.term_inputs) - 1
                   : moving_operands(axes_of(reduction.folded), 0, program.term_inputs));
  Job job = executor.start(reduction.bound, moving);
  job.traffic =
      static_cast<double>(reduction.kept.size()) *
      (length * job.bytes_of(0, job.term_inputs) + job.bytes_of(job.term_inputs, job.operands));
  if (length == 0) return finish_empty_folds(executor, job, reduction.kept);
  Reducer{job, reduction, executor.tile_folds()}.run(executor);
}

}  // namespace headrace::cpu::fused
