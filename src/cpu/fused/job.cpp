#include "cpu/fused/job.hpp"

#include <cstdlib>

#include "cpu/parallel.hpp"

namespace headrace::cpu::fused {
namespace {

void list_runs(Access& access, const Dims& dims, Index size) {
  Dims sorted;
  Index lowest = 0;
  for (const Dim& dim : dims) {
    lowest += std::min<Index>(dim.from, 0) * (dim.extent - 1);
    sorted.insert({dim.extent, std::abs(dim.from), 0}, [](const Dim& own) { return own.from; });
  }
  // A run has no gap of a line.
  Index run = size;
  const Dim* dim = sorted.begin();
  for (; dim != sorted.end() && dim->from < run + line_bytes; ++dim)
    run += dim->from * (dim->extent - 1);
  std::vector<Index>& offsets = access.runs;
  offsets.assign(1, lowest);
  for (; dim != sorted.end(); ++dim) repeat_along(offsets, dim->extent, dim->from);
  access.run_bytes = run;
}

}  // namespace

Job::Job(const detail::Bound& arguments, const Plan& steps, std::vector<Access>& memory,
         CachePolicy usual_policy, bool is_part)
    : bound{arguments},
      plan{steps},
      accesses{memory},
      term_inputs{bound.program->term_inputs},
      inputs{bound.program->inputs},
      operands{static_cast<int>(plan.sizes.size())},
      is_part_{is_part} {
  for (int k = 0; k < operands; ++k) {
    const auto [handle, offset] = bound.starts[k];
    const bool has_memory = !bound.program->operands[k].is_index;
    memories[k] = {has_memory ? static_cast<std::byte*>(handle) + offset : nullptr, nullptr, 0,
                   bound.policies[k] != CachePolicy::standard ? bound.policies[k] : usual_policy};
  }
}

double Job::bytes_of(int first, int end) const {
  Index bytes = 0;
  for (int k = first; k < end; ++k) {
    if ((plan.uniform_operands >> k & 1) == 0 && memories[k].first) bytes += plan.sizes[k];
  }
  return static_cast<double>(std::max<Index>(bytes, 1));
}

Index Job::size_of_operand(int operand) const {
  Index bytes = memories[operand].first ? plan.sizes[operand] : 0;
  for (int k = 0; k < tiling.rank(); ++k)
    bytes *= tiling.axis(k).strides[operand] != 0 ? tiling.axis(k).extent : 1;
  return bytes;
}

bool Job::reaches_far() const { return is_part_ || traffic > 8 * own_cache_bytes; }

void Job::lay_out(int first, int end, AxisSet axes) {
  if (std::ssize(accesses) < Index{tiling.shapes()} * operands)
    accesses.resize(Index{tiling.shapes()} * operands);
  for (int k = first; k < end; ++k) {
    if ((plan.uniform_operands >> k & 1) != 0) continue;
    Operand& own = memories[k];
    const Index size = plan.sizes[k];
    const bool is_written = bound.program->is_written(k);
    const bool may_stream = is_written && !is_also_input(k) && streams_stores(own.policy, traffic);
    own.buffer_bytes = tiling.elements(0, axes) * size;
    for (int shape = 0; shape < tiling.shapes(); ++shape) {
      Access& access = accesses[shape * operands + k];
      Dims dims = tiling.dims(shape, k, own.first ? size : 1, axes);
      if (!own.first) {
        list_offsets(access.offsets, dims, &Dim::from);
        continue;
      }
      access.is_dense =
          std::ranges::all_of(dims, [](const Dim& dim) { return dim.from == dim.to; });
      access.streams = false;
      if (access.is_dense && !may_stream) continue;
      for (Dim& dim : dims) {
        if (is_written) std::swap(dim.from, dim.to);
      }
      access.transfer.plan(dims, size, may_stream);
      access.streams = access.transfer.streams();
      streams = streams || access.streams;
    }
    if (!own.first) continue;
    own.limit = own.first + size;
    for (int j = 0; j < tiling.rank(); ++j)
      own.limit +=
          std::max<Index>(tiling.axis(j).strides[k], 0) * (tiling.axis(j).extent - 1) * size;
    const bool is_asked_for = !is_written && (own.policy == CachePolicy::streaming ||
                                              own.policy == CachePolicy::bypass_l1);
    const bool is_cached = is_part_ ? own.policy == CachePolicy::keep
                                    : static_cast<double>(size_of_operand(k)) <= own_cache_bytes;
    const bool is_far = reaches_far() && !is_cached && !access(k, 0).streams && !follows_another(k);
    if (!is_asked_for && !is_far) continue;
    Index most_runs = 0;
    for (int shape = 0; shape < tiling.shapes(); ++shape) {
      list_runs(accesses[shape * operands + k], tiling.dims(shape, k, size, axes), size);
      most_runs = std::max(most_runs, std::ssize(access(k, shape).runs));
    }
    const Access& whole = access(k, 0);
    prefetched |= 1U << k;
    prefetched_runs += most_runs;
    prefetched_bytes += std::ssize(whole.runs) * std::max(whole.run_bytes, line_bytes);
  }
}

bool Job::follows_another(int operand) const {
  for (int k = 0; k < inputs; ++k) {
    if (!memories[k].first || plan.sizes[k] != plan.sizes[operand]) continue;
    const Index lead =
        std::bit_cast<Index>(memories[k].first) - std::bit_cast<Index>(memories[operand].first);
    bool follows = (lead > 0 || (lead == 0 && k < operand)) && lead < 64 << 10 &&
                   lead < size_of_operand(operand) / 2;
    for (int j = 0; follows && j < tiling.rank(); ++j)
      follows = tiling.axis(j).strides[k] == tiling.axis(j).strides[operand];
    if (follows) return true;
  }
  return false;
}

bool Job::is_also_input(int output) const {
  for (int k = 0; k < inputs; ++k) {
    if (k != output && memories[k].first == memories[output].first) return true;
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
