#include <bit>
#include <cstring>
#include <numeric>

#include "cpu/tensor/folds.hpp"
#include "cpu/tensor/workshop.hpp"

namespace headrace::cpu::tensor {
namespace {

using detail::Reduction;

/// How many blocks are folded one after another, at a leaf of the tree.
constexpr Index leaf_blocks = 32;

/// The lanes that a row is narrowed to by itself, before it joins other rows.
constexpr Index row_lanes = 16;

/// Blocks grow for the sake of strands only while they leave this many tasks for threads.
constexpr Index least_tasks = 64;

/// The fewest blocks in a piece of a long fold.
constexpr Index piece_blocks = 4 * leaf_blocks;

// An evaluator's blocks of states.
constexpr int rows_states = 0;
constexpr int spare_states = 1;
constexpr int tree_states = 2;

/// Combines leaves in a balanced tree as they come, as a binary counter carries.
class Tree {
 public:
  Tree(Evaluator& evaluator, Index lanes) : evaluator_{evaluator}, lanes_{lanes} {}

  States next_leaf() const { return evaluator_.states(tree_states + depth_); }

  void add_leaf() {
    ++depth_;
    for (int carries = std::countr_one(leaves_++); carries > 0; --carries) join();
    growth_ = 0;
  }

  /// The leaf to fold one more block into.
  States growing_leaf() {
    if (growth_ == leaf_blocks) add_leaf();
    if (growth_++ == 0) evaluator_.identity(next_leaf(), lanes_);
    return next_leaf();
  }

  States root() {
    if (growth_ > 0) add_leaf();
    while (depth_ > 1) join();
    return evaluator_.states(tree_states);
  }

 private:
  void join() {
    --depth_;
    const States earlier = evaluator_.states(tree_states + depth_ - 1);
    evaluator_.combine(earlier, earlier, next_leaf(), lanes_);
  }

  Evaluator& evaluator_;
  Index lanes_;
  int depth_ = 0;
  Index growth_ = 0;
  std::uint64_t leaves_ = 0;
};

/// The term input with the most elements, whose layout the schedule follows.
int leading_input(const Call& call, const Reduction& reduction) {
  int leader = 0;
  Index most = 0;
  for (int k = 0; k < call.term_inputs; ++k) {
    Index elements = call.accesses[k].first ? 1 : 0;
    for (const detail::Space* space : {&reduction.kept, &reduction.folded}) {
      for (const Axis& axis : axes_of(*space)) elements *= axis.strides[k] != 0 ? axis.extent : 1;
    }
    if (elements > most) {
      most = elements;
      leader = k;
    }
  }
  return leader;
}

/// How the terms for a block of outputs are put in lanes.
enum class Schedule : std::uint8_t {
  columns,     // a term of each output, then the next term of each, as far as there is room
  rows,        // the terms of one output at a time
  short_rows,  // all the terms of one output, a power of two, then those of the next
};

class Reducer {
 public:
  Reducer(Call& call, const Reduction& reduction)
      : call_{call},
        length_{reduction.folded.size()},
        inner_{axes_of(reduction.kept), reduction.folded.axes[0], leading_input(call, reduction)},
        schedule_{choose_schedule(reduction.kept.size())},
        outputs_{cut_outputs(axes_of(reduction.kept), lanes_for_outputs(reduction))},
        singles_{axes_of(reduction.kept), 1},
        terms_{axes_of(reduction.folded), terms_in_block()} {
    const int inputs = call.term_inputs;
    if (schedule_ == Schedule::columns) {
      call.lay_out(0, inputs, {&outputs_, &terms_}, terms_.count > 1 ? terms_ : outputs_);
    } else if (schedule_ == Schedule::rows) {
      call.lay_out(0, inputs, {&terms_}, terms_);
      call.lanes = std::max(call.lanes, outputs_.lanes() * row_lanes);
    } else {
      call.lay_out(0, inputs, {&terms_, &outputs_}, outputs_);
    }
    call.lay_out(inputs, call.operands, {&outputs_}, outputs_);
  }

  void run(Workshop& workshop, double bytes) const {
    // Each piece leaves a block of partial results in memory, so large blocks get fewer.
    const Index aim = outputs_.lanes() > call_.plan.lanes ? least_tasks : 256;
    const Pieces pieces{outputs_.count, terms_.count, aim, piece_blocks};
    const int depth = static_cast<int>(detail::log2_floor(terms_.count)) + 2;
    workshop.staff(call_, bytes, tree_states + depth);
    if (pieces.count == 1) {
      return for_each_block(workshop, [&](Evaluator& evaluator, const Cursor& block, Index) {
        evaluator.finish(fold(evaluator, block, pieces[0]), block.offsets(), block.lanes());
      });
    }
    const Index tasks = pieces.count * outputs_.count;
    const States partial = workshop.shared_states(call_.plan, tasks * outputs_.lanes());
    workshop.share(tasks, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first; k < range.end; ++k) {
        const Cursor block{outputs_, call_.operands, k % outputs_.count};
        const States folded = fold(evaluator, block, pieces[k / outputs_.count]);
        evaluator.copy(partial + k * outputs_.lanes(), folded, block.lanes());
      }
    });
    for_each_block(workshop, [&](Evaluator& evaluator, const Cursor& block, Index first) {
      Tree tree{evaluator, block.lanes()};
      for (Index k = first; k < tasks; k += outputs_.count) {
        evaluator.copy(tree.next_leaf(), partial + k * outputs_.lanes(), block.lanes());
        tree.add_leaf();
      }
      evaluator.finish(tree.root(), block.offsets(), block.lanes());
    });
  }

 private:
  bool adds() const { return !call_.plan.sums.empty(); }

  int last_field() const { return static_cast<int>(call_.plan.fields.size()) - 1; }

  /// Whether the plan's contest applies: of equal terms, the first that is read must win.
  bool can_hold_contest() const {
    Index reach = 0;
    return call_.plan.contest && std::ranges::all_of(terms_.axes, [&](const Axis& axis) {
             const Index stride = axis.strides[call_.plan.place];
             return stride > std::exchange(reach, reach + (axis.extent - 1) * stride);
           });
  }

  /// The block of terms that has the first extreme.
  Range winning_block(Evaluator& evaluator, const Offsets& origin, Range range) const {
    const States record = evaluator.states(spare_states);
    const States spare = evaluator.states(tree_states);
    evaluator.identity(record, strand_count);
    Index winner = range.first;
    if (const Index length = strand_length(range); length > 0) {
      const bool seeks_least = call_.bound.program->sought_extreme == ir::Op::min;
      const StrandLoops& loops = *call_.plan.strand_loops;
      const auto find = seeks_least ? loops.find_least : loops.find_greatest;
      std::byte* const records = evaluator.field(record, 0);
      std::array<Index, strand_count> turns{};
      walk_strands(terms_, range.first, length, origin, 1, [&](const Strands& strands, Index turn) {
        for (unsigned fallen = find(records, strands); fallen != 0; fallen &= fallen - 1) {
          turns[std::countr_zero(fallen)] = turn;
        }
      });
      for (int s = 0; s < strand_count; ++s) {
        if (s == 0 || call_.plan.contest(records, evaluator.field(record + s, 0), 1)) {
          winner = range.first + s * length + turns[s];
        }
      }
      range.first += strand_count * length;
    }
    Cursor block{terms_, call_.term_inputs, range.first, origin};
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      if (evaluator.enter_contest(record, spare, block.offsets(), block.lanes())) winner = k;
    }
    return {winner, winner + 1};
  }

  Schedule choose_schedule(Index outputs) const {
    if (inner_.size > 1 || outputs == 1) return Schedule::columns;
    const bool is_power = std::has_single_bit(static_cast<std::uint64_t>(length_));
    if ((is_power || adds()) && length_ <= call_.plan.lanes / 2) return Schedule::short_rows;
    const bool is_middling = length_ > row_lanes && length_ <= leaf_blocks * call_.plan.lanes;
    return is_middling ? Schedule::rows : Schedule::columns;
  }

  bool fits_short_row_loops() const { return length_ == 2 || length_ == 4 || length_ == 8; }

  /// The lanes of a block of outputs and their terms. Strands need no room in the first cache, and
  /// memory is slow to start a stream, so sums of dense columns or short rows take more than usual.
  Index lanes_for_outputs(const Reduction& reduction) const {
    Index lanes = call_.plan.lanes;
    if (!adds() || !call_.plan.strand_loops) return lanes;
    const int operand = call_.plan.stranded;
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
    while (lanes < max_lanes && dense / (2 * lanes) * lines >= least_tasks) lanes *= 2;
    return lanes;
  }

  Blocks cut_outputs(std::span<const Axis> kept, Index lanes) const {
    if (schedule_ == Schedule::columns) return blocks_of_folds(kept, inner_, length_, lanes);
    if (schedule_ == Schedule::rows) return {kept, lanes / row_lanes};
    return {kept, lanes / length_};
  }

  Index terms_in_block() const {
    const Index lanes = call_.plan.lanes;
    if (schedule_ == Schedule::columns) return std::max<Index>(1, room_for_terms(outputs_, lanes));
    // The block that wins a contest is folded in the general way, which is slow.
    return schedule_ == Schedule::rows && call_.plan.contest ? lanes / 4 : lanes;
  }

  template <class Work>
  void for_each_block(Workshop& workshop, const Work& work) const {
    workshop.share(outputs_.count, [&](Evaluator& evaluator, Range range) {
      Cursor block{outputs_, call_.operands, range.first};
      for (Index k = range.first; k < range.end; ++k, block.advance()) work(evaluator, block, k);
    });
  }

  /// Folds a range of the blocks of terms, for a block of outputs.
  States fold(Evaluator& evaluator, const Cursor& block, Range range) const {
    const Index count = block.lanes();
    if (schedule_ == Schedule::columns) {
      return fold_columns(evaluator, block.offsets(), count, range, 1);
    }
    const States rows = evaluator.states(rows_states);
    if (schedule_ == Schedule::short_rows && adds()) {
      if (add_short_rows_in_strands(evaluator, rows, block)) return rows;
      const States terms = evaluator.read_terms(rows, block.offsets(), count * length_);
      evaluator.add_rows(rows, terms, count, length_);
      return rows;
    }
    Index width = adds() ? 1 : row_lanes;
    if (schedule_ == Schedule::short_rows) {
      width = length_;
      evaluator.identity(rows, count * width);
      evaluator.accumulate(rows, block.offsets(), count * width);
    } else {
      const Index done = add_rows_in_strands(evaluator.field(rows, 0), block);
      Cursor row{singles_, call_.term_inputs, done, block.offsets()};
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

  bool has_strands() const { return call_.plan.strand_loops && is_in_place(call_.plan.stranded); }

  /// Cuts the first 4 * `length` blocks into strands, and calls visit(strands, turn) for the first
  /// block of each, then the second, and so on. Each block has `width` lanes for each of its own.
  template <class Visit>
  void walk_strands(const Blocks& blocks, Index first, Index length, const Offsets& origin,
                    Index width, const Visit& visit) const {
    if (length == 0) return;
    const int operand = call_.plan.stranded;
    const Index size = call_.plan.operands[operand].size;
    const auto start = [&](int s) {
      return Cursor{blocks, operand + 1, first + s * length, origin};
    };
    std::array<Cursor, strand_count> cursors{start(0), start(1), start(2), start(3)};
    for (Index turn = 0; turn < length; ++turn) {
      const Index offset = cursors[0].offsets()[operand];
      Strands strands{{}, width * cursors[0].lanes(), 0};
      for (int s = 0; s < strand_count; ++s) {
        strands.firsts[s] = call_.accesses[operand].first + cursors[s].offsets()[operand] * size;
        cursors[s].advance();
      }
      const Index step = cursors[0].offsets()[operand] - offset;
      strands.gap = (step - strands.count) * size;
      visit(strands, turn);
    }
  }

  /// Strands of `count` terms that lie end to end, from the element at `offset`.
  Strands adjoining_strands(Index offset, Index count) const {
    const int operand = call_.plan.stranded;
    const Index size = call_.plan.operands[operand].size;
    Strands strands{{}, count, 0};
    for (int s = 0; s < strand_count; ++s) {
      strands.firsts[s] = call_.accesses[operand].first + (offset + s * count) * size;
    }
    return strands;
  }

  /// How many blocks each strand gets from a range of terms. They must meet short blocks together.
  Index strand_length(Range range) const {
    if (!has_strands()) return 0;
    if (terms_.are_all_whole()) return range.size() / strand_count;
    const Index in_line = detail::divide_up(terms_.axes[terms_.cut].extent, terms_.chunk);
    if (in_line == terms_.count) return (range.size() - Index{range.end == in_line}) / strand_count;
    return range.size() / (strand_count * in_line) * in_line;
  }

  /// Adds up the first of some dense rows, four at a time. Returns how many it has done.
  Index add_rows_in_strands(std::byte* sums, const Cursor& block) const {
    if (!adds() || !has_strands() || terms_.axes.size() > 1) return 0;
    if (!call_.plan.strand_loops->add_along) return 0;
    const Index length = block.lanes() / strand_count;
    const Index size = call_.plan.fields[0].size;
    walk_strands(singles_, 0, length, block.offsets(), length_,
                 [&](const Strands& rows, Index turn) {
                   call_.plan.strand_loops->add_along(sums + turn * size, length, rows);
                 });
    return strand_count * length;
  }

  /// Adds up a block of short rows with each quarter as a strand, if it can.
  bool add_short_rows_in_strands(Evaluator& evaluator, States sums, const Cursor& block) const {
    if (!has_strands() || !fits_short_row_loops()) return false;
    if (block.lanes() % (strand_count * short_row_group) != 0) return false;
    const int operand = call_.plan.stranded;
    const Index size = call_.plan.operands[operand].size;
    const Index count = block.lanes() / strand_count * length_;
    Strands strands = adjoining_strands(block.offsets()[operand], count);
    strands.gap = (outputs_.step(operand) - count) * size;
    call_.plan.strand_loops->add_short_rows(evaluator.field(sums, 0),
                                            evaluator.field(sums, last_field()), length_, strands);
    return true;
  }

  /// Whether the terms of one output are narrow integers that lie end to end.
  bool is_one_run_of_integers(Index outputs) const {
    return outputs == 1 && call_.plan.strand_loops->add_narrow_sums && terms_.axes.size() == 1 &&
           terms_.axes[0].strides[call_.plan.stranded] == 1;
  }

  /// Integers need no tree, so each strand is added whole, in registers.
  void add_run_of_integers(std::byte* total, const Offsets& origin, Range first_strand) const {
    const Index first = origin[call_.plan.stranded] + first_strand.first * terms_.lanes();
    const Strands strands = adjoining_strands(first, first_strand.size() * terms_.lanes());
    std::array<std::uint64_t, strand_count> sums{};
    call_.plan.strand_loops->add_along(sums.data(), 1, strands);
    *reinterpret_cast<std::uint64_t*>(total) += std::reduce(sums.begin(), sums.end());
  }

  /// Adds four runs of blocks of terms to the tree's leaves. `first_strand` is the first of them.
  void add_columns_in_strands(Evaluator& evaluator, Tree& tree, const Offsets& origin, Index count,
                              Range first_strand) const {
    const Index length = first_strand.size();
    if (length > 0 && is_one_run_of_integers(count)) {
      return add_run_of_integers(evaluator.field(tree.growing_leaf(), 0), origin, first_strand);
    }
    const Index lanes = count * terms_.lanes();
    walk_strands(terms_, first_strand.first, length, origin, count,
                 [&](const Strands& strands, Index turn) {
                   const StrandLoops& loops = *call_.plan.strand_loops;
                   if (!loops.add_narrow_sums) {
                     const States sums = tree.growing_leaf();
                     return loops.add_across(evaluator.field(sums, 0),
                                             evaluator.field(sums, last_field()), strands);
                   }
                   std::byte* const narrow = evaluator.field(evaluator.states(spare_states), 0);
                   if (turn % narrow_turns == 0)
                     std::memset(narrow, 0, static_cast<std::size_t>(4 * lanes));
                   loops.add_across(narrow, nullptr, strands);
                   if ((turn + 1) % narrow_turns == 0 || turn + 1 == length) {
                     loops.add_narrow_sums(evaluator.field(tree.growing_leaf(), 0), narrow, lanes);
                   }
                 });
  }

  bool is_in_place(int operand) const {
    return call_.accesses[operand].way == Access::Way::in_place;
  }

  States add_products(const DotProduct& product, Evaluator& evaluator, const Offsets& origin,
                      Range range) const {
    Tree tree{evaluator, 1};
    Cursor block{terms_, call_.term_inputs, range.first, origin};
    const auto first_of = [&](int k) {
      return call_.accesses[k].first + block.offsets()[k] * call_.plan.operands[k].size;
    };
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      const States sum = tree.growing_leaf();
      product.add(product, evaluator.field(sum, 0), evaluator.field(sum, last_field()), first_of(0),
                  first_of(1), block.lanes());
    }
    return tree.root();
  }

  /// Folds terms for `count` outputs until each has `depth` states, a power of two, `count` apart.
  States fold_columns(Evaluator& evaluator, const Offsets& origin, Index count, Range range,
                      Index depth) const {
    if (const auto& product = call_.plan.dot_product;
        product && count == 1 && is_in_place(0) && is_in_place(1)) {
      return add_products(*product, evaluator, origin, range);
    }
    if (count == 1 && range.size() > 1 && can_hold_contest()) {
      range = winning_block(evaluator, origin, range);
    }
    const Index lanes = count * terms_.lanes();
    Tree tree{evaluator, lanes};
    if (count == 1 && range.size() == 1 && adds()) {
      const Cursor only{terms_, call_.term_inputs, range.first, origin};
      const States sum = tree.next_leaf();
      const States terms = evaluator.read_terms(sum, only.offsets(), only.lanes());
      evaluator.add_rows(sum, terms, 1, only.lanes());
      return sum;
    }
    const Index length = adds() ? strand_length(range) : 0;
    add_columns_in_strands(evaluator, tree, origin, count, {range.first, range.first + length});
    range.first += strand_count * length;
    Cursor block{terms_, call_.term_inputs, range.first, origin};
    for (Index k = range.first; k < range.end; ++k, block.advance()) {
      evaluator.accumulate(tree.growing_leaf(), block.offsets(), count * block.lanes());
    }
    const States root = tree.root();
    if (count == 1 && adds()) {
      evaluator.add_rows(root, root, 1, lanes);
      return root;
    }
    for (Index rows = terms_.lanes(); rows > depth;) {
      const Index kept = detail::power_of_two_below(rows - 1);
      evaluator.combine(root, root, root + kept * count, (rows - kept) * count);
      rows = kept;
    }
    return root;
  }

  Call& call_;
  Index length_;
  InnerAxes inner_;
  Schedule schedule_;
  Blocks outputs_;
  Blocks singles_;  // of one output each
  Blocks terms_;
};

void finish_empty_folds(Workshop& workshop, Call& call, const detail::Space& kept, double bytes) {
  const Blocks outputs{axes_of(kept), call.plan.lanes};
  call.lay_out(call.term_inputs, call.operands, {&outputs}, outputs);
  workshop.staff(call, bytes, 1);
  workshop.share(outputs.count, [&](Evaluator& evaluator, Range range) {
    const States empty = evaluator.states(0);
    evaluator.identity(empty, outputs.lanes());
    Cursor block{outputs, call.operands, range.first};
    for (Index k = 0; k < range.size(); ++k, block.advance()) {
      evaluator.finish(empty, block.offsets(), block.lanes());
    }
  });
}

}  // namespace

void run_reduction(Workshop& workshop, const Reduction& reduction) {
  const ir::Program& program = *reduction.bound.program;
  const auto length = static_cast<double>(reduction.folded.size());
  // The inputs of an empty fold have no element, so they must not be read as uniform values.
  const OperandSet moving =
      moving_operands(axes_of(reduction.kept), 0, program.inputs) |
      (length == 0 ? (1U << program.term_inputs) - 1
                   : moving_operands(axes_of(reduction.folded), 0, program.term_inputs));
  Call call = workshop.start(reduction.bound, moving);
  const double bytes =
      static_cast<double>(reduction.kept.size()) * (length * call.bytes_of(0, call.term_inputs) +
                                                    call.bytes_of(call.term_inputs, call.operands));
  if (length == 0) return finish_empty_folds(workshop, call, reduction.kept, bytes);
  Reducer{call, reduction}.run(workshop, bytes);
}

}  // namespace headrace::cpu::tensor
