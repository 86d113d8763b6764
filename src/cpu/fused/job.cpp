#include "cpu/fused/job.hpp"

#include <utility>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"

namespace headrace::cpu::fused {
namespace {

/// Runs shorter than this are gathered faster element by element.
Index shortest_run(Index stride) { return stride == 0 || stride == 1 ? 3 : 8; }

Runs find_runs(int operand, std::initializer_list<const Blocks*> factors, Index* starts) {
  // The usual lone run leaves the table out of the cache.
  static constexpr Index origin = 0;
  Runs runs{1, 1, &origin};
  Index count = 1;
  const auto repeat = [&](Index extent, Index stride) {
    runs.starts = starts;
    starts[0] = 0;
    for (Index k = count; k < count * extent; ++k) starts[k] = starts[k - count] + stride;
    count *= extent;
  };
  for (const Blocks* blocks : factors) {
    for (int k = 0; k <= blocks->cut; ++k) {
      const Index extent = k == blocks->cut ? blocks->chunk : blocks->axes[k].extent;
      const Index stride = blocks->axes[k].strides[operand];
      if (extent == 1) continue;
      if (count == 1 && runs.length == 1) runs.stride = stride;
      if (count == 1 && stride == runs.length * runs.stride) {
        runs.length *= extent;
        continue;
      }
      if (runs.length < shortest_run(runs.stride))
        repeat(std::exchange(runs.length, 1), runs.stride);
      repeat(extent, stride);
    }
  }
  return runs;
}

}  // namespace

Job::Job(const detail::Bound& arguments, const Plan& steps, Index* tables)
    : bound{arguments},
      plan{steps},
      term_inputs{bound.program->term_inputs},
      inputs{bound.program->inputs},
      operands{static_cast<int>(plan.operands.size())},
      tables_{tables} {
  for (int k = 0; k < operands; ++k) {
    const auto [handle, offset] = bound.starts[k];
    const bool has_memory = !bound.program->operands[k].is_index;
    accesses[k] = {Access::Way::none,
                   has_memory ? static_cast<std::byte*>(handle) + offset : nullptr, Runs{}, 0,
                   CachePolicy::standard};
  }
}

void Job::lay_out(int first, int end, std::initializer_list<const Blocks*> factors,
                  const Blocks& walk) {
  Index count = 1;
  for (const Blocks* blocks : factors) count *= blocks->elements();
  block_size = std::max(block_size, count);
  for (int k = first; k < end; ++k) {
    if ((plan.uniform_operands >> k & 1) != 0) continue;
    Access& access = accesses[k];
    access.runs = find_runs(k, factors, tables_ + k * max_block_size);
    const bool is_dense = access.runs.length == count && access.runs.stride == 1;
    access.way = is_dense ? Access::Way::in_place : Access::Way::copied;
    if (bound.program->operands[k].is_index) access.way = Access::Way::enumerated;
    if (access.way == Access::Way::in_place)
      access.ahead = 2 * walk.step(k) * plan.operands[k].size;
  }
}

void Job::expect_traffic(double bytes, CachePolicy usual_policy) {
  using enum CachePolicy;
  for (int k = 0; k < operands; ++k) {
    Access& access = accesses[k];
    const CachePolicy policy = bound.policies[k] != standard ? bound.policies[k] : usual_policy;
    if (policy == streaming || policy == bypass_l1) {
      access.prefetch = policy;
    } else if (!outgrows_cache(bytes)) {
      access.ahead = 0;
    }
    if (!bound.program->is_written(k) || !streams_stores(policy, bytes) || is_also_input(k))
      continue;
    if (access.runs.stride == 1 && access.runs.length * plan.operands[k].size >= 4 * line_bytes) {
      access.way = Access::Way::streamed;
      streams = true;
    }
  }
}

double Job::bytes_of(int first, int end) const {
  Index bytes = 0;
  for (int k = first; k < end; ++k) {
    if ((plan.uniform_operands >> k & 1) == 0 && accesses[k].first) bytes += plan.operands[k].size;
  }
  return static_cast<double>(std::max<Index>(bytes, 1));
}

bool Job::is_also_input(int output) const {
  for (int k = 0; k < inputs; ++k) {
    if (k != output && accesses[k].first == accesses[output].first) return true;
  }
  return false;
}

OperandSet moving_operands(std::span<const Axis> axes, int first, int end) {
  OperandSet moving = 0;
  for (const Axis& axis : axes) {
    for (int k = first; k < end; ++k) moving |= OperandSet{axis.strides[k] != 0} << k;
  }
  return moving;
}

}  // namespace headrace::cpu::fused
