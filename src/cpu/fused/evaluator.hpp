#pragma once

#include <hwy/aligned_allocator.h>

#include <optional>
#include <utility>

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

/// What each thread needs for a call, besides its operands' buffers. A vector past the end of a
/// field may be read and written.
struct Room {
  static constexpr int work_areas = 3;

  int rows = 0;  // of states
  Index row_elements = 0;
  Index work_bytes = 0;  // for each field of each work area
  Index spare_bytes = 0;
};

/// Runs the code of a plan on tiles, for one thread. Each `count` is a number of elements.
class alignas(64) Evaluator {
 public:
  void reserve(const Job& job, const Room& room);

  /// Computes the uniform values, once after each `reserve`.
  void begin();

  States states(int row) const { return {rows_ + row * fields() * row_pitch_, row_pitch_}; }
  States work(int area) const { return {work_ + area * fields() * work_pitch_, work_pitch_}; }
  std::byte* field(States states, int k) const {
    return states.first + k * states.pitch + states.offset * plan_->field_sizes[k];
  }
  std::byte* spare() const { return spare_; }
  std::byte* buffer(int operand) const { return buffers_[operand]; }
  std::byte* address(int operand, const Cursor& tile) const {
    return job_->memories[operand].first + tile.offset(operand) * plan_->sizes[operand];
  }

  /// The loops ask for the lines of this tile as they run.
  void prefetch(const Cursor& later);
  Prefetcher& prefetcher() { return prefetcher_; }

  /// An input's dense tile.
  const std::byte* read(int operand, const Cursor& tile);
  void term(States result, const Cursor& tile, Index count);
  /// Puts the terms of each of the plan's `folds` in the first of its fields.
  void fold_terms(States result, const Cursor& tile, Index count);
  void accumulate(States running, const Cursor& tile, Index count);
  void identity(States result, Index count);
  /// The result may replace `earlier`.
  void combine(States result, States earlier, States later, Index count);
  void copy(States result, States source, Index count) const;
  /// Writes the outputs. A map has no states. They come by reference because GCC copies them with
  /// a load that spans two stores, which then waits for the last tile's streaming stores.
  void finish(const States& folded, const Cursor& tile, Index count);
  /// A map whose outputs stay in their buffers.
  void finish_in_buffers(const Cursor& tile, Index count);

 private:
  /// The tile in an input's buffer, so that one that is broadcast is not packed again.
  struct Held {
    Index offset;
    int shape;
  };

  int fields() const { return static_cast<int>(plan_->field_sizes.size()); }

  void find(const Uniform& uniform);
  void point(int first_slot, const States& states);
  void load(OperandSet operands, const Cursor& tile);
  void run(const Code& code, Index count, bool streams = false);
  /// The results from `first_result` on go to the outputs.
  void run_to(const Code& code, int first_result, OperandSet outputs, const Cursor& tile,
              Index count);

  const Job* job_ = nullptr;
  const Plan* plan_ = nullptr;
  bool has_begun_ = false;
  Scratch memory_;
  std::array<std::byte*, ir::max_operands> buffers_{};
  std::byte* values_ = nullptr;
  std::byte* rows_ = nullptr;
  std::byte* work_ = nullptr;
  std::byte* spare_ = nullptr;
  Prefetcher::Run* runs_ = nullptr;
  Index block_size_ = 0;
  Index value_pitch_ = 0;
  Index row_pitch_ = 0;
  Index work_pitch_ = 0;
  std::vector<std::byte*> slots_;
  std::array<Held, ir::max_operands> held_{};
  std::array<Index, ir::max_operands> prefetched_{};  // the offset of each operand's latest runs
  Prefetcher prefetcher_;
};

/// Takes an evaluator through tiles in order, with prefetches some way ahead.
class Walk {
 public:
  Walk(const Job& job, Evaluator& evaluator, Index first)
      : evaluator_{evaluator}, tile_{job.tiling, job.operands, first} {
    // This many bytes in flight hide the latency of memory.
    if (job.prefetched != 0)
      lead_.emplace(job.tiling, job.operands, first + 1 + (6 << 10) / job.prefetched_bytes);
  }

  const Cursor& next() {
    if (std::exchange(has_begun_, true)) tile_.advance();
    if (lead_) {
      evaluator_.prefetch(*lead_);
      lead_->advance();
    }
    return tile_;
  }

  const Cursor& tile() const { return tile_; }

 private:
  Evaluator& evaluator_;
  Cursor tile_;
  std::optional<Cursor> lead_;
  bool has_begun_ = false;
};

}  // namespace headrace::cpu::fused
