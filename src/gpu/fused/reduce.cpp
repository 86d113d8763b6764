#include "gpu/fused/reduce.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/fused/printer.hpp"
#include "gpu/fused/tiles.hpp"
#include "ir/folds.hpp"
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
  Head head = {};               // of 0 or less: a line's first chunk starts that far after the line
  bool wide = false;            // a group has twice the columns, and a step twice the loads
  int resident_threads = 1024;  // on one compute unit, where the compiler takes that hint

  /// The terms of a line that are in whole chunks, wherever it starts.
  Index in_chunks(Index length) const {
    return across ? length
                  : (length - (head.leader ? vector - 1 : -head.elements)) / vector * vector;
  }
};

/// Whether memory runs along the kept axes and not the folded ones, for the first term input that
/// moves along both.
bool runs_across(const Reduction& reduction) {
  const Axis& kept = reduction.kept.axes[0];
  const Axis& folded = reduction.folded.axes[0];
  const ir::Program& program = *reduction.bound.program;
  if (kept.extent == 1 || folded.extent <= 1) return kept.extent > 1;
  for (int k = 0; k < program.term_inputs; ++k) {
    if (program.operands[k].is_index || kept.strides[k] == 0 || folded.strides[k] == 0) continue;
    return std::abs(kept.strides[k]) < std::abs(folded.strides[k]);
  }
  return false;
}

bool has_variance(const ir::Program& program) {
  for (std::size_t field = 0; field < program.fields.size(); ++field) {
    if (ir::variance_at(program, field) > 0) return true;
  }
  return false;
}

/// The first term input that is dense along the lines.
std::optional<int> leader_of(const Reduction& reduction) {
  const ir::Program& program = *reduction.bound.program;
  for (int k = 0; k < program.term_inputs; ++k) {
    if (!program.operands[k].is_index && reduction.folded.axes[0].strides[k] == 1) return k;
  }
  return {};
}

/// The alignment at which chunks must start for some term input to use vector loads, if any can.
std::optional<Head> head_for(const Walk& walk, const Reduction& reduction, bool across,
                             int vector) {
  const int along = across ? 0 : reduction.kept.rank;
  const Index extent = walk.axis(along).extent;
  const auto helps = [&](Head head) {
    bool any = false;
    for (int k = 0; k < reduction.bound.program->term_inputs; ++k)
      any = any || walk.has_vectors(k, along, vector, head);
    return any;
  };
  const std::optional<int> leader = across ? std::nullopt : leader_of(reduction);
  const auto aligned_to = [&](int boundary) {
    return -(-walk.head_of(*leader, boundary) & (boundary - 1));
  };
  const bool has_one_line = reduction.folded.rank == 1;
  // In shorter lines, the unaligned ends would cost more than the vector loads gain.
  const bool may_have_ends =
      leader && extent > Index{16} * vector && (has_one_line || extent > 128);
  if (may_have_ends && has_one_line) {
    const Head head{aligned_to(extent > Index{256} * vector ? walk.line_of(*leader) : vector)};
    if (helps(head)) return head;
  }
  if (extent % vector == 0 && helps({})) return Head{};
  if (!may_have_ends || vector < 4) return {};
  // Loads of 8 bytes that need no shift are faster than wider ones that do.
  const auto narrower =
      static_cast<int>(8 / size_of(reduction.bound.program->operands[*leader].type));
  if (narrower < vector && extent % narrower == 0 && walk.has_vectors(*leader, along, narrower))
    return {};
  const Head shifted{aligned_to(vector), leader};
  return helps(shifted) ? std::optional{shifted} : std::nullopt;
}

ReduceShare choose_share(const Walk& walk, const Reduction& reduction, const ReducePolicy& policy) {
  const ir::Program& program = *reduction.bound.program;
  ReduceShare share{.across = runs_across(reduction)};
  const int widest = walk.widest_vector(0, program.term_inputs);
  const int cost = cost_of_term(program, folds_in_runs(reduction));
  const auto most_terms = static_cast<int>(power_of_two_below(std::clamp(512 / cost, 1, 32)));
  const auto most_states =
      static_cast<int>(power_of_two_below(std::clamp(20 / state_words(program), 1, 4)));

  share.vector = std::min(widest, most_terms);
  if (share.across)
    share.vector = std::min({share.vector, most_states,
                             walk.widest_vector(0, static_cast<int>(program.operands.size()))});
  for (; share.vector > 1; share.vector /= 2) {
    if (const auto head = head_for(walk, reduction, share.across, share.vector)) {
      share.head = *head;
      break;
    }
  }

  // Unaligned rows are read by elements. Wide groups share fewer sectors with their neighbours.
  share.wide = policy.widens_groups && share.across && share.vector == 1 && widest >= 4;
  // A step's loads must fit the registers.
  const int most_loaded =
      std::max(32 / words_read(program, walk.axis(share.across ? 0 : reduction.kept.rank)), 1);
  const int chunks = std::clamp(
      std::min({policy.bytes_per_step * widest / 16, most_terms, most_loaded}) / share.vector, 1,
      share.wide ? 16 : 8);
  // Where a warp covers a fold in one load, a thread has several folds.
  const bool is_short = !share.across && reduction.folded.size() <= Index{32} * share.vector;
  (is_short ? share.output_chunks : share.term_chunks) =
      is_short ? std::min(chunks, most_states) : chunks;
  const int words = share.output_chunks * (share.across ? share.vector : 1) * state_words(program);
  if (words > 8) share.resident_threads = std::max(768, policy.group_size);
  return share;
}

/// Whether reduce.cl would load too few bytes at a time, or spend its time between short lines.
bool suits_tiles(const Walk& walk, const Reduction& reduction, const ReduceShare& share) {
  const ir::Program& program = *reduction.bound.program;
  const Index points = reduction.kept.size() * reduction.folded.size();
  if (points < least_tiled_points) return false;
  int largest = 0;
  for (int k = 1; k < program.term_inputs; ++k) {
    if (walk.bytes_of(k) > walk.bytes_of(largest)) largest = k;
  }
  // A fold of small arrays is bound by its arithmetic.
  if (program.term_inputs == 0 || walk.bytes_of(largest) < static_cast<double>(points))
    return false;
  const Index size = size_of(program.operands[largest].type);
  const Index length = walk.axis(share.across ? 0 : reduction.kept.rank).extent;
  const Index loaded = share.vector * size;
  const bool is_plain = !has_variance(program) && !program.sought_extreme;
  if (share.across) {
    // Rows of a power of two are read as one, by whole vectors.
    const bool is_one_run = walk.rank() == 2 && length == power_of_two_above(length);
    // Vectors of bytes are short, which matters unless arithmetic is the bound.
    const bool is_narrow = loaded < 4 || (size == 1 && cost_of(program.term) <= 4);
    return is_narrow || (length * size < 160 && !is_one_run) ||
           (!is_plain && reduction.folded.size() <= 40);
  }
  const bool is_aligned = loaded == 16 && share.in_chunks(length) == length;
  if (reduction.folded.rank > 1) {
    const Index most_unaligned = points < least_points_for_small_gain ? 128
                                 : share.head.leader                  ? 512
                                                                      : 256;
    return length * size < (is_aligned ? 64 : most_unaligned);
  }
  const Index chunks = length / share.vector;
  const bool fills_lanes =
      is_plain && is_aligned && chunks >= 8 && 4 * chunks >= 3 * power_of_two_above(chunks);
  return length * size <= 1024 && !fills_lanes;
}

ReduceSchedule plan(const GpuQueue& queue, const Reduction& reduction, const ReducePolicy& policy,
                    const ReduceShare& share) {
  ReduceSchedule schedule{};
  schedule.outputs = reduction.kept.size();
  schedule.output_chunks = schedule.outputs / (share.across ? share.vector : 1);
  const Index length = reduction.folded.axes[0].extent;
  const Index lines = reduction.folded.size() / std::max<Index>(length, 1);
  schedule.lead = -share.head.elements;
  schedule.ends = length - share.in_chunks(length);
  schedule.term_chunks = lines * share.in_chunks(length) / (share.across ? 1 : share.vector);
  const Index group_size = policy.group_size;
  const Index loads = divide_up(schedule.term_chunks, share.term_chunks);
  const Index for_outputs = std::min(
      power_of_two_above(divide_up(schedule.output_chunks, share.output_chunks)), group_size);
  const Index for_terms = std::min(power_of_two_above(loads), group_size);
  // Threads share a fold if memory runs along it, or if there are too few folds for them all.
  Index places =
      std::max(group_size / for_outputs,
               std::min<Index>(for_terms, std::max<Index>(32, power_of_two_above(loads / 4))));
  Index threads_across = policy.threads_across * (share.wide ? 2 : 1);
  // Narrower groups may cover a short row with fewer idle threads.
  const Index covered = round_up(schedule.output_chunks, threads_across);
  if (share.vector > 1 && 8 * round_up(schedule.output_chunks, threads_across / 2) < 7 * covered)
    threads_across /= 2;
  if (share.across)
    places = std::max(
        group_size / for_outputs,
        std::min(power_of_two_above(loads / 4), std::max<Index>(group_size / threads_across, 1)));
  const Index folds = group_size / places;
  const Index blocks = divide_up(schedule.output_chunks, folds * share.output_chunks);

  // Splitting a fold takes a second launch. It is done only to fill the device, or to keep each
  // thread's sum short and so accurate.
  const Index needed = divide_up(loads, places);
  const Index groups =
      (share.resident_threads < 1024 ? 3 : 4) * queue.device().info().compute_units;
  const Index filling = std::max<Index>(
      blocks > groups / 4 ? needed * blocks / groups : divide_up(needed, groups / blocks), 2);
  const Index steps = policy.steps / (share.wide ? 2 : 1);
  const Index most = std::max<Index>(std::min(steps, filling), needed >> 16);
  const Index splits = needed <= 2 * most ? 1 : divide_up(needed, most);
  schedule.split_length = divide_up(needed, splits) * places * share.term_chunks;
  queue.check({blocks * splits, policy.group_size});
  schedule.blocks = static_cast<unsigned>(blocks);
  schedule.splits = static_cast<unsigned>(splits);
  schedule.fast_shift = static_cast<int>(log2_floor(share.across ? folds : places));
  schedule.finish_shift = finish_shift_for(group_size, splits);
  return schedule;
}

}  // namespace

bool folds_in_runs(const Reduction& reduction) {
  const ir::Program& program = *reduction.bound.program;
  for (int k = 0; k < program.term_inputs && program.sought_extreme; ++k) {
    Index reach = 0;
    for (const Axis& axis : std::span{reduction.folded.axes}.first(reduction.folded.rank)) {
      if (program.operands[k].is_index && axis.strides[k] < reach) return false;
      reach += axis.strides[k] * (axis.extent - 1);
    }
  }
  return true;
}

int longest_run(const ir::Program& program) {
  return has_variance(program) ? ir::max_variance_run : 128;
}

int cost_of_term(const ir::Program& program, bool in_runs) {
  const bool is_cheap = has_variance(program) || program.sought_extreme;
  const int combining = cost_of(program.combine);
  return 1 + cost_of(program.term) + (in_runs && is_cheap ? combining / 4 : combining);
}

int finish_shift_for(Index group_size, Index splits) {
  return static_cast<int>(
      log2_floor(std::max<Index>(group_size / power_of_two_above(divide_up(splits, 4)), 1)));
}

ReducePolicy choose_reduce_policy(const GpuQueue& queue, const Reduction& reduction,
                                  const Settings& settings) {
  const bool is_large = tuning::cell_of(Family::reduce, reduction).size == tuning::Size::large;
  // Groups with few steps shorten the tail of the last wave. They leave more partial states, so
  // they pay only where a state is a few words.
  const bool is_brief = is_large && !runs_across(reduction) && suits_large_groups(queue) &&
                        state_words(*reduction.bound.program) <= 4;
  return {.group_size = group_size_on(queue, settings.get(Knob::group_size, is_brief ? 512 : 256)),
          .bytes_per_step = settings.get(Knob::bytes_per_thread, 64),
          .steps = settings.get(Knob::steps, is_brief ? 4 : 16),
          .threads_across = settings.get(Knob::threads_across, 32),
          // Wider groups take longer steps. Short folds would waste their loads, and large states
          // would need too many registers.
          .widens_groups = is_large && reduction.folded.size() >= 64 &&
                           state_words(*reduction.bound.program) <= 2,
          .cache = settings.cache};
}

void run_reduce(GpuQueue& queue, const Reduction& reduction, const ReducePolicy& policy) {
  static const FusedRecipe& recipe = fused_recipe(
      {"fused/exchange.h", "fused/fold.h", "fused/reduce.cl"}, {"fold_terms", "fold_splits"},
      {"GROUP_SIZE", "ACROSS", "KEPT_RANK", "OUTPUT_CHUNKS", "TERM_CHUNKS", "SHIFTED", "LEADER",
       "IN_RUNS", "RESIDENT_THREADS"});
  Walk walk{queue, reduction.bound, policy.cache};
  walk.add(reduction.kept);
  walk.add(reduction.folded);
  const ReduceShare share = choose_share(walk, reduction, policy);
  if (suits_tiles(walk, reduction, share) && reduce_in_tiles(queue, reduction, share.across))
    return;
  const ReduceSchedule schedule = plan(queue, reduction, policy, share);
  walk.set_extent(reduction.kept.rank, share.in_chunks(reduction.folded.axes[0].extent));
  const Kernels& kernels =
      walk.kernels(recipe, share.across ? 0 : reduction.kept.rank, share.vector, share.head,
                   {policy.group_size, share.across, reduction.kept.rank, share.output_chunks,
                    share.term_chunks, share.head.leader.has_value(), share.head.leader.value_or(0),
                    folds_in_runs(reduction), share.resident_threads});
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
