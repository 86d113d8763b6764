#pragma once

#include <hwy/aligned_allocator.h>

#include "cpu/fused/job.hpp"

namespace headrace::cpu::fused {

/// Aligned memory that only grows. Growing discards its contents.
class Scratch {
 public:
  std::byte* reserve(Index bytes);
  std::byte* data() const { return memory_.get(); }

 private:
  hwy::AlignedFreeUniquePtr<std::byte[]> memory_;
  Index bytes_ = 0;
};

/// The states of a fold in a row of elements: one array for each field.
struct States {
  std::byte* first;
  Index pitch;  // bytes from one field to the next
  Index offset = 0;

  States operator+(Index elements) const { return {first, pitch, offset + elements}; }
};

/// Runs the code of a plan on blocks, for one thread. Each `count` is a number of elements.
class alignas(64) Evaluator {
 public:
  /// Makes room for a call, with `states` blocks of states and `spare_bytes` for other uses.
  void reserve(const Job& job, int states, Index spare_bytes);

  /// Computes the uniform values, once after each `reserve`.
  void begin();

  /// Block of states k, which has room for twice the block size.
  States states(int k) const { return {states_ + k * fields() * 2 * pitch_, 2 * pitch_}; }
  std::byte* field(States states, int k) const {
    return states.first + k * states.pitch + states.offset * plan_->fields[k].size;
  }
  std::byte* spare() const { return spare_; }
  void supply(int operand, std::byte* block) { slots_[operand] = block; }

  void term(States result, const Offsets& offsets, Index count);
  /// Returns `room` with the terms in it, or an operand's own block if that has them.
  States read_terms(States room, const Offsets& offsets, Index count);
  void accumulate(States running, const Offsets& offsets, Index count);
  void identity(States result, Index count);
  /// The result may replace `earlier`.
  void combine(States result, States earlier, States later, Index count);
  /// Combines elements 2k and 2k + 1 into element k, for k below `count`. It overwrites `spare`.
  void combine_pairs(States running, States spare, Index count);
  /// The plan's shortcuts. `update_extreme` overwrites `spare`.
  void add_rows(States sums, States terms, Index rows, Index length) const;
  void add_running(States sums, States carry, States terms, Index count) const;
  bool update_extreme(States record, States spare, const Offsets& offsets, Index count);
  /// Folds a block that lies along one axis into one state. It overwrites `spare`.
  void find_extreme(States result, States spare, const Offsets& offsets, const Axis& axis,
                    Index count);
  void overwrite(States result, const Runs& runs, States source, Index count) const;
  void copy(States result, States source, Index count) const;
  /// Writes the outputs. A map has no states. They come by reference because GCC copies them with
  /// a load that spans two stores, which then waits for the last block's streaming stores.
  void finish(const States& folded, const Offsets& offsets, Index count);

 private:
  /// What the buffer of an input holds, so that one that is broadcast is not gathered again.
  struct Held {
    Index offset;
    Index count;
  };

  int fields() const { return static_cast<int>(plan_->fields.size()); }
  std::byte* buffer(int operand) const { return memory_.data() + operand * pitch_; }
  std::byte* address(int operand, const Offsets& offsets) const;

  void find(const Uniform& uniform);
  void point(int first_slot, const States& states);
  void load(OperandSet operands, const Offsets& offsets, Index count);
  States read(const Code& code, States room, const Offsets& offsets, Index count);
  void run(const Step& step, Index count) const;
  void run(const Code& code, Index count, bool streams = false);
  /// The results from `first_result` on go to the outputs.
  void run_to(const Code& code, int first_result, OperandSet outputs, const Offsets& offsets,
              Index count);
  void run_terms(const Code& code, States result, const Offsets& offsets, Index count);

  const Job* job_ = nullptr;
  const Plan* plan_ = nullptr;
  bool has_begun_ = false;
  Scratch memory_;
  Index pitch_ = 0;
  std::byte* states_ = nullptr;
  std::byte* spare_ = nullptr;
  std::vector<std::byte*> slots_;
  std::array<Held, ir::max_operands> held_{};
  std::array<Wanted, ir::max_operands> wanted_{};
  std::size_t wanted_count_ = 0;
};

}  // namespace headrace::cpu::fused
