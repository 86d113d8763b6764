#include "cpu/fused/prologue.hpp"

namespace headrace::cpu::fused {

PrologueJob::PrologueJob(Executor& executor, const detail::Prologue& prologue, double other_bytes,
                         Index spare_bytes)
    : executor_{executor},
      places_{detail::places_of(prologue)},
      job_{executor.start(prologue.bound,
                          moving_operands(axes_of(places_), 0, prologue.bound.program->inputs))} {
  Tiling& tiling = job_.tiling;
  for (const Axis& axis : axes_of(places_)) tiling.add(axis);
  tiling.fill(Tiling::own_order, job_.plan.block_size);
  tiling.settle();
  for (int k = 0; k < tiling.rank() && line_ < tiling.elements(); ++k)
    line_ *= tiling.axis(k).extent;
  job_.traffic = static_cast<double>(size()) * job_.bytes_of(0, job_.inputs) + other_bytes;
  job_.lay_out(0, job_.inputs);
  for (int k = job_.inputs; k < job_.operands; ++k)
    job_.memories[k].buffer_bytes = tiling.elements() * job_.plan.sizes[k];
  const ir::Routine& finish = prologue.bound.program->finish;
  for (std::size_t value = 0; value < finish.results.size(); ++value) {
    const ir::Instruction& result = finish.code[finish.results[value]];
    if (result.op == ir::Op::operand && places_.rank == 1 &&
        places_.axes[0].strides[result.value] == 1)
      in_place_[value] = job_.memories[result.value].first;
    computes_ = computes_ || !in_place_[value];
  }
  executor.reserve_threads(job_, {.spare_bytes = spare_bytes});
}

ValueBlock PrologueReader::first_block_of(Range places) {
  const Job& job = shared_.job_;
  const Index whole = job.tiling.elements();
  if (!shared_.computes_) {
    held_ = {places.first, places.first + whole};
  } else if (places.first < held_.first || places.first >= held_.end) {
    const Index in_line = places.first % shared_.line_;
    Walk walk{
        job, evaluator_,
        places.first / shared_.line_ * detail::divide_up(shared_.line_, whole) + in_line / whole};
    const Cursor& tile = walk.next();
    const Index first = places.first - in_line % whole;
    held_ = {first, first + job.tiling.elements(tile.shape())};
    evaluator_.finish_in_buffers(tile, held_.size());
  }
  const Index skipped = places.first - held_.first;
  ValueBlock block{places.first, std::min(places.end, held_.end) - places.first, {}};
  for (int k = job.inputs; k < job.operands; ++k) {
    const Index size = job.plan.sizes[k];
    const std::byte* const all = shared_.in_place_[k - job.inputs];
    block.values[k - job.inputs] =
        all ? all + places.first * size : evaluator_.buffer(k) + skipped * size;
  }
  return block;
}

}  // namespace headrace::cpu::fused
