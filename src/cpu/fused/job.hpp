#pragma once

#include <initializer_list>

#include "cpu/fused/blocks.hpp"
#include "cpu/fused/plan.hpp"

namespace headrace::cpu::fused {

/// How the blocks of one operand are reached.
struct Access {
  enum class Way : std::uint8_t {
    none,  // it is uniform
    in_place,
    copied,
    streamed,
    enumerated,
    transposed,  // the schedule supplies each block
  };

  Way way;
  std::byte* first;
  Runs runs;
  Index ahead;           // bytes from a block to the one worth prefetching, or 0
  CachePolicy prefetch;  // standard, streaming or bypass_l1
};

/// What the threads of one call share. They only read it.
struct Job {
  /// `tables` has room for max_block_size entries for each operand.
  Job(const detail::Bound& arguments, const Plan& steps, Index* tables);

  /// Says where the elements of operands [first, end) lie: in the product of one block from each of
  /// `factors`, the fastest first. They will go through the blocks of `walk`.
  void lay_out(int first, int end, std::initializer_list<const Blocks*> factors,
               const Blocks& walk);

  /// Turns on prefetches and streaming stores, if the call moves too many bytes for the caches or a
  /// policy says so.
  void expect_traffic(double bytes, CachePolicy usual_policy);

  /// The bytes in one element of each of the operands [first, end) that has memory.
  double bytes_of(int first, int end) const;

  const detail::Bound& bound;
  const Plan& plan;
  int term_inputs;
  int inputs;
  int operands;
  Index block_size = 1;  // the most in any block
  bool streams = false;
  std::array<Access, ir::max_operands> accesses;

 private:
  bool is_also_input(int output) const;

  Index* tables_;
};

/// The inputs among [first, end) that move along one of `axes`.
OperandSet moving_operands(std::span<const Axis> axes, int first, int end);

}  // namespace headrace::cpu::fused
