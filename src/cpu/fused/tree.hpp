#pragma once

// The order in which a reduction combines its blocks of terms. It depends on the problem alone.

#include <bit>

#include "cpu/fused/executor.hpp"
#include "cpu/fused/folds.hpp"

namespace headrace::cpu::fused {

/// How many blocks are folded one after another, at a leaf of the tree.
inline constexpr Index leaf_blocks = 32;

// Which of an evaluator's blocks of states holds what.
inline constexpr int rows_states = 0;
inline constexpr int spare_states = 1;
inline constexpr int tree_states = 2;

/// Combines leaves in a balanced tree as they come, as a binary counter carries.
class Tree {
 public:
  Tree(Evaluator& evaluator, Index elements) : evaluator_{evaluator}, elements_{elements} {}

  States next_leaf() const { return evaluator_.states(tree_states + depth_); }

  void add_leaf() {
    ++depth_;
    for (int carries = std::countr_one(leaves_++); carries > 0; --carries) join();
    growth_ = 0;
  }

  /// The leaf to fold one more block into.
  States growing_leaf() {
    if (growth_ == leaf_blocks) add_leaf();
    if (growth_++ == 0) evaluator_.identity(next_leaf(), elements_);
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
    evaluator_.combine(earlier, earlier, next_leaf(), elements_);
  }

  Evaluator& evaluator_;
  Index elements_;
  int depth_ = 0;
  Index growth_ = 0;
  std::uint64_t leaves_ = 0;
};

/// Folds and finishes every block of outputs. fold(evaluator, block, range) gives the states of one
/// for a range of its blocks of terms.
template <class Fold>
void fold_blocks(Executor& executor, Job& job, double bytes, const Blocks& outputs,
                 const Pieces& pieces, const Fold& fold) {
  const auto for_each_block = [&](const auto& work) {
    executor.share(outputs.count, [&](Evaluator& evaluator, Range range) {
      Cursor block{outputs, job.operands, range.first};
      for (Index k = range.first; k < range.end; ++k, block.advance()) work(evaluator, block, k);
    });
  };
  const int depth = static_cast<int>(detail::log2_floor(pieces.all)) + 2;
  executor.reserve_threads(job, bytes, tree_states + depth);
  if (pieces.count == 1) {
    return for_each_block([&](Evaluator& evaluator, const Cursor& block, Index) {
      evaluator.finish(fold(evaluator, block, pieces[0]), block.offsets(), block.elements());
    });
  }
  const Index tasks = pieces.count * outputs.count;
  const States partial = executor.shared_states(job.plan, tasks * outputs.elements());
  executor.share(tasks, [&](Evaluator& evaluator, Range range) {
    for (Index k = range.first; k < range.end; ++k) {
      const Cursor block{outputs, job.operands, k % outputs.count};
      const States folded = fold(evaluator, block, pieces[k / outputs.count]);
      evaluator.copy(partial + k * outputs.elements(), folded, block.elements());
    }
  });
  for_each_block([&](Evaluator& evaluator, const Cursor& block, Index first) {
    Tree tree{evaluator, block.elements()};
    for (Index k = first; k < tasks; k += outputs.count) {
      evaluator.copy(tree.next_leaf(), partial + k * outputs.elements(), block.elements());
      tree.add_leaf();
    }
    evaluator.finish(tree.root(), block.offsets(), block.elements());
  });
}

}  // namespace headrace::cpu::fused
