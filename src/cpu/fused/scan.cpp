// A tile is matrices: a row has one element of each of some lines, and successive rows are
// successive places along them. A *group* is the tiles that have the same lines.
//
// A long group is cut into *spans*, which depend on the problem alone. Each begins from the fold of
// the earlier spans' totals, which a first pass finds. Sums keep that apart from their own, so one
// pass gives them the same bits, and they take two only to give idle threads work.

#include <cstdlib>

#include "cpu/fused/executor.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Scanning;

/// A narrower row would not repay a call of `combine`.
constexpr Index least_width = 32;

class Scanner {
 public:
  Scanner(Job& job, const Scanning& scanning)
      : job_{job}, adds_{!job.plan.folds.empty()}, is_exclusive_{scanning.exclusive} {
    choose_tiles(scanning);
    Tiling& tiling = job.tiling;
    tiling.settle(along_);
    job.lay_out(0, job.operands);
    groups_ = tiling.tiles(~along_);
    group_tiles_ = span_tiles_ = tiling.tiles(along_);
    if (adds_ || groups_ < 8)
      span_tiles_ = std::max<Index>(adds_ ? 8 : 64, 128 / tiling.elements(0, along_));
  }

  void run(Executor& executor) const {
    const Index width = job_.tiling.elements(0, across_);
    executor.reserve_threads(job_, {2, width, (job_.tiling.elements() + width) * job_.plan.widest});
    const Index spans = detail::divide_up(group_tiles_, span_tiles_);
    const Index piece_spans =
        adds_ ? detail::divide_up(spans, std::max<Index>(executor.threads() / groups_, 1)) : 1;
    const Index pieces = detail::divide_up(spans, piece_spans);
    if (pieces == 1) {
      return executor.share(groups_, [&](Evaluator& evaluator, Range range) {
        Walk walk{job_, evaluator, range.first * group_tiles_};
        for (Index k = range.first; k < range.end; ++k) {
          if (k == range.first || continues()) begin_span(evaluator);
          scan(evaluator, walk, group_tiles_);
        }
      });
    }
    const Index earlier_spans = (pieces - 1) * piece_spans;
    const States bases = find_bases(executor, earlier_spans);
    executor.share(groups_ * pieces, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first; k < range.end; ++k) {
        const Index span = k % pieces * piece_spans;
        const Index first = span * span_tiles_;
        Walk walk{job_, evaluator, k / pieces * group_tiles_ + first};
        begin_span(evaluator);
        if (span > 0) {
          evaluator.copy(adds_ ? base(evaluator) : running(evaluator),
                         bases + (k / pieces * earlier_spans + span - 1) * width, width);
        }
        scan(evaluator, walk, std::min(piece_spans * span_tiles_, group_tiles_ - first));
      }
    });
  }

 private:
  static States base(const Evaluator& evaluator) { return evaluator.states(0); }
  static States running(const Evaluator& evaluator) { return evaluator.states(1); }

  /// The loops for sums take a tile in the outputs' order. Otherwise it must be one matrix, and is
  /// transposed if need be.
  void choose_tiles(const Scanning& scanning) {
    Tiling& tiling = job_.tiling;
    const int output = job_.inputs;
    const Index capacity = adds_ ? (12 << 10) / job_.plan.widest_field : 2 * job_.plan.block_size;
    const std::span<const Axis> lines = axes_of(scanning.lines);
    auto line = lines.begin();
    Index inner = 1;
    for (; line != lines.end() &&
           std::abs(line->strides[output]) < std::abs(scanning.along.strides[output]);
         ++line) {
      across_ |= tiling.add(*line);
      inner *= line->extent;
    }
    const bool is_in_order = adds_ && (!is_exclusive_ || inner * scanning.along.extent > capacity);
    for (; !is_in_order && line != lines.end(); ++line) across_ |= tiling.add(*line);
    along_ = tiling.add(scanning.along);
    for (; line != lines.end(); ++line) tiling.add(*line);
    if (is_in_order) return tiling.fill(Tiling::own_order, capacity);
    tiling.grow(output, 16);
    tiling.grow(output, 2 * least_width, across_);
    tiling.fill(output, capacity);
  }

  /// For each group, the fold as far as the end of each of its first spans.
  States find_bases(Executor& executor, Index spans) const {
    const Index width = job_.tiling.elements(0, across_);
    const States totals = executor.shared_states(job_.plan, groups_ * spans * width);
    executor.share(groups_ * spans, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first; k < range.end; ++k) {
        Walk walk{job_, evaluator, k / spans * group_tiles_ + k % spans * span_tiles_};
        begin_span(evaluator);
        for (Index tile = 0; tile < span_tiles_; ++tile) scan_tile(evaluator, walk.next());
        evaluator.copy(totals + k * width, running(evaluator), width);
      }
    });
    executor.share(groups_, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first * spans; k < range.end * spans; ++k) {
        if (k % spans == 0) evaluator.identity(base(evaluator), width);
        evaluator.combine(base(evaluator), base(evaluator), totals + k * width, width);
        evaluator.copy(totals + k * width, base(evaluator), width);
      }
    });
    return totals;
  }

  /// Whether a tile leaves running states for the next.
  bool continues() const { return !adds_ || group_tiles_ > 1; }
  bool has_base() const { return group_tiles_ > span_tiles_; }

  void begin_span(Evaluator& evaluator) const {
    const Index width = job_.tiling.elements(0, across_);
    if (has_base() || is_exclusive_) evaluator.identity(base(evaluator), width);
    evaluator.identity(running(evaluator), width);
  }

  /// Scans and writes the next tiles of a walk, which are of one group, and begin a span.
  void scan(Evaluator& evaluator, Walk& walk, Index tiles) const {
    const Cursor& tile = walk.next();
    const Index width = job_.tiling.elements(tile.shape(), across_);
    for (Index k = 0, in_span = 0; k < tiles; ++k, ++in_span) {
      if (k > 0) walk.next();
      if (in_span == span_tiles_) {
        evaluator.combine(base(evaluator), base(evaluator), running(evaluator), width);
        evaluator.identity(running(evaluator), width);
        in_span = 0;
      }
      // An exclusive scan's first row goes in front of the inclusive one.
      const States first_row = evaluator.work(1);
      if (is_exclusive_) evaluator.combine(first_row, base(evaluator), running(evaluator), width);
      const States scanned = scan_tile(evaluator, tile);
      evaluator.finish(is_exclusive_ ? first_row : scanned, tile,
                       job_.tiling.elements(tile.shape()));
    }
  }

  /// Takes the running states through a tile, and returns its inclusive scan, in work area 1.
  States scan_tile(Evaluator& evaluator, const Cursor& tile) const {
    const Index count = job_.tiling.elements(tile.shape());
    const Index width = job_.tiling.elements(tile.shape(), across_);
    const Index rows = job_.tiling.elements(tile.shape(), along_);
    const States terms = evaluator.work(0);
    const States results = evaluator.work(1) + (is_exclusive_ ? width : 0);
    if (!adds_) {
      evaluator.term(terms, tile, count);
      combine_rows(evaluator, results, terms, width, count);
      evaluator.copy(running(evaluator), results + (count - width), width);
      return results;
    }
    const int operand = job_.plan.folded_operand;
    if (operand < 0) evaluator.fold_terms(terms, tile, count);
    for (const FieldFold& fold : job_.plan.folds) {
      const auto own = [&](States states) { return evaluator.field(states, fold.field); };
      fold.running({operand < 0 ? own(terms) : evaluator.read(operand, tile),
                    count / (rows * width), rows, width, own(running(evaluator)), continues(),
                    has_base() ? own(base(evaluator)) : nullptr, own(results)},
                   evaluator.prefetcher());
    }
    return results;
  }

  /// Narrow rows are scanned by doubling how far back each reaches (Hillis and Steele).
  static void combine_rows(Evaluator& evaluator, States results, States terms, Index width,
                           Index count) {
    evaluator.combine(results, running(evaluator), terms, width);
    if (width >= least_width) {
      for (Index k = width; k < count; k += width)
        evaluator.combine(results + k, results + (k - width), terms + k, width);
      return;
    }
    evaluator.copy(terms, results, width);
    States from = terms;
    States to = results;
    for (Index reach = width; reach < count; reach *= 2, std::swap(from, to)) {
      evaluator.copy(to, from, reach);
      evaluator.combine(to + reach, from, from + reach, count - reach);
    }
    if (from.first != results.first) evaluator.copy(results, from, count);
  }

  Job& job_;
  bool adds_;
  bool is_exclusive_;
  AxisSet across_ = 0;  // the axes of a row
  AxisSet along_ = 0;
  Index groups_;
  Index group_tiles_;
  Index span_tiles_;
};

}  // namespace

void run_scanning(Executor& executor, const Scanning& scanning) {
  const int inputs = scanning.bound.program->inputs;
  const OperandSet moving = moving_operands(axes_of(scanning.lines), 0, inputs) |
                            moving_operands({&scanning.along, 1}, 0, inputs);
  Job job = executor.start(scanning.bound, moving, true);
  job.traffic = static_cast<double>(scanning.lines.size() * scanning.along.extent) *
                job.bytes_of(0, job.operands);
  Scanner{job, scanning}.run(executor);
}

}  // namespace headrace::cpu::fused
