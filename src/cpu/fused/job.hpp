#pragma once

#include "cpu/fused/plan.hpp"
#include "cpu/fused/tiling.hpp"
#include "cpu/fused/transfer.hpp"

namespace headrace::cpu::fused {

/// How an operand's tiles of one shape are reached.
struct Access {
  bool is_dense;               // so it needs no buffer
  bool streams;                // past the caches
  Transfer transfer;           // to its buffer or from it, unless it is dense and does not stream
  std::vector<Index> offsets;  // of an index, in place of all that
  std::vector<Index> runs;     // where they begin, in bytes, if the operand is prefetched
  Index run_bytes;
};

/// What the threads of one call share. They only read it.
struct Job {
  struct Operand {
    std::byte* first;        // null for an index
    const std::byte* limit;  // past its last byte
    Index buffer_bytes;
    CachePolicy policy;
  };

  Job(const detail::Bound& arguments, const Plan& steps, std::vector<Access>& memory,
      CachePolicy usual_policy, bool is_part);

  /// The bytes in one element of each of the operands [first, end) that has memory.
  double bytes_of(int first, int end) const;

  /// The bytes that an operand has in the whole tiling.
  Index size_of_operand(int operand) const;

  /// Whether the call will have to fetch its data from beyond the core's own caches.
  bool reaches_far() const;

  /// Plans the accesses of operands [first, end), which have some axes of the settled tiling. It
  /// turns on prefetches and streaming stores, if `traffic` outgrows the caches or a policy says
  /// so.
  void lay_out(int first, int end, AxisSet axes = all_axes);

  const Access& access(int operand, int shape) const {
    return accesses[shape * operands + operand];
  }

  const detail::Bound& bound;
  const Plan& plan;
  std::vector<Access>& accesses;  // for each shape, those of all the operands. It outlasts the call
  int term_inputs;
  int inputs;
  int operands;
  std::array<Operand, ir::max_operands> memories;
  Tiling tiling;
  double traffic = 0;  // in bytes, of the whole call
  OperandSet prefetched = 0;
  Index prefetched_bytes = 0;  // in a tile of each
  Index prefetched_runs = 0;
  bool streams = false;

 private:
  /// Whether an input has just read the same lines, as in a stencil.
  bool follows_another(int operand) const;
  bool is_also_input(int output) const;

  bool is_part_;
};

/// The inputs among [first, end) that move along one of `axes`.
OperandSet moving_operands(std::span<const Axis> axes, int first, int end);

}  // namespace headrace::cpu::fused
