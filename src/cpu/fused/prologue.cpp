#include "cpu/fused/prologue.hpp"

#include "cpu/prefetch.hpp"

namespace headrace::cpu::fused {

PrologueJob::PrologueJob(Executor& executor, const detail::Prologue& prologue, double other_bytes,
                         Index spare_bytes)
    : executor_{executor},
      places_{detail::places_of(prologue)},
      job_{executor.start(prologue.bound,
                          moving_operands(axes_of(places_), 0, prologue.bound.program->inputs))},
      blocks_{axes_of(places_), job_.plan.block_size},
      buffer_bytes_{detail::round_up(blocks_.elements() * job_.plan.widest, line_bytes) +
                    line_bytes},
      room_bytes_{detail::value_count(prologue) * buffer_bytes_ + spare_bytes} {
  job_.lay_out(0, job_.inputs, {&blocks_}, blocks_);
  const ir::Routine& finish = prologue.bound.program->finish;
  for (std::size_t value = 0; value < finish.results.size(); ++value) {
    const ir::Instruction& result = finish.code[finish.results[value]];
    if (result.op == ir::Op::operand && places_.rank == 1 &&
        places_.axes[0].strides[result.value] == 1)
      in_place_[value] = job_.accesses[result.value].first;
    computes_ = computes_ || !in_place_[value];
  }
  const double bytes = static_cast<double>(size()) * job_.bytes_of(0, job_.inputs) + other_bytes;
  threads_ = threads_for(bytes);
  executor.reserve_threads(job_, bytes, 0, room_bytes_);
}

PrologueReader::PrologueReader(const PrologueJob& shared, Evaluator& evaluator)
    : shared_{shared}, evaluator_{evaluator}, job_{shared.job_}, spare_{evaluator.spare()} {
  for (int k = job_.inputs; k < job_.operands; ++k, spare_ += shared.buffer_bytes_) {
    job_.accesses[k].way = Access::Way::in_place;
    job_.accesses[k].first = spare_;
  }
  if (!shared.computes_) return;
  evaluator.reserve(job_, 0, shared.room_bytes_);
  evaluator.begin();
}

ValueBlock PrologueReader::first_block_of(Range places) {
  const Blocks& blocks = shared_.blocks_;
  if (!shared_.computes_) {
    held_ = {places.first, places.first + blocks.elements()};
  } else if (places.first < held_.first || places.first >= held_.end) {
    const Index row = blocks.inner * blocks.axes[blocks.cut].extent;
    const Cursor cursor{blocks, job_.inputs,
                        places.first / row * detail::divide_up(row, blocks.elements()) +
                            places.first % row / blocks.elements()};
    const Index first = places.first - places.first % row % blocks.elements();
    held_ = {first, first + cursor.elements()};
    evaluator_.finish({}, cursor.offsets(), held_.size());
  }
  const Index skipped = places.first - held_.first;
  ValueBlock block{places.first, std::min(places.end, held_.end) - places.first, {}};
  for (int k = job_.inputs; k < job_.operands; ++k) {
    const Index size = job_.plan.operands[k].size;
    const std::byte* const whole = shared_.in_place_[k - job_.inputs];
    block.values[k - job_.inputs] =
        whole ? whole + places.first * size : job_.accesses[k].first + skipped * size;
  }
  return block;
}

}  // namespace headrace::cpu::fused
