#include "cpu/fused/evaluator.hpp"

#include <bit>
#include <cstring>

#include "core/fail.hpp"
#include "core/index_math.hpp"

namespace headrace::cpu::fused {
namespace {

/// A load waits for an earlier store that is a multiple of 4 KiB away (4K aliasing), so buffers are
/// staggered. That also leaves room for vectors that pass their ends.
Index padded(Index bytes) { return detail::round_up(bytes, line_bytes) + 9 * line_bytes; }

/// Whether code can write a dense tile of its only output straight past the caches.
bool can_stream(const Code& code, const std::byte* tile, Index count) {
  return code.chain.run && (count & (code.chain.lanes - 1)) == 0 &&
         code.chain.links.back().target.slot == result_slots &&
         (reinterpret_cast<std::uintptr_t>(tile) & (code.chain.alignment - 1)) == 0;
}

/// Whether a short tile is the first elements of a whole one.
bool is_prefix(const Tiling& tiling, int shape) {
  int k = tiling.rank() - 1;
  while (tiling.side(k) == 1) --k;
  return tiling.elements(shape, ~(1U << k)) == tiling.elements(0, ~(1U << k));
}

}  // namespace

std::byte* Scratch::reserve(Index bytes) {
  if (bytes > bytes_) {
    auto larger = hwy::AllocateAligned<std::byte>(static_cast<std::size_t>(bytes));
    if (!larger) {
      detail::fail(Error::Kind::out_of_memory, "the host cannot allocate {} bytes", bytes);
    }
    memory_ = std::move(larger);
    bytes_ = bytes;
  }
  return data();
}

void Evaluator::reserve(const Job& job, const Room& room) {
  job_ = &job;
  plan_ = &job.plan;
  has_begun_ = false;
  block_size_ = std::min(plan_->block_size, job.tiling.elements());
  value_pitch_ = padded(block_size_ * plan_->widest);
  row_pitch_ = padded(room.row_elements * plan_->widest_field);
  work_pitch_ = padded(room.work_bytes);
  const Index value_bytes = (plan_->slots - value_slots) * value_pitch_;
  const Index row_bytes = Index{room.rows} * fields() * row_pitch_;
  const Index work_bytes = Index{Room::work_areas} * fields() * work_pitch_;
  const Index run_bytes = padded(job.prefetched_runs * Index{sizeof(Prefetcher::Run)});
  Index bytes = value_bytes + row_bytes + work_bytes + run_bytes + room.spare_bytes;
  for (int k = 0; k < job.operands; ++k) bytes += padded(job.memories[k].buffer_bytes);
  std::byte* next = memory_.reserve(bytes);
  const auto take = [&](Index count) { return std::exchange(next, next + count); };
  for (int k = 0; k < job.operands; ++k) buffers_[k] = take(padded(job.memories[k].buffer_bytes));
  values_ = take(value_bytes);
  rows_ = take(row_bytes);
  work_ = take(work_bytes);
  runs_ = reinterpret_cast<Prefetcher::Run*>(take(run_bytes));
  spare_ = next;
  if (std::ssize(slots_) < plan_->slots) slots_.resize(plan_->slots);
}

void Evaluator::begin() {
  if (std::exchange(has_begun_, true)) return;
  prefetcher_.stop();
  if (job_->prefetched != 0) prefetcher_.forget();
  for (int k = 0; k < job_->inputs; ++k) held_[k].shape = -1;
  for (int k = value_slots; k < plan_->slots; ++k)
    slots_[k] = values_ + (k - value_slots) * value_pitch_;
  for (const Uniform& uniform : plan_->uniforms) find(uniform);
}

void Evaluator::find(const Uniform& uniform) {
  const auto& [op, type, inputs, value] = uniform.instruction;
  const Step& step = uniform.step;
  std::byte* const block = slots_[step.result];
  const void* source = &value;
  Index index = 0;
  if (step.loop) {
    step.loop(block, slots_[step.inputs[0]], slots_[step.inputs[1]], slots_[step.inputs[2]], 1);
    source = block;
  } else if (op == ir::Op::scalar) {
    source = &job_->bound.scalars[value];
  } else if (op == ir::Op::operand) {
    source = job_->memories[value].first;
    const auto [handle, offset] = job_->bound.starts[value];
    index = std::bit_cast<Index>(handle) + offset;  // a plain index has no handle
    if (job_->bound.program->operands[value].is_index) source = &index;
  }
  uniform.moves->fill(block, source, block_size_);
}

void Evaluator::prefetch(const Cursor& later) {
  prefetcher_.finish();
  Prefetcher::Run* next = runs_;
  Index requests = 0;
  for (OperandSet rest = job_->prefetched; rest != 0; rest &= rest - 1) {
    const int k = std::countr_zero(rest);
    if (std::exchange(prefetched_[k], later.offset(k)) == later.offset(k)) continue;
    const Access& access = job_->access(k, later.shape());
    const Index bytes = access.run_bytes;
    for (const Index start : access.runs) {
      const std::byte* const run = address(k, later) + start;
      if (job_->memories[k].policy == CachePolicy::streaming) {
        prefetch_once(run, bytes);
      } else if (job_->memories[k].policy == CachePolicy::bypass_l1) {
        prefetch_far(run, bytes);
      } else {
        const auto first = std::bit_cast<Index>(run);
        *next++ = {first, first + bytes - 1};
        requests += detail::divide_up(bytes, Prefetcher::request_bytes);
      }
    }
  }
  prefetcher_.start({runs_, next}, requests);
}

inline void Evaluator::point(int first_slot, const States& states) {
  for (int k = 0; k < fields(); ++k) slots_[first_slot + k] = field(states, k);
}

const std::byte* Evaluator::read(int operand, const Cursor& tile) {
  const Job::Operand& memory = job_->memories[operand];
  const Access& access = job_->access(operand, tile.shape());
  if (memory.first && access.is_dense) return slots_[operand] = address(operand, tile);
  std::byte* const packed = slots_[operand] = buffer(operand);
  Held& held = held_[operand];
  if (held.offset == tile.offset(operand) &&
      (held.shape == tile.shape() || (held.shape == 0 && is_prefix(job_->tiling, tile.shape()))))
    return packed;
  held = {tile.offset(operand), tile.shape()};
  if (memory.first) {
    access.transfer.run(packed, address(operand, tile), memory.limit, prefetcher_);
  } else {
    const Index origin = job_->bound.starts[operand].offset + held.offset;
    std::ranges::transform(access.offsets, reinterpret_cast<Index*>(packed),
                           [=](Index offset) { return origin + offset; });
  }
  return packed;
}

inline void Evaluator::load(OperandSet operands, const Cursor& tile) {
  for (; operands != 0; operands &= operands - 1) read(std::countr_zero(operands), tile);
}

inline void Evaluator::run(const Code& code, Index count, bool streams) {
  Index done = 0;
  // One plain loop is quicker than a chain, unless there is memory to wait for.
  if (code.chain.run && count >= code.chain.lanes &&
      (code.steps.size() > 1 || !prefetcher_.is_idle() || streams)) {
    done = count & -code.chain.lanes;
    code.chain.run(code.chain, slots_.data(), done, prefetcher_, streams);
  }
  for (; done < count; done += block_size_) {
    const Index block = std::min(block_size_, count - done);
    // Unrolling gives each step its own indirect call, which is easier to predict.
#pragma GCC unroll 8
    for (const auto& [loop, result, inputs, operation, sizes] : code.steps) {
      prefetcher_.pace(4 * block);
      loop(slots_[result] + done * sizes[3], slots_[inputs[0]] + done * sizes[0],
           slots_[inputs[1]] + done * sizes[1], slots_[inputs[2]] + done * sizes[2], block);
    }
  }
}

inline void Evaluator::run_to(const Code& code, int first_result, OperandSet outputs,
                              const Cursor& tile, Index count) {
  const auto is_in_place = [&](int k) {
    const Access& access = job_->access(k, tile.shape());
    return access.is_dense && !access.streams;
  };
  load(code.reads, tile);
  for (OperandSet rest = outputs; rest != 0; rest &= rest - 1) {
    const int k = std::countr_zero(rest);
    slots_[result_slots + first_result++] = is_in_place(k) ? address(k, tile) : buffer(k);
  }
  run(code, count);
  for (; outputs != 0; outputs &= outputs - 1) {
    const int k = std::countr_zero(outputs);
    if (is_in_place(k)) continue;
    job_->access(k, tile.shape()).transfer.run(address(k, tile), buffer(k), spare_, prefetcher_);
  }
}

void Evaluator::term(States result, const Cursor& tile, Index count) {
  point(result_slots, result);
  run_to(plan_->term, fields(), job_->bound.program->term_outputs, tile, count);
}

void Evaluator::fold_terms(States result, const Cursor& tile, Index count) {
  int slot = 0;
  for (const FieldFold& fold : plan_->folds)
    slots_[result_slots + slot++] = field(result, fold.field);
  run_to(plan_->fold_terms, slot, job_->bound.program->term_outputs, tile, count);
}

void Evaluator::accumulate(States running, const Cursor& tile, Index count) {
  point(field_slots, running);
  point(result_slots, running);
  run_to(plan_->accumulate, fields(), job_->bound.program->term_outputs, tile, count);
}

void Evaluator::identity(States result, Index count) {
  point(result_slots, result);
  run(plan_->identity, count);
}

void Evaluator::combine(States result, States earlier, States later, Index count) {
  point(field_slots, earlier);
  point(field_slots + fields(), later);
  point(result_slots, result);
  if (!plan_->merge) return run(plan_->combine, count);
  prefetcher_.pace(count * plan_->widest_field * fields());
  plan_->merge(&slots_[result_slots], &slots_[field_slots], count);
}

void Evaluator::copy(States result, States source, Index count) const {
  for (int k = 0; k < fields(); ++k) {
    const auto bytes = static_cast<std::size_t>(count * plan_->field_sizes[k]);
    std::memmove(field(result, k), field(source, k), bytes);
  }
}

void Evaluator::finish(const States& folded, const Cursor& tile, Index count) {
  const Code& code = plan_->finish;
  const int output = job_->inputs;
  const Access& access = job_->access(output, tile.shape());
  std::byte* const target = address(output, tile);
  point(field_slots, folded);
  // A result that is only a copy takes one transfer fewer.
  const int echo = code.echo;
  if (echo >= 0 && (access.streams || !access.is_dense)) {
    load(code.reads, tile);
    const std::byte* const end = slots_[echo] + count * plan_->sizes[output];
    return access.transfer.run(target, slots_[echo], end, prefetcher_);
  }
  if (echo >= 0 && echo < output && job_->memories[echo].first &&
      !job_->access(echo, tile.shape()).is_dense) {
    return job_->access(echo, tile.shape())
        .transfer.run(target, address(echo, tile), job_->memories[echo].limit, prefetcher_);
  }
  if (job_->operands == output + 1 && access.streams && access.is_dense &&
      can_stream(code, target, count)) {
    load(code.reads, tile);
    slots_[result_slots] = target;
    return run(code, count, true);
  }
  run_to(code, 0, (1U << job_->operands) - (1U << output), tile, count);
}

void Evaluator::finish_in_buffers(const Cursor& tile, Index count) {
  load(plan_->finish.reads, tile);
  for (int k = job_->inputs; k < job_->operands; ++k)
    slots_[result_slots + k - job_->inputs] = buffer(k);
  run(plan_->finish, count);
}

}  // namespace headrace::cpu::fused
