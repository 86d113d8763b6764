#pragma once

// Computes the values of a prologue a block at a time, for work that has loops of its own.

#include "cpu/fused/executor.hpp"
#include "problems/prologue.hpp"

namespace headrace::cpu::fused {

/// The values at neighbouring places, each dense. They last until the reader's next block.
struct ValueBlock {
  Index first;  // place
  Index count;
  std::array<const std::byte*, detail::max_prologue_values> values;

  template <class T>
  const T* of(int value) const {
    return reinterpret_cast<const T*>(values[value]);
  }
};

class PrologueJob;

/// One thread's way to the values.
class PrologueReader {
 public:
  PrologueReader(const PrologueJob& shared, Evaluator& evaluator)
      : shared_{shared}, evaluator_{evaluator} {}
  PrologueReader(const PrologueReader&) = delete;
  PrologueReader& operator=(const PrologueReader&) = delete;

  /// Calls visit(block) for blocks that make up `places`, in order. Computed values are found for
  /// whole blocks, so ranges should be long, or follow each other.
  template <class Visit>
  void read(Range places, const Visit& visit) {
    while (places.size() > 0) {
      const ValueBlock block = first_block_of(places);
      visit(block);
      places.first += block.count;
    }
  }

  /// The values from the first of `places`, which is not empty, to the end of their block.
  ValueBlock first_block_of(Range places);

  /// The thread's own `spare_bytes`, aligned to a cache line.
  std::byte* spare() const { return evaluator_.spare(); }

 private:
  const PrologueJob& shared_;
  Evaluator& evaluator_;
  Range held_{};  // the places that the buffers have
};

class PrologueJob {
 public:
  /// `other_bytes` is the traffic of the consumer, or the same of its time, for choosing threads.
  PrologueJob(Executor& executor, const detail::Prologue& prologue, double other_bytes = 0,
              Index spare_bytes = 0);
  PrologueJob(const PrologueJob&) = delete;
  PrologueJob& operator=(const PrologueJob&) = delete;

  Index size() const { return places_.size(); }
  int threads() const { return executor_.threads(); }

  /// All of a value, if it is an input that is dense in the order of the places. Otherwise null.
  const std::byte* in_place(int value) const { return in_place_[value]; }

  /// Calls work(reader, range) for ranges that make up [0, count). They depend on the threads. The
  /// work must not throw, nor use the executor.
  template <class Work>
  void share(Index count, const Work& work) {
    executor_.share(count, [&](Evaluator& evaluator, Range range) {
      PrologueReader reader{*this, evaluator};
      work(reader, range);
    });
  }

 private:
  friend PrologueReader;

  Executor& executor_;
  detail::Space places_;
  Job job_;
  std::array<const std::byte*, detail::max_prologue_values> in_place_{};
  bool computes_ = false;
  Index line_ = 1;  // the places in the axes that a tile has, or has part of
};

}  // namespace headrace::cpu::fused
