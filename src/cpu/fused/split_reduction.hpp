#pragma once

#include "cpu/fused/evaluator.hpp"

namespace headrace::cpu::fused {

/// A reduction whose terms come in parts. Each part leaves its states in memory, and one more
/// reduction combines those in a fixed order and finishes them.
class SplitReduction {
 public:
  SplitReduction(const detail::Reduction& whole, Index parts);
  SplitReduction(const SplitReduction&) = delete;
  SplitReduction& operator=(const SplitReduction&) = delete;
  ~SplitReduction() = default;

  /// Turns a problem with some of the terms into one that leaves its states as this part's.
  void make_part(detail::Reduction& problem, Index part) const;

  const detail::Reduction& total() const { return total_; }

 private:
  /// Gives operands from `first` on the memory of a part's states, one for each field.
  void place_states(detail::Reduction& problem, int first, Index part) const;

  Index field_bytes_;
  Scratch states_;
  ir::Program part_program_;
  ir::Program total_program_;
  detail::Reduction total_;
};

}  // namespace headrace::cpu::fused
