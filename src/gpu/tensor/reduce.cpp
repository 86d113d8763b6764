#include "gpu/tensor/reduce.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/tensor/printer.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// What one thread holds in one step.
struct ReduceShare {
  bool across = false;
  int vector = 1;
  int output_chunks = 1;
  int term_chunks = 1;
  Index lead = 0;  // terms before the first chunk
};

/// Whether memory runs along the kept axes, for the term input that moves furthest.
bool runs_across(const Reduction& reduction) {
  const Axis& kept = reduction.kept.axes[0];
  const Axis& folded = reduction.folded.axes[0];
  const expr::Program& program = *reduction.bound.program;
  if (kept.extent == 1 || folded.extent <= 1) return kept.extent > 1;
  for (int k = 0; k < program.term_inputs; ++k) {
    if (program.operands[k].is_index || kept.strides[k] == 0 || folded.strides[k] == 0) continue;
    return std::abs(kept.strides[k]) < std::abs(folded.strides[k]);
  }
  return false;
}

/// How many terms of a long fold along one axis come before its first input is aligned.
Index lead_of(const Walk& walk, const Reduction& reduction, int vector) {
  const Axis& folded = reduction.folded.axes[0];
  const expr::Program& program = *reduction.bound.program;
  for (int k = 0; k < program.term_inputs; ++k) {
    if (program.operands[k].is_index || folded.strides[k] != 1) continue;
    const int boundary = folded.extent > Index{256} * vector ? walk.line_of(k) : vector;
    return -walk.head_of(k, boundary) & (boundary - 1);
  }
  return 0;
}

ReduceShare choose_share(const Walk& walk, const Reduction& reduction, const ReducePolicy& policy) {
  const expr::Program& program = *reduction.bound.program;
  ReduceShare share{.across = runs_across(reduction)};
  const int along = share.across ? 0 : reduction.kept.rank;
  const int widest = walk.widest_vector(0, program.term_inputs);
  const int cost = 1 + cost_of(program.term) + cost_of(program.combine);
  const auto most_terms = static_cast<int>(power_of_two_below(std::clamp(512 / cost, 1, 32)));
  const auto most_states =
      static_cast<int>(power_of_two_below(std::clamp(16 / state_words(program), 1, 4)));

  const Index extent = walk.axis(along).extent;
  const auto has_loose_ends = [&](int vector) {
    return vector > 1 && !share.across && reduction.folded.rank == 1 && extent > Index{16} * vector;
  };
  const auto lead_for = [&](int vector) {
    return has_loose_ends(vector) ? lead_of(walk, reduction, vector) : 0;
  };
  const auto suits = [&](int vector) {
    const Head head{-lead_for(vector)};
    bool helps = false;
    for (int k = 0; k < program.term_inputs; ++k)
      helps = helps || walk.has_vectors(k, along, vector, head);
    return helps && (extent % vector == 0 || has_loose_ends(vector));
  };
  share.vector = std::min(widest, most_terms);
  if (share.across)
    share.vector = std::min({share.vector, most_states,
                             walk.widest_vector(0, static_cast<int>(program.operands.size()))});
  while (share.vector > 1 && !suits(share.vector)) share.vector /= 2;
  share.lead = lead_for(share.vector);

  const int chunks =
      std::clamp(std::min(policy.bytes_per_step * widest / 16, most_terms) / share.vector, 1, 8);
  // Where a team covers a fold in one load, a thread has several folds.
  const bool is_short = !share.across && reduction.folded.size() <= Index{32} * share.vector;
  (is_short ? share.output_chunks : share.term_chunks) =
      is_short ? std::min(chunks, most_states) : chunks;
  return share;
}

ReduceSchedule plan(const GpuQueue& queue, const Reduction& reduction, const ReducePolicy& policy,
                    const ReduceShare& share) {
  ReduceSchedule schedule{};
  schedule.outputs = reduction.kept.size();
  schedule.output_chunks = schedule.outputs / (share.across ? share.vector : 1);
  schedule.lead = share.lead;
  schedule.term_chunks = (reduction.folded.size() - share.lead) / (share.across ? 1 : share.vector);
  const Index group_size = policy.group_size;
  const Index loads = divide_up(schedule.term_chunks, share.term_chunks);
  const Index for_outputs = std::min(
      power_of_two_above(divide_up(schedule.output_chunks, share.output_chunks)), group_size);
  const Index for_terms = std::min(power_of_two_above(loads), group_size);
  // Threads share a fold if memory runs along it, or if there are too few folds for them all.
  Index places =
      std::max(group_size / for_outputs,
               std::min<Index>(for_terms, std::max<Index>(32, power_of_two_above(loads / 4))));
  if (share.across)
    places = std::max(group_size / for_outputs,
                      std::min(power_of_two_above(loads / 4),
                               std::max<Index>(group_size / policy.threads_across, 1)));
  const Index folds = group_size / places;
  const Index blocks = divide_up(schedule.output_chunks, folds * share.output_chunks);

  // A second launch must repay itself, by filling the device or by keeping sums short.
  const Index needed = divide_up(loads, places);
  const Index filling =
      std::max<Index>(needed * blocks / (4 * queue.device().info().compute_units), 2);
  const Index most = std::max<Index>(std::min<Index>(policy.steps, filling), needed >> 16);
  const Index splits = needed <= 2 * most ? 1 : divide_up(needed, most);
  schedule.split_length = divide_up(needed, splits) * places * share.term_chunks;
  queue.check({blocks * splits, policy.group_size});
  schedule.blocks = static_cast<unsigned>(blocks);
  schedule.splits = static_cast<unsigned>(splits);
  schedule.fast_shift = static_cast<int>(log2_floor(share.across ? folds : places));
  schedule.finish_shift = static_cast<int>(
      log2_floor(std::max<Index>(group_size / power_of_two_above(divide_up(splits, 4)), 1)));
  return schedule;
}

}  // namespace

ReducePolicy choose_reduce_policy(const GpuQueue& queue, const Reduction& reduction,
                                  const Settings& settings) {
  // Groups that live briefly end together. They pay where a split leaves only a few words to fold.
  const bool is_brief = tuning::cell_of(Family::reduce, reduction).size == tuning::Size::large &&
                        !runs_across(reduction) && suits_large_groups(queue) &&
                        state_words(*reduction.bound.program) <= 4;
  return {.group_size = group_size_on(queue, settings.get(Knob::group_size, is_brief ? 512 : 256)),
          .bytes_per_step = settings.get(Knob::bytes_per_thread, 64),
          .steps = settings.get(Knob::steps, is_brief ? 4 : 16),
          .threads_across = settings.get(Knob::threads_across, 32),
          .cache = settings.cache};
}

void run_reduce(GpuQueue& queue, const Reduction& reduction, const ReducePolicy& policy) {
  static const Recipe& recipe =
      tensor_recipe({"tensor/exchange.h", "tensor/reduce.cl"}, {"fold_terms", "fold_splits"},
                    {"GROUP_SIZE", "ACROSS", "KEPT_RANK", "OUTPUT_CHUNKS", "TERM_CHUNKS"});
  Walk walk{queue, reduction.bound, policy.cache};
  walk.add(reduction.kept);
  walk.add(reduction.folded);
  const ReduceShare share = choose_share(walk, reduction, policy);
  const ReduceSchedule schedule = plan(queue, reduction, policy, share);
  const Kernels& kernels =
      walk.kernels(recipe, share.across ? 0 : reduction.kept.rank, share.vector, {-share.lead},
                   {policy.group_size, share.across, reduction.kept.rank, share.output_chunks,
                    share.term_chunks});
  const Index states = schedule.splits > 1 ? schedule.splits * schedule.outputs : 0;
  void* const scratch =
      states > 0 ? queue.scratch(states * state_words(*reduction.bound.program) * 4) : nullptr;
  walk.launch(kernels[0], {Index{schedule.blocks} * schedule.splits, policy.group_size, true},
              schedule, scratch);
  if (states == 0) return;
  walk.launch(
      kernels[1],
      {divide_up(schedule.outputs, Index{1} << schedule.finish_shift), policy.group_size, true},
      schedule, scratch);
}

}  // namespace headrace::gpu
