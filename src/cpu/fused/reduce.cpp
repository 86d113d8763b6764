#include <bit>
#include <cstring>
#include <numeric>

#include "cpu/fused/thin_product.hpp"
#include "cpu/fused/tree.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Reduction;

/// Each row is first folded down to this many states. Those of many rows are then folded together.
constexpr Index row_width = 16;

/// Shorter rows are folded side by side, a term of each at a time.
constexpr Index shortest_row = 32;

/// Longer rows repay a tree of their own.
constexpr Index longest_strip = 4096;

/// Blocks for sums in segments grow only while they leave this many tasks for threads.
constexpr Index least_tasks = 64;

/// The fewest blocks in a piece of a long fold.
constexpr Index piece_blocks = 4 * leaf_blocks;

/// The term input with the most bytes. The axes are in its order, and the schedule follows it.
int leading_input(const Job& job, const Reduction& reduction) {
  int leader = 0;
  Index most = 0;
  for (int k = 0; k < job.term_inputs; ++k) {
    Index bytes = job.accesses[k].first ? job.plan.operands[k].size : 0;
    for (const detail::Space* space : {&reduction.kept, &reduction.folded}) {
      for (const Axis& axis : axes_of(*space)) bytes *= axis.strides[k] != 0 ? axis.extent : 1;
    }
    if (bytes > most) {
      most = bytes;
      leader = k;
    }
  }
  return leader;
}

/// How a block holds the terms for a block of outputs.
enum class Schedule : std::uint8_t {
  columns,     // a term of each output, then the next term of each, as far as there is room
  rows,        // the terms of one output at a time
  short_rows,  // all the terms of one output, a power of two, then those of the next
  strips,      // a few terms of one output, then as many of the next
};

class Reducer {
 public:
  Reducer(Job& job, const Reduction& reduction)
      : job_{job},
        length_{reduction.folded.size()},
        seeks_extreme_{can_seek_extreme(reduction.folded)},
        inner_{axes_of(reduction.kept), reduction.folded.axes[0], leading_input(job, reduction)},
        schedule_{choose_schedule(reduction)},
        outputs_{cut_outputs(axes_of(reduction.kept), block_size_for_outputs(reduction))},
        singles_{axes_of(reduction.kept), 1},
        terms_{axes_of(reduction.folded), terms_in_block(reduction.folded)} {
    const int inputs = job.term_inputs;
    if (schedule_ == Schedule::columns) {
      job.lay_out(0, inputs, {&outputs_, &terms_}, terms_.count > 1 ? terms_ : outputs_);
    } else if (schedule_ == Schedule::rows) {
      job.lay_out(0, inputs, {&terms_}, terms_);
      job.block_size = std::max(job.block_size, outputs_.elements() * row_width);
    } else {
      job.lay_out(0, inputs, {&terms_, &outputs_}, outputs_);
    }
    job.lay_out(inputs, job.operands, {&outputs_}, outputs_);
  }

  void run(Executor& executor, double bytes) const {
    // Each piece leaves a block of partial results in memory, so large blocks get fewer.
    const Index aim = outputs_.elements() > job_.plan.block_size ? least_tasks : 256;
    fold_blocks(executor, job_, bytes, outputs_, {outputs_.count, terms_.count, aim, piece_blocks},
                [&](Evaluator& evaluator, const Cursor& block, Range range) {
                  return fold(evaluator, block, range);
                });
  }

 private:
  bool adds() const { return !job_.plan.sums.empty(); }

  int last_field() const { return static_cast<int>(job_.plan.fields.size()) - 1; }

  /// Whether the plan's `extremes` apply: of equal terms, the first that is read must win.
  bool can_seek_extreme(const detail::Space& folded) const {
    Index reach = 0;
    return job_.plan.extremes && std::ranges::all_of(axes_of(folded), [&](const Axis& axis) {
             const Index stride = axis.strides[job_.plan.place];
             return stride > std::exchange(reach, reach + (axis.extent - 1) * stride);
           });
  }

  /// Whether the first extreme of a block can be found with no `combine`.
  bool finds_extreme() const { return seeks_extreme_ && terms_.cut == 0; }

  /// The block of terms that has the first extreme.
  Range winning_block(Evaluator& evaluator, const Offsets& origin, Range range) const {
    const States record = evaluator.states(spare_states);
    const States spare = evaluator.states(tree_states);
    evaluator.identity(record, segment_count);
    Index winner = range.first;
    if (const Index length = segment_length(range); length > 0) {
      const bool seeks_least = job_.bound.program->sought_extreme == ir::Op::min;
      const SegmentLoops& loops = *job_.plan.segment_loops;
      const auto find = seeks_least ? loops.find_least : loops.find_greatest;
      std::byte* const records = evaluator.field(record, 0);
      std::array<Index, segment_count> turns{};
      walk_segments(
          terms_, range.first, length, origin, 1, [&](const Segments& segments, Index turn) {
            for (unsigned fallen = find(records, segments); fallen != 0; fallen &= fallen - 1) {
              turns[std::countr_zero(fallen)] = turn;
            }
          });
      for (int s = 0; s < segment_count; ++s) {
        if (s == 0 || job_.plan.extremes->update(records, evaluator.field(record + s, 0), 1)) {
          winner = range.first + s * length + turns[s];
        }
      }
      range.first += segment_count * length;
    }
    Cursor block{terms_, job_.term_inputs, range.first, origin};
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      if (evaluator.update_extreme(record, spare, block.offsets(), block.elements())) winner = k;
    }
    return {winner, winner + 1};
  }

  Schedule choose_schedule(const Reduction& reduction) const {
    if (inner_.size > 1 || reduction.kept.size() == 1) return Schedule::columns;
    if (!adds() && reduction.folded.rank == 1 && length_ >= shortest_row) {
      if (seeks_extreme_ && length_ <= leaf_blocks * job_.plan.block_size) return Schedule::rows;
      if (length_ <= longest_strip) return Schedule::strips;
    }
    const bool is_power = std::has_single_bit(static_cast<std::uint64_t>(length_));
    if ((is_power || adds()) && length_ <= job_.plan.block_size / 2) return Schedule::short_rows;
    const bool is_middling =
        length_ >= 2 * shortest_row && length_ <= leaf_blocks * job_.plan.block_size;
    return is_middling ? Schedule::rows : Schedule::columns;
  }

  /// Wider strips are quicker to gather, and slower to narrow to one state.
  Index strip_width() const {
    return length_ < 64 ? 8 : length_ < 512 ? 16 : length_ < 1024 ? 32 : 64;
  }

  bool fits_short_row_loops() const { return length_ == 2 || length_ == 4 || length_ == 8; }

  /// The size of a block of outputs and their terms. Sums in segments need no room in L1, and the
  /// hardware prefetcher is slow to start, so dense columns and short rows get larger blocks.
  Index block_size_for_outputs(const Reduction& reduction) const {
    Index elements = job_.plan.block_size;
    if (!adds() || !job_.plan.segment_loops) return elements;
    const int operand = job_.plan.segment_operand;
    const Axis& across = reduction.kept.axes[0];
    const Axis& along = reduction.folded.axes[0];
    Index dense = 0;
    Index lines = reduction.kept.size() / across.extent;
    if (schedule_ == Schedule::columns && across.strides[operand] == 1) {
      dense = across.extent;
      lines *= length_ / piece_blocks;
    } else if (schedule_ == Schedule::short_rows && fits_short_row_loops() &&
               along.extent == length_ && along.strides[operand] == 1 &&
               across.strides[operand] == length_) {
      dense = across.extent * length_;
    }
    while (elements < max_block_size && dense / (2 * elements) * lines >= least_tasks)
      elements *= 2;
    return elements;
  }

  Blocks cut_outputs(std::span<const Axis> kept, Index elements) const {
    if (schedule_ == Schedule::columns) return blocks_of_folds(kept, inner_, length_, elements);
    if (schedule_ == Schedule::rows) return {kept, elements / row_width};
    return {kept, elements / (schedule_ == Schedule::strips ? strip_width() : length_)};
  }

  Index terms_in_block(const detail::Space& folded) const {
    if (schedule_ == Schedule::strips) return strip_width();
    const Index elements = job_.plan.block_size;
    if (schedule_ == Schedule::columns)
      return std::max<Index>(1, room_for_terms(outputs_, elements));
    // The block that holds the extreme is folded in the general way, which is slow.
    return schedule_ == Schedule::rows && job_.plan.extremes && folded.rank > 1 ? elements / 4
                                                                                : elements;
  }

  /// Folds a range of the blocks of terms, for a block of outputs.
  States fold(Evaluator& evaluator, const Cursor& block, Range range) const {
    const Index count = block.elements();
    if (schedule_ == Schedule::columns) {
      return fold_columns(evaluator, block.offsets(), count, range, 1);
    }
    if (schedule_ == Schedule::strips) return fold_strips(evaluator, block.offsets(), count);
    const States rows = evaluator.states(rows_states);
    if (schedule_ == Schedule::short_rows && adds()) {
      if (add_short_rows_in_segments(evaluator, rows, block)) return rows;
      const States terms = evaluator.read_terms(rows, block.offsets(), count * length_);
      evaluator.add_rows(rows, terms, count, length_);
      return rows;
    }
    Index width = adds() || finds_extreme() ? 1 : row_width;
    if (schedule_ == Schedule::short_rows) {
      width = length_;
      evaluator.identity(rows, count * width);
      evaluator.accumulate(rows, block.offsets(), count * width);
    } else {
      const Index done = add_rows_in_segments(evaluator.field(rows, 0), block);
      Cursor row{singles_, job_.term_inputs, done, block.offsets()};
      for (Index k = done; k < count; ++k, row.advance()) {
        const States folded = fold_columns(evaluator, row.offsets(), 1, range, width);
        evaluator.copy(rows + k * width, folded, width);
      }
    }
    for (width /= 2; width > 0; width /= 2) {
      evaluator.combine_pairs(rows, evaluator.states(spare_states), count * width);
    }
    return rows;
  }

  /// The last terms of each row overlap those before them, whose repeats become the identity.
  States fold_strips(Evaluator& evaluator, Offsets offsets, Index count) const {
    const Axis& along = terms_.axes[0];
    const Index width = terms_.chunk;
    const Index elements = count * width;
    const States spare = evaluator.states(spare_states);
    const Offsets origin = offsets;
    Tree tree{evaluator, elements};
    Index done = 0;
    for (; done + width <= length_; done += width) {
      prefetch_next_rows(origin, count * done, elements);
      evaluator.accumulate(tree.growing_leaf(), offsets, elements);
      move_along(along, width, job_.term_inputs, offsets);
    }
    const States root = tree.root();
    if (done < length_) {
      const Index repeats = done + width - length_;
      const States nothing = evaluator.states(rows_states);
      std::array<Index, max_block_size / 8> starts;
      for (Index k = 0; k < count; ++k) starts[k] = k * width;
      prefetch_next_rows(origin, count * done, count * (length_ - done));
      move_along(along, -repeats, job_.term_inputs, offsets);
      evaluator.term(spare, offsets, elements);
      evaluator.identity(nothing, count * repeats);
      evaluator.overwrite(spare, {repeats, 1, starts.data()}, nothing, count * repeats);
      evaluator.combine(root, root, spare, elements);
    }
    for (Index half = width / 2; half > 0; half /= 2)
      evaluator.combine_pairs(root, spare, count * half);
    return root;
  }

  /// Strips cross too many streams for the hardware to follow. This asks for a share of the next
  /// block's terms, in the order of memory.
  void prefetch_next_rows(const Offsets& origin, Index first, Index count) const {
    for (int k = 0; k < job_.term_inputs; ++k) {
      if (!job_.accesses[k].first || terms_.axes[0].strides[k] != 1 || outputs_.step(k) == 0)
        continue;
      const Index size = job_.plan.operands[k].size;
      const std::array wanted{
          Wanted{job_.accesses[k].first + (origin[k] + outputs_.step(k)) * size, size}};
      prefetch_elements(wanted, first, first + count);
    }
  }

  bool has_segments() const {
    return job_.plan.segment_loops && is_in_place(job_.plan.segment_operand);
  }

  /// Cuts the first 4 * `length` blocks into segments, and calls visit(segments, turn) for the
  /// first block of each, then the second, and so on. Each block has `width` elements for each of
  /// its own.
  template <class Visit>
  void walk_segments(const Blocks& blocks, Index first, Index length, const Offsets& origin,
                     Index width, const Visit& visit) const {
    if (length == 0) return;
    const int operand = job_.plan.segment_operand;
    const Index size = job_.plan.operands[operand].size;
    const auto start = [&](int s) {
      return Cursor{blocks, operand + 1, first + s * length, origin};
    };
    std::array<Cursor, segment_count> cursors{start(0), start(1), start(2), start(3)};
    for (Index turn = 0; turn < length; ++turn) {
      const Index offset = cursors[0].offsets()[operand];
      Segments segments{{}, width * cursors[0].elements(), 0};
      for (int s = 0; s < segment_count; ++s) {
        segments.firsts[s] = job_.accesses[operand].first + cursors[s].offsets()[operand] * size;
        cursors[s].advance();
      }
      const Index step = cursors[0].offsets()[operand] - offset;
      segments.gap = (step - segments.count) * size;
      visit(segments, turn);
    }
  }

  /// Segments of `count` terms that lie end to end, from the element at `offset`.
  Segments adjoining_segments(Index offset, Index count) const {
    const int operand = job_.plan.segment_operand;
    const Index size = job_.plan.operands[operand].size;
    Segments segments{{}, count, 0};
    for (int s = 0; s < segment_count; ++s) {
      segments.firsts[s] = job_.accesses[operand].first + (offset + s * count) * size;
    }
    return segments;
  }

  /// How many blocks each segment gets from a range of terms. All the segments must reach a short
  /// block in the same turn.
  Index segment_length(Range range) const {
    if (!has_segments()) return 0;
    if (terms_.are_all_whole()) return range.size() / segment_count;
    const Index in_line = detail::divide_up(terms_.axes[terms_.cut].extent, terms_.chunk);
    if (in_line == terms_.count)
      return (range.size() - Index{range.end == in_line}) / segment_count;
    return range.size() / (segment_count * in_line) * in_line;
  }

  /// Adds up the first of some dense rows, four at a time. Returns how many it has done.
  Index add_rows_in_segments(std::byte* sums, const Cursor& block) const {
    if (!adds() || !has_segments() || terms_.axes.size() > 1) return 0;
    if (!job_.plan.segment_loops->add_along) return 0;
    const Index length = block.elements() / segment_count;
    const Index size = job_.plan.fields[0].size;
    walk_segments(singles_, 0, length, block.offsets(), length_,
                  [&](const Segments& rows, Index turn) {
                    job_.plan.segment_loops->add_along(sums + turn * size, length, rows);
                  });
    return segment_count * length;
  }

  /// Adds up a block of short rows with each quarter as a segment, if it can.
  bool add_short_rows_in_segments(Evaluator& evaluator, States sums, const Cursor& block) const {
    if (!has_segments() || !fits_short_row_loops()) return false;
    if (block.elements() % (segment_count * short_row_group) != 0) return false;
    const int operand = job_.plan.segment_operand;
    const Index size = job_.plan.operands[operand].size;
    const Index count = block.elements() / segment_count * length_;
    Segments segments = adjoining_segments(block.offsets()[operand], count);
    segments.gap = (outputs_.step(operand) - count) * size;
    job_.plan.segment_loops->add_short_rows(evaluator.field(sums, 0),
                                            evaluator.field(sums, last_field()), length_, segments);
    return true;
  }

  /// Whether the terms of one output are narrow integers that lie end to end.
  bool is_one_run_of_integers(Index outputs) const {
    return outputs == 1 && job_.plan.segment_loops->add_narrow_sums && terms_.axes.size() == 1 &&
           terms_.axes[0].strides[job_.plan.segment_operand] == 1;
  }

  /// Integers need no tree, so each segment is added whole, in registers.
  void add_run_of_integers(std::byte* total, const Offsets& origin, Range first_segment) const {
    const Index first = origin[job_.plan.segment_operand] + first_segment.first * terms_.elements();
    const Segments segments = adjoining_segments(first, first_segment.size() * terms_.elements());
    std::array<std::uint64_t, segment_count> sums{};
    job_.plan.segment_loops->add_along(sums.data(), 1, segments);
    *reinterpret_cast<std::uint64_t*>(total) += std::reduce(sums.begin(), sums.end());
  }

  /// Adds four runs of blocks of terms to the tree's leaves. `first_segment` is the first of them.
  void add_columns_in_segments(Evaluator& evaluator, Tree& tree, const Offsets& origin, Index count,
                               Range first_segment) const {
    const Index length = first_segment.size();
    if (length > 0 && is_one_run_of_integers(count)) {
      return add_run_of_integers(evaluator.field(tree.growing_leaf(), 0), origin, first_segment);
    }
    const Index elements = count * terms_.elements();
    walk_segments(terms_, first_segment.first, length, origin, count,
                  [&](const Segments& segments, Index turn) {
                    const SegmentLoops& loops = *job_.plan.segment_loops;
                    if (!loops.add_narrow_sums) {
                      const States sums = tree.growing_leaf();
                      return loops.add_across(evaluator.field(sums, 0),
                                              evaluator.field(sums, last_field()), segments);
                    }
                    std::byte* const narrow = evaluator.field(evaluator.states(spare_states), 0);
                    if (turn % narrow_turns == 0)
                      std::memset(narrow, 0, static_cast<std::size_t>(4 * elements));
                    loops.add_across(narrow, nullptr, segments);
                    if ((turn + 1) % narrow_turns == 0 || turn + 1 == length) {
                      loops.add_narrow_sums(evaluator.field(tree.growing_leaf(), 0), narrow,
                                            elements);
                    }
                  });
  }

  bool is_in_place(int operand) const {
    return job_.accesses[operand].way == Access::Way::in_place;
  }

  States add_products(const DotProduct& product, Evaluator& evaluator, const Offsets& origin,
                      Range range) const {
    Tree tree{evaluator, 1};
    Cursor block{terms_, job_.term_inputs, range.first, origin};
    const auto first_of = [&](int k) {
      return job_.accesses[k].first + block.offsets()[k] * job_.plan.operands[k].size;
    };
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      const States sum = tree.growing_leaf();
      product.add(product, evaluator.field(sum, 0), evaluator.field(sum, last_field()), first_of(0),
                  first_of(1), block.elements());
    }
    return tree.root();
  }

  /// Folds terms for `count` outputs until each has `depth` states, a power of two, `count` apart.
  States fold_columns(Evaluator& evaluator, const Offsets& origin, Index count, Range range,
                      Index depth) const {
    if (const auto& product = job_.plan.dot_product;
        product && count == 1 && is_in_place(0) && is_in_place(1)) {
      return add_products(*product, evaluator, origin, range);
    }
    if (count == 1 && range.size() > 1 && seeks_extreme_) {
      range = winning_block(evaluator, origin, range);
    }
    if (count == 1 && finds_extreme()) {
      const Cursor only{terms_, job_.term_inputs, range.first, origin};
      const States found = evaluator.states(tree_states);
      evaluator.find_extreme(found, evaluator.states(spare_states), only.offsets(), terms_.axes[0],
                             only.elements());
      return found;
    }
    const Index elements = count * terms_.elements();
    Tree tree{evaluator, elements};
    if (count == 1 && range.size() == 1 && adds()) {
      const Cursor only{terms_, job_.term_inputs, range.first, origin};
      const States sum = tree.next_leaf();
      const States terms = evaluator.read_terms(sum, only.offsets(), only.elements());
      evaluator.add_rows(sum, terms, 1, only.elements());
      return sum;
    }
    const Index length = adds() ? segment_length(range) : 0;
    add_columns_in_segments(evaluator, tree, origin, count, {range.first, range.first + length});
    range.first += segment_count * length;
    Cursor block{terms_, job_.term_inputs, range.first, origin};
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      evaluator.accumulate(tree.growing_leaf(), block.offsets(), count * block.elements());
    }
    const States root = tree.root();
    if (count == 1 && adds()) {
      evaluator.add_rows(root, root, 1, elements);
      return root;
    }
    for (Index rows = terms_.elements(); rows > depth;) {
      const Index kept = detail::power_of_two_below(rows - 1);
      evaluator.combine(root, root, root + kept * count, (rows - kept) * count);
      rows = kept;
    }
    return root;
  }

  Job& job_;
  Index length_;
  bool seeks_extreme_;
  InnerAxes inner_;
  Schedule schedule_;
  Blocks outputs_;
  Blocks singles_;  // of one output each
  Blocks terms_;
};

void finish_empty_folds(Executor& executor, Job& job, const detail::Space& kept, double bytes) {
  const Blocks outputs{axes_of(kept), job.plan.block_size};
  job.lay_out(job.term_inputs, job.operands, {&outputs}, outputs);
  executor.reserve_threads(job, bytes, 1);
  executor.share(outputs.count, [&](Evaluator& evaluator, Range range) {
    const States empty = evaluator.states(0);
    evaluator.identity(empty, outputs.elements());
    Cursor block{outputs, job.operands, range.first};
    for (Index k = 0; k < range.size(); ++k, block.advance()) {
      evaluator.finish(empty, block.offsets(), block.elements());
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
  const double bytes =
      static_cast<double>(reduction.kept.size()) *
      (length * job.bytes_of(0, job.term_inputs) + job.bytes_of(job.term_inputs, job.operands));
  if (length == 0) return finish_empty_folds(executor, job, reduction.kept, bytes);
  if (program.term_outputs == 0 && run_thin_product(executor, job, reduction, bytes)) return;
  Reducer{job, reduction}.run(executor, bytes);
}

}  // namespace headrace::cpu::fused
