#include "gpu/tensor/scan.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/index_math.hpp"
#include "core/position.hpp"
#include "gpu/tensor/printer.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

constexpr Index mailbox_start = 16;
/// In a shorter line, too many chunks would be ends, which move element by element.
constexpr Index shortest_shifted_line = 256;

/// What one thread holds in one step.
struct ScanShare {
  bool across = false;
  int vector = 1;
  int items = 1;
  Head head = {};  // has a leader if lines start between aligned chunks

  int terms_of_a_line() const { return across ? items : items * vector; }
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

/// Whether the output's rows start inside sectors, which neighbouring groups then share.
bool has_ragged_rows(const GpuQueue& queue, const Scanning& scanning) {
  const expr::Program& program = *scanning.bound.program;
  const int output = program.inputs;
  const Bound::Start start = scanning.bound.starts[output];
  const Index pitch = scanning.along.strides[output] * size_of(program.operands[output].type);
  return runs_across(scanning) &&
         (position_of(queue.device().info(), start.handle, start.offset) | pitch) % 32 != 0;
}

ScanShare choose_share(const Walk& walk, const Scanning& scanning, const ScanPolicy& policy) {
  const expr::Program& program = *scanning.bound.program;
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

  share.vector = std::min({walk.widest_vector(0, static_cast<int>(program.operands.size())), 4,
                           most_terms, share.across ? most_runs : 4});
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
  // Threads that took several chunks of a short line would read far apart.
  if (!share.across && scanning.along.extent <= Index{8} * share.vector) share.items = 1;
  return share;
}

/// How many threads share each line.
Index choose_places(const GpuQueue& queue, const Scanning& scanning, const ScanPolicy& policy,
                    const ScanShare& share, Index line_chunks) {
  const Index group_size = policy.group_size;
  const Index useful = std::min(
      power_of_two_above(divide_up(scanning.along.extent, share.terms_of_a_line())), group_size);
  const Index for_few_lines = group_size / std::min(power_of_two_above(line_chunks), group_size);
  if (!share.across) return std::max(useful, for_few_lines);
  const expr::Program& program = *scanning.bound.program;
  const Index chunk_bytes = share.vector * size_of(program.operands[program.inputs].type);
  const Index narrowest = std::clamp<Index>(policy.bytes_across / chunk_bytes, 1, group_size);
  const Index filling = power_of_two_above(
      divide_up(3 * queue.device().info().compute_units * group_size, line_chunks));
  return std::max(for_few_lines, std::min({useful, filling, group_size / narrowest}));
}

Index mailbox_entries(Index segments, Index group_size) {
  return segments > 1 ? segments + mailbox_entries(divide_up(segments, group_size), group_size) : 0;
}

}  // namespace

ScanPolicy choose_scan_policy(const GpuQueue& queue, const Scanning& scanning,
                              const Settings& settings) {
  const auto units = static_cast<int>(queue.device().info().compute_units);
  // Groups drift apart, and then a shared sector goes to memory twice. Wide groups share fewer.
  const tuning::Cell cell = tuning::cell_of(Family::scan, scanning);
  const bool is_wide = cell.size == tuning::Size::large && has_ragged_rows(queue, scanning) &&
                       suits_large_groups(queue) && state_words(*scanning.bound.program) <= 2;
  const int least_blocks = is_wide ? units * 3 / 4 : units;
  const int wide = scanning.lines.size() * size_of(cell.type) / 1024 >= least_blocks ? 1024 : 512;
  const int group_size = group_size_on(queue, is_wide ? wide : settings.get(Knob::group_size, 256));
  return {.group_size = group_size,
          .words_per_thread = settings.get(Knob::bytes_per_thread, 64) / 4,
          .bytes_across = is_wide ? wide : 128,
          .least_blocks = least_blocks,
          .resident_threads = std::max(settings.get(Knob::resident_threads, 1024), group_size),
          .lag = std::max(units * settings.get(Knob::lag_percent, 100) / 100, 1),
          .prefetches = cell.size == tuning::Size::large,
          .cache = settings.cache};
}

void run_scan(GpuQueue& queue, const Scanning& scanning, const ScanPolicy& policy) {
  static const Recipe& recipe =
      tensor_recipe({"tensor/exchange.h", "tensor/scan_prefix.h", "tensor/scan.cl"},
                    {"scan_lines", "clear_mailbox"},
                    {"GROUP_SIZE", "ACROSS", "ITEMS", "RESIDENT_THREADS", "CHAINED", "WHOLE_TEAMS",
                     "SEGMENTED", "WHOLE_CHUNKS", "SHIFTED", "ADDS"});
  Walk walk{queue, scanning.bound, policy.cache};
  walk.add(scanning.along);
  walk.add(scanning.lines);
  const ScanShare share = choose_share(walk, scanning, policy);
  const Index line_chunks = scanning.lines.size() / (share.across ? share.vector : 1);
  const Index places = choose_places(queue, scanning, policy, share, line_chunks);
  const Index folds = policy.group_size / places;
  const Index blocks = divide_up(line_chunks, folds);
  const Index step = places * share.terms_of_a_line();
  const bool shifted = share.head.leader.has_value();
  const Index steps = divide_up(scanning.along.extent + (shifted ? share.vector - 1 : 0), step);

  // Too few blocks are cut into segments, which cost a second reading unless groups can wait.
  const Index units = queue.device().info().compute_units;
  const bool chained = is_chained(queue, scanning) && steps > 1;
  const Index wanted = chained ? steps
                       : blocks >= policy.least_blocks || steps <= 4
                           ? 1
                           : std::min(16 * units / blocks, 16 * places);
  const Index segment_steps = divide_up(steps, std::min(wanted, steps));
  const Index segments = divide_up(steps, segment_steps);
  const Index lag = chained ? std::min<Index>(policy.lag, blocks * segments) : 0;
  const driver::Grid grid{blocks * segments + lag, policy.group_size, chained};
  queue.check(grid);
  ScanSchedule schedule{.line_chunks = line_chunks,
                        .head = share.head.elements,
                        .segment_length = segment_steps * step,
                        .entries_per_line = mailbox_entries(segments, policy.group_size),
                        .blocks = static_cast<unsigned>(blocks),
                        .segments = static_cast<unsigned>(segments),
                        .fast_shift = static_cast<int>(log2_floor(share.across ? folds : places)),
                        .exclusive = scanning.exclusive ? 1 : 0,
                        .only_totals = 1,
                        .lag = static_cast<unsigned>(lag),
                        .prefetches = policy.prefetches ? 1 : 0};
  const bool whole_teams = !share.across && places >= queue.device().dialect().lanes;
  const bool whole_chunks = share.across || (!shifted && scanning.along.extent % share.vector == 0);
  const Kernels& kernels = walk.kernels(
      recipe, share.across ? 1 : 0, share.vector, share.head,
      {policy.group_size, share.across, share.items, policy.resident_threads, chained, whole_teams,
       segments > 1, whole_chunks, shifted, chained && scanning.bound.program->only_adds()});

  const Index words = state_words(*scanning.bound.program);
  void* scratch = nullptr;
  if (chained) {
    const Index size = mailbox_start + line_chunks * schedule.entries_per_line * words;
    scratch = queue.scratch(size * Index{sizeof(Index)});
    queue.launch(kernels[1], {divide_up(size, policy.group_size), policy.group_size}, size,
                 scratch);
  } else if (segments > 1) {
    scratch = queue.scratch(segments * scanning.lines.size() * words * 4);
    walk.launch(kernels[0], grid, schedule, scratch);
  }
  schedule.only_totals = 0;
  walk.launch(kernels[0], grid, schedule, scratch);
}

}  // namespace headrace::gpu
