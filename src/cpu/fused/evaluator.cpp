#include "cpu/fused/evaluator.hpp"

#include <bit>
#include <cstring>

#include "core/fail.hpp"
#include "cpu/prefetch.hpp"

namespace headrace::cpu::fused {

namespace {

using Way = Access::Way;

bool runs_chain(const Code& code, Index count) {
  return code.chain.run && (count & (code.chain.lanes - 1)) == 0;
}

/// Whether code can write a block of its only output, of `size` bytes an element, straight past the
/// caches.
bool can_stream(const Code& code, const Access& output, const std::byte* block, Index count,
                Index size) {
  if (output.way != Way::streamed || output.runs.length < count) return false;
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(block));
  if (code.streaming_loop) return ((address | count * size) & (line_bytes - 1)) == 0;
  return runs_chain(code, count) && code.chain.links.back().target.slot == result_slots &&
         (address & (code.chain.alignment - 1)) == 0;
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

void Evaluator::reserve(const Job& job, int states, Index spare_bytes) {
  job_ = &job;
  plan_ = &job.plan;
  has_begun_ = false;
  // A load waits for an earlier store that is a multiple of 4 KiB away (4K aliasing), so blocks are
  // staggered.
  pitch_ = detail::round_up(job.block_size * plan_->widest, line_bytes) + 5 * line_bytes;
  const Index buffer_bytes = (job.operands + plan_->slots - value_slots) * pitch_;
  const Index state_bytes = Index{states} * fields() * 2 * pitch_;
  states_ = memory_.reserve(buffer_bytes + state_bytes + spare_bytes) + buffer_bytes;
  spare_ = states_ + state_bytes;
  if (std::ssize(slots_) < plan_->slots) slots_.resize(plan_->slots);
}

void Evaluator::begin() {
  if (has_begun_) return;
  has_begun_ = true;
  for (int k = 0; k < job_->inputs; ++k) held_[k].count = 0;
  for (int k = value_slots; k < plan_->slots; ++k) {
    slots_[k] = buffer(job_->operands + k - value_slots);
  }
  for (const Uniform& uniform : plan_->uniforms) find(uniform);
}

void Evaluator::find(const Uniform& uniform) {
  const auto& [op, type, inputs, value] = uniform.instruction;
  std::byte* const block = slots_[uniform.step.result];
  const void* source = &value;
  Index index = 0;
  if (uniform.step.loop) {
    run(uniform.step, 1);
    source = block;
  } else if (op == ir::Op::scalar) {
    source = &job_->bound.scalars[value];
  } else if (op == ir::Op::operand) {
    source = job_->accesses[value].first;
    const auto [handle, offset] = job_->bound.starts[value];
    index = std::bit_cast<Index>(handle) + offset;  // a plain index has no handle
    if (job_->bound.program->operands[value].is_index) source = &index;
  }
  alignas(16) std::array<std::byte, 16> element;
  std::memcpy(element.data(), source, static_cast<std::size_t>(uniform.elements.size));
  const Index start = 0;
  uniform.elements.moves->gather(block, element.data(), {job_->block_size, 0, &start},
                                 job_->block_size);
}

inline void Evaluator::point(int first_slot, const States& states) {
  for (int k = 0; k < fields(); ++k) slots_[first_slot + k] = field(states, k);
}

inline void Evaluator::load(OperandSet operands, const Offsets& offsets, Index count) {
  for (; operands != 0; operands &= operands - 1) {
    const int k = std::countr_zero(operands);
    const Access& access = job_->accesses[k];
    const auto [size, moves] = plan_->operands[k];
    if (access.way == Way::in_place) {
      slots_[k] = access.first + offsets[k] * size;
      if (access.ahead == 0) continue;
      const std::byte* const later = slots_[k] + access.ahead;
      if (access.prefetch == CachePolicy::standard) {
        wanted_[wanted_count_++] = {later, size};
      } else if (access.prefetch == CachePolicy::streaming) {
        prefetch_once(later, count * size);
      } else {
        prefetch_far(later, count * size);
      }
      continue;
    }
    if (access.way == Way::transposed) continue;
    if (held_[k].offset == offsets[k] && held_[k].count >= count) continue;
    held_[k] = {offsets[k], count};
    slots_[k] = buffer(k);
    if (access.way == Way::enumerated) {
      moves->enumerate(slots_[k], job_->bound.starts[k].offset + offsets[k], access.runs, count);
    } else {
      moves->gather(slots_[k], access.first + offsets[k] * size, access.runs, count);
    }
  }
}

inline void Evaluator::run(const Step& step, Index count) const {
  const auto [a, b, c] = step.inputs;
  step.loop(slots_[step.result], slots_[a], slots_[b], slots_[c], count);
}

inline void Evaluator::run(const Code& code, Index count, bool streams) {
  const std::span<const Wanted> wanted{wanted_.data(), wanted_count_};
  // One plain loop is quicker than a chain, unless there is memory to wait for.
  if (runs_chain(code, count) && (code.steps.size() > 1 || wanted_count_ > 0 || streams)) {
    code.chain.run(code.chain, slots_.data(), count, wanted, streams);
  } else if (code.chain.run && !streams && code.steps.size() > 3 && count > 2 * code.chain.lanes) {
    const Index done = count & -code.chain.lanes;
    code.chain.run(code.chain, slots_.data(), done, wanted, false);
    prefetch_elements(wanted, done, count);
    for (const auto& [loop, result, inputs, operation, sizes] : code.steps) {
      loop(slots_[result] + done * sizes[3], slots_[inputs[0]] + done * sizes[0],
           slots_[inputs[1]] + done * sizes[1], slots_[inputs[2]] + done * sizes[2], count - done);
    }
  } else if (streams) {
    for (const Step& step : std::span{code.steps}.first(code.steps.size() - 1)) run(step, count);
    const auto& inputs = code.steps.back().inputs;
    code.streaming_loop(slots_[result_slots], slots_[inputs[0]], slots_[inputs[1]], count, wanted);
  } else {
    // The prefetches are spread over the steps, so that memory stays busy through all of them.
    const Index share =
        wanted_count_ == 0 ? 0
                           : detail::round_up(detail::divide_up(count, std::ssize(code.steps)), 16);
    Index asked = 0;
    // Unrolling gives each step its own indirect call, which is easier to predict.
#pragma GCC unroll 8
    for (const Step& step : code.steps) {
      prefetch_elements(wanted, asked, std::min(count, asked + share));
      asked += share;
      run(step, count);
    }
  }
  wanted_count_ = 0;
}

inline std::byte* Evaluator::address(int operand, const Offsets& offsets) const {
  return job_->accesses[operand].first + offsets[operand] * plan_->operands[operand].size;
}

inline void Evaluator::run_to(const Code& code, int first_result, OperandSet outputs,
                              const Offsets& offsets, Index count) {
  for (OperandSet rest = outputs; rest != 0; rest &= rest - 1) {
    const int k = std::countr_zero(rest);
    const bool is_in_place = job_->accesses[k].way == Way::in_place;
    slots_[result_slots + first_result++] = is_in_place ? address(k, offsets) : buffer(k);
  }
  run(code, count);
  for (; outputs != 0; outputs &= outputs - 1) {
    const int k = std::countr_zero(outputs);
    const Access& access = job_->accesses[k];
    if (access.way == Way::in_place) continue;
    const Moves& moves = *plan_->operands[k].moves;
    const auto store = access.way == Way::streamed ? moves.stream : moves.scatter;
    store(address(k, offsets), buffer(k), access.runs, count);
  }
}

inline void Evaluator::run_terms(const Code& code, States result, const Offsets& offsets,
                                 Index count) {
  point(result_slots, result);
  run_to(code, fields(), job_->bound.program->term_outputs, offsets, count);
}

inline States Evaluator::read(const Code& code, States room, const Offsets& offsets, Index count) {
  load(code.reads, offsets, count);
  if (code.echo >= 0) {
    wanted_count_ = 0;  // The shortcuts prefetch for themselves.
    return {slots_[code.echo], 0};
  }
  run_terms(code, room, offsets, count);
  return room;
}

States Evaluator::read_terms(States room, const Offsets& offsets, Index count) {
  return read(plan_->term, room, offsets, count);
}

void Evaluator::term(States result, const Offsets& offsets, Index count) {
  load(plan_->term.reads, offsets, count);
  run_terms(plan_->term, result, offsets, count);
}

void Evaluator::accumulate(States running, const Offsets& offsets, Index count) {
  load(plan_->accumulate.reads, offsets, count);
  point(field_slots, running);
  run_terms(plan_->accumulate, running, offsets, count);
}

void Evaluator::identity(States result, Index count) {
  point(result_slots, result);
  run(plan_->identity, count);
}

void Evaluator::combine(States result, States earlier, States later, Index count) {
  point(field_slots, earlier);
  point(field_slots + fields(), later);
  point(result_slots, result);
  run(plan_->combine, count);
}

void Evaluator::combine_pairs(States running, States spare, Index count) {
  for (int k = 0; k < fields(); ++k) {
    plan_->fields[k].moves->unzip(field(spare, k), field(spare + count, k), field(running, k),
                                  count);
  }
  combine(running, spare, spare + count, count);
}

void Evaluator::add_rows(States sums, States terms, Index rows, Index length) const {
  for (int k = 0; k < fields(); ++k) {
    plan_->sums[k]->add_rows(field(sums, k), field(terms, k), rows, length);
  }
}

void Evaluator::add_running(States sums, States carry, States terms, Index count) const {
  for (int k = 0; k < fields(); ++k) {
    plan_->sums[k]->add_running(field(sums, k), field(carry, k), field(terms, k), count);
  }
}

bool Evaluator::update_extreme(States record, States spare, const Offsets& offsets, Index count) {
  const States keys = read(plan_->key, spare, offsets, count);
  return plan_->extremes->update(field(record, 0), field(keys, 0), count);
}

void Evaluator::find_extreme(States result, States spare, const Offsets& offsets, const Axis& axis,
                             Index count) {
  const States keys = read(plan_->key, spare, offsets, count);
  const Index found = plan_->extremes->find(field(result, 0), field(keys, 0), count);
  const int k = plan_->place;
  const Index place = job_->bound.starts[k].offset + offsets[k] + found * axis.strides[k];
  std::memcpy(field(result, 1), &place, sizeof place);
}

void Evaluator::overwrite(States result, const Runs& runs, States source, Index count) const {
  for (int k = 0; k < fields(); ++k)
    plan_->fields[k].moves->scatter(field(result, k), field(source, k), runs, count);
}

void Evaluator::copy(States result, States source, Index count) const {
  for (int k = 0; k < fields(); ++k) {
    const auto bytes = static_cast<std::size_t>(count * plan_->fields[k].size);
    std::memmove(field(result, k), field(source, k), bytes);
  }
}

void Evaluator::finish(const States& folded, const Offsets& offsets, Index count) {
  const int inputs = job_->inputs;
  load(plan_->finish.reads, offsets, count);
  point(field_slots, folded);
  if (job_->operands == inputs + 1 &&
      can_stream(plan_->finish, job_->accesses[inputs], address(inputs, offsets), count,
                 plan_->operands[inputs].size)) {
    slots_[result_slots] = address(inputs, offsets);
    return run(plan_->finish, count, true);
  }
  run_to(plan_->finish, 0, (1U << job_->operands) - (1U << inputs), offsets, count);
}

}  // namespace headrace::cpu::fused
