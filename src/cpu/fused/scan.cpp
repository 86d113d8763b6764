#include "cpu/fused/executor.hpp"
#include "cpu/fused/folds.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Scanning;

/// Gives each of `count` states the fold of those that are a multiple of `width` before it, by
/// doubling how far back it reaches. Returns whichever of `states` and `spare` has the result.
States scan_states(Evaluator& evaluator, States states, States spare, Index width, Index count,
                   Index elements) {
  for (Index reach = width; reach < count; reach *= 2) {
    evaluator.copy(spare, states, reach);
    for (Index k = reach; k < count; k += elements) {
      evaluator.combine(spare + k, states + (k - reach), states + k, std::min(elements, count - k));
    }
    std::swap(states, spare);
  }
  return states;
}

/// A block is a matrix: a row has one element of each of some lines, and successive rows are
/// successive places along them.
class Scanner {
 public:
  Scanner(Job& job, const Scanning& scanning)
      : job_{job},
        is_exclusive_{scanning.exclusive},
        lines_{blocks_of_folds(axes_of(scanning.lines),
                               {axes_of(scanning.lines), scanning.along, job.inputs},
                               scanning.along.extent, job.plan.block_size)},
        // A scan by doubling (Hillis and Steele) does extra work, which pays only if a row is too
        // narrow to fill vectors.
        places_{{&scanning.along, 1},
                lines_.elements() < 32 ? room_for_terms(lines_, job.plan.block_size) : 1} {
    job.lay_out(0, job.operands, {&lines_, &places_}, places_.count > 1 ? places_ : lines_);
  }

  void run(Executor& executor, double bytes) const {
    // Pieces read the input twice, so they are only for lines too few to share among threads.
    const Pieces pieces{lines_.count, places_.count, lines_.count < 8 ? 1024 : 1, 128};
    const Index width = lines_.elements();
    executor.reserve_threads(job_, bytes, 3);
    const States totals = pieces.count > 1 ? running_totals(executor, pieces) : States{};
    executor.share(pieces.count * lines_.count, [&](Evaluator& evaluator, Range range) {
      Cursor lines{lines_, job_.operands, range.first % lines_.count};
      for (Index k = range.first; k < range.end; ++k, lines.advance()) {
        if (k < lines_.count) {
          evaluator.identity(carry(evaluator), lines.elements());
        } else {
          evaluator.copy(carry(evaluator), totals + (k - lines_.count) * width, lines.elements());
        }
        scan(evaluator, lines, pieces[k / lines_.count], true);
      }
    });
  }

 private:
  static States carry(const Evaluator& evaluator) { return evaluator.states(0); }

  /// For each piece but the last, and each block of lines, the fold as far as that piece's end.
  States running_totals(Executor& executor, const Pieces& pieces) const {
    const Index width = lines_.elements();
    const Index tasks = (pieces.count - 1) * lines_.count;
    const States totals = executor.shared_states(job_.plan, 2 * tasks * width);
    executor.share(tasks, [&](Evaluator& evaluator, Range range) {
      for (Index k = range.first; k < range.end; ++k) {
        evaluator.identity(carry(evaluator), width);
        const Cursor lines{lines_, job_.operands, k % lines_.count};
        scan(evaluator, lines, pieces[k / lines_.count], false);
        evaluator.copy(totals + k * width, carry(evaluator), width);
      }
    });
    States running{};
    executor.share(1, [&](Evaluator& evaluator, Range) {
      running = scan_states(evaluator, totals, totals + tasks * width, lines_.count * width,
                            tasks * width, job_.block_size);
    });
    return running;
  }

  /// The inclusive scan of a block from the carry, with room in front for another row.
  States scan_block(Evaluator& evaluator, const Offsets& offsets, Index width, Index count) const {
    const States terms = evaluator.states(1) + job_.block_size;
    if (width == 1 && !job_.plan.sums.empty()) {
      evaluator.add_running(terms, carry(evaluator), evaluator.read_terms(terms, offsets, count),
                            count);
      return terms;
    }
    const States spare = evaluator.states(2) + job_.block_size;
    evaluator.term(terms, offsets, count);
    evaluator.combine(spare, carry(evaluator), terms, width);
    evaluator.copy(terms, spare, width);
    return scan_states(evaluator, terms, spare, width, count, job_.block_size);
  }

  /// Takes the carry through a range of blocks.
  void scan(Evaluator& evaluator, const Cursor& lines, Range range, bool writes) const {
    const Index width = lines.elements();
    const States carried = carry(evaluator);
    Cursor block{places_, job_.operands, range.first, lines.offsets()};
    for (Index k = 0; k < range.size(); ++k, block.advance()) {
      const Index count = width * block.elements();
      if (count == width && !(writes && is_exclusive_)) {
        evaluator.accumulate(carried, block.offsets(), width);
        if (writes) evaluator.finish(carried, block.offsets(), width);
        continue;
      }
      const States scanned = scan_block(evaluator, block.offsets(), width, count);
      const States written = is_exclusive_ ? scanned + -width : scanned;
      if (is_exclusive_) evaluator.copy(written, carried, width);
      if (writes) evaluator.finish(written, block.offsets(), count);
      evaluator.copy(carried, scanned + (count - width), width);
    }
  }

  Job& job_;
  bool is_exclusive_;
  Blocks lines_;
  Blocks places_;
};

}  // namespace

void run_scanning(Executor& executor, const Scanning& scanning) {
  const int inputs = scanning.bound.program->inputs;
  Job job = executor.start(scanning.bound, moving_operands(axes_of(scanning.lines), 0, inputs) |
                                               moving_operands({&scanning.along, 1}, 0, inputs));
  const auto elements = static_cast<double>(scanning.lines.size() * scanning.along.extent);
  Scanner{job, scanning}.run(executor, elements * job.bytes_of(0, job.operands));
}

}  // namespace headrace::cpu::fused
