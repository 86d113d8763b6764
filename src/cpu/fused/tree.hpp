#pragma once

#include <bit>

#include "core/index_math.hpp"
#include "cpu/fused/evaluator.hpp"

namespace headrace::cpu::fused {

/// Combines rows of states in a balanced tree as they come, as a binary counter carries. It has the
/// evaluator's rows from 1 on.
class Tree {
 public:
  Tree(Evaluator& evaluator, Index elements) : evaluator_{evaluator}, elements_{elements} {}

  static int rows_for(Index leaves) { return static_cast<int>(detail::log2_floor(leaves)) + 3; }

  States next_leaf() const { return evaluator_.states(1 + depth_); }

  void add_leaf() {
    ++depth_;
    for (int carries = std::countr_one(leaves_++); carries > 0; --carries) join();
  }

  States root() {
    while (depth_ > 1) join();
    return evaluator_.states(1);
  }

 private:
  void join() {
    const States earlier = evaluator_.states(--depth_);
    evaluator_.combine(earlier, earlier, next_leaf(), elements_);
  }

  Evaluator& evaluator_;
  Index elements_;
  int depth_ = 0;
  std::uint64_t leaves_ = 0;
};

}  // namespace headrace::cpu::fused
