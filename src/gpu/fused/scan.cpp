#include "gpu/fused/scan.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/index_math.hpp"
#include "core/position.hpp"
#include "gpu/fused/printer.hpp"
#include "gpu/fused/tiles.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

constexpr Index status_start = 16;
/// In a shorter line, too many chunks would be ends, which move element by element.
constexpr Index shortest_shifted_line = 256;

/// What one thread holds in one step.
struct ScanShare {
  bool across = false;
  int vector = 1;
  int items = 1;
  Head head = {};  // has a leader if lines start between aligned chunks
  bool whole_chunks = false;

  bool shifted() const { return head.leader.has_value(); }
  int terms_of_a_line() const { return across ? items : items * vector; }
};

/// How groups share the lines.
struct Division {
  Index line_chunks;
  Index places;  // threads on each line
  Index blocks;  // of the lines that a group scans together
  Index steps;   // along a whole line
};

/// Whether memory runs across the lines, and not along them.
bool runs_across(const Scanning& scanning) {
  const int output = scanning.bound.program->inputs;
  const Axis& lines = scanning.lines.axes[0];
  return lines.extent > 1 && (scanning.along.extent == 1 ||
                              lines.strides[output] < std::abs(scanning.along.strides[output]));
}

/// Long lines that are too few to fill the device.
bool is_chained(const GpuQueue& queue, const Scanning& scanning) {
  return queue.device().dialect().groups_can_wait && !runs_across(scanning) &&
         scanning.along.extent > 16384 &&
         scanning.lines.size() < 16 * queue.device().info().compute_units;
}

/// Whether the output's rows are not aligned to sectors, so that neighbouring groups write the same
/// sector.
bool has_ragged_rows(const GpuQueue& queue, const Scanning& scanning) {
  const ir::Program& program = *scanning.bound.program;
  const int output = program.inputs;
  const Bound::Start start = scanning.bound.starts[output];
  const Index pitch = scanning.along.strides[output] * size_of(program.operands[output].type);
  return runs_across(scanning) &&
         (position_of(queue.device().info(), start.handle, start.offset) | pitch) % 32 != 0;
}

ScanShare choose_share(const Walk& walk, const Scanning& scanning, const ScanPolicy& policy) {
  const ir::Program& program = *scanning.bound.program;
  const int output = program.inputs;
  const Axis& lines = scanning.lines.axes[0];
  ScanShare share{.across = runs_across(scanning)};
  const int along = share.across ? 1 : 0;
  const int cost =
      1 + cost_of(program.term) + 2 * cost_of(program.combine) + cost_of(program.finish);
  const int words = state_words(program);
  const auto most_terms = static_cast<int>(
      power_of_two_below(std::max(std::min(512 / cost, policy.words_per_thread / words), 1)));
  const auto most_runs = static_cast<int>(power_of_two_below(std::clamp(16 / words, 1, 8)));

  share.vector = std::min({walk.widest_vector(0, static_cast<int>(program.operands.size())),
                           most_terms, share.across ? std::min(most_runs, 4) : 16});
  for (; share.vector > 1; share.vector /= 2) {
    if (walk.has_vectors(output, along, share.vector) &&
        (!share.across || lines.extent % share.vector == 0))
      break;
    const Head shifted{walk.head_of(output, share.vector), output};
    if (!share.across && scanning.along.extent >= shortest_shifted_line &&
        walk.has_vectors(output, along, share.vector, shifted)) {
      share.head = shifted;
      break;
    }
  }
  share.items = std::min(most_terms / share.vector, share.across ? 16 : most_runs);
  // In a short line, several chunks for each thread would leave the loads uncoalesced.
  if (!share.across && scanning.along.extent <= Index{8} * share.vector) share.items = 1;
  share.whole_chunks =
      share.across || (!share.shifted() && scanning.along.extent % share.vector == 0);
  return share;
}

/// Whether the other kernels would move too few bytes at a time, or spend their time between short
/// lines. `is_cut`: the lines are too few for scan.cl to take one pass.
bool suits_tiles(const GpuQueue& queue, const Scanning& scanning, const ScanShare& share,
                 bool is_cut) {
  const Index length = scanning.along.extent;
  const Index lines = scanning.lines.size();
  if (lines * length < least_tiled_points) return false;
  const ir::Program& program = *scanning.bound.program;
  const Index size = size_of(program.operands[program.inputs].type);
  if (share.across) {
    return length < 256 || is_cut || scanning.lines.axes[0].extent * size < 400 ||
           (size < 4 && has_ragged_rows(queue, scanning));
  }
  // A vector of wide results has few bytes of a narrow input.
  const bool widens = program.term_inputs > 0 && size > 4 * size_of(program.operands[0].type);
  return length < (share.whole_chunks && share.vector > 1 ? 1024 : 8192) ||
         (widens && lines >= 4 * queue.device().info().compute_units);
}

/// How many threads share each line.
Index choose_places(const GpuQueue& queue, const Scanning& scanning, const ScanPolicy& policy,
                    const ScanShare& share, Index line_chunks) {
  const Index group_size = policy.group_size;
  const Index useful = std::min(
      power_of_two_above(divide_up(scanning.along.extent, share.terms_of_a_line())), group_size);
  const Index for_few_lines = group_size / std::min(power_of_two_above(line_chunks), group_size);
  if (!share.across) return std::max(useful, for_few_lines);
  const ir::Program& program = *scanning.bound.program;
  const Index chunk_bytes = share.vector * size_of(program.operands[program.inputs].type);
  const Index narrowest = std::clamp<Index>(policy.bytes_across / chunk_bytes, 1, group_size);
  const Index filling = power_of_two_above(
      divide_up(3 * queue.device().info().compute_units * group_size, line_chunks));
  return std::max(for_few_lines, std::min({useful, filling, group_size / narrowest}));
}

Division divide(const GpuQueue& queue, const Scanning& scanning, const ScanPolicy& policy,
                const ScanShare& share) {
  const Index line_chunks = scanning.lines.size() / (share.across ? share.vector : 1);
  const Index places = choose_places(queue, scanning, policy, share, line_chunks);
  const Index length = scanning.along.extent + (share.shifted() ? share.vector - 1 : 0);
  return {.line_chunks = line_chunks,
          .places = places,
          .blocks = divide_up(line_chunks, policy.group_size / places),
          .steps = divide_up(length, places * share.terms_of_a_line())};
}

/// The fields that both kernels read.
ScanSchedule schedule_of(const Scanning& scanning, const ScanShare& share, const Division& division,
                         Index segment_steps) {
  ScanSchedule schedule{};
  schedule.line_chunks = division.line_chunks;
  schedule.head = share.head.elements;
  schedule.segment_length = segment_steps * division.places * share.terms_of_a_line();
  schedule.blocks = static_cast<unsigned>(division.blocks);
  schedule.segments = static_cast<unsigned>(divide_up(division.steps, segment_steps));
  schedule.exclusive = scanning.exclusive ? 1 : 0;
  return schedule;
}

Index status_entries(Index segments, Index group_size) {
  return segments > 1 ? segments + status_entries(divide_up(segments, group_size), group_size) : 0;
}

void run_chained(GpuQueue& queue, Walk& walk, const Scanning& scanning, const ScanPolicy& policy,
                 const ScanShare& share, const Division& division) {
  static const FusedRecipe& recipe = fused_recipe(
      {"fused/exchange.h", "fused/scan_step.h", "fused/group_scan.h", "fused/look_back.h",
       "fused/chained_scan.cl"},
      {"scan_chained", "clear_status"},
      {"GROUP_SIZE", "ACROSS", "ITEMS", "WHOLE_CHUNKS", "SHIFTED", "RESIDENT_THREADS", "ADDS"});
  const ir::Program& program = *scanning.bound.program;
  const Index segments = division.blocks * division.steps;
  const Index lag = std::min<Index>(policy.lag, segments);
  const driver::Grid grid{segments + lag, policy.group_size, true};
  queue.check(grid);
  ScanSchedule schedule = schedule_of(scanning, share, division, 1);
  schedule.entries_per_line = status_entries(division.steps, policy.group_size);
  schedule.lag = static_cast<unsigned>(lag);
  schedule.prefetches = policy.prefetches ? 1 : 0;
  const Kernels& kernels =
      walk.kernels(recipe, 0, share.vector, share.head,
                   {policy.group_size, false, share.items, share.whole_chunks, share.shifted(),
                    policy.resident_threads, program.only_adds()});
  const Index size =
      status_start + division.line_chunks * schedule.entries_per_line * state_words(program);
  void* const status = queue.scratch(size * Index{sizeof(Index)});
  queue.launch(kernels[1], {divide_up(size, policy.group_size), policy.group_size}, size, status);
  walk.launch(kernels[0], grid, schedule, status);
}

void run_in_steps(GpuQueue& queue, Walk& walk, const Scanning& scanning, const ScanPolicy& policy,
                  const ScanShare& share, const Division& division) {
  static const FusedRecipe& recipe =
      fused_recipe({"fused/exchange.h", "fused/scan_step.h", "fused/scan.cl"}, {"scan_lines"},
                   {"GROUP_SIZE", "ACROSS", "ITEMS", "WHOLE_CHUNKS", "SHIFTED", "RESIDENT_THREADS",
                    "WHOLE_WARPS", "SEGMENTED"});
  // With too few groups to fill the device, lines are cut into segments, which reads the input
  // twice.
  const Index units = queue.device().info().compute_units;
  const Index wanted = division.blocks >= policy.least_blocks || division.steps <= 4
                           ? 1
                           : std::min(16 * units / division.blocks, 16 * division.places);
  const Index segment_steps = divide_up(division.steps, wanted);
  const Index segments = divide_up(division.steps, segment_steps);
  const driver::Grid grid{division.blocks * segments, policy.group_size};
  queue.check(grid);
  ScanSchedule schedule = schedule_of(scanning, share, division, segment_steps);
  schedule.fast_shift = static_cast<int>(
      log2_floor(share.across ? policy.group_size / division.places : division.places));
  const bool whole_warps = !share.across && division.places >= queue.device().dialect().warp_size;
  const Kernels& kernels =
      walk.kernels(recipe, share.across ? 1 : 0, share.vector, share.head,
                   {policy.group_size, share.across, share.items, share.whole_chunks,
                    share.shifted(), policy.resident_threads, whole_warps, segments > 1});
  void* totals = nullptr;
  if (segments > 1) {
    totals =
        queue.scratch(segments * scanning.lines.size() * state_words(*scanning.bound.program) * 4);
    schedule.only_totals = 1;
    walk.launch(kernels[0], grid, schedule, totals);
    schedule.only_totals = 0;
  }
  walk.launch(kernels[0], grid, schedule, totals);
}

}  // namespace

ScanPolicy choose_scan_policy(const GpuQueue& queue, const Scanning& scanning,
                              const Settings& settings) {
  const auto units = static_cast<int>(queue.device().info().compute_units);
  // Neighbouring groups do not run in step, so a sector that both write goes to memory twice. Wide
  // groups share fewer sectors.
  const tuning::Cell cell = tuning::cell_of(Family::scan, scanning);
  const bool is_wide = cell.size == tuning::Size::large && has_ragged_rows(queue, scanning) &&
                       suits_large_groups(queue) && state_words(*scanning.bound.program) <= 2;
  const int least_blocks = is_wide ? units * 3 / 4 : units;
  const int wide = scanning.lines.size() * size_of(cell.type) / 1024 >= least_blocks ? 1024 : 512;
  const int group_size = group_size_on(queue, is_wide ? wide : settings.get(Knob::group_size, 256));
  // Where states are wider than elements, a thread needs more registers to keep as many bytes in
  // flight.
  const bool widens = Index{4} * state_words(*scanning.bound.program) > size_of(cell.type);
  return {.group_size = group_size,
          .words_per_thread = settings.get(Knob::bytes_per_thread, widens ? 128 : 64) / 4,
          .bytes_across = is_wide ? wide : 128,
          .least_blocks = least_blocks,
          .resident_threads = std::max(settings.get(Knob::resident_threads, 1024), group_size),
          .lag = std::max(units * settings.get(Knob::lag_percent, 100) / 100, 1),
          .prefetches = cell.size == tuning::Size::large,
          .cache = settings.cache};
}

void run_scan(GpuQueue& queue, const Scanning& scanning, const ScanPolicy& policy) {
  Walk walk{queue, scanning.bound, policy.cache};
  walk.add(scanning.along);
  walk.add(scanning.lines);
  const ScanShare share = choose_share(walk, scanning, policy);
  const Division division = divide(queue, scanning, policy, share);
  if (suits_tiles(queue, scanning, share, division.blocks < policy.least_blocks) &&
      scan_in_tiles(queue, scanning, share.across))
    return;
  if (is_chained(queue, scanning) && division.steps > 1) {
    run_chained(queue, walk, scanning, policy, share, division);
  } else {
    run_in_steps(queue, walk, scanning, policy, share, division);
  }
}

}  // namespace headrace::gpu
