#include "gpu/band/partition.hpp"

#include <algorithm>

#include "core/index_math.hpp"

namespace headrace::gpu {

using namespace detail;

namespace {

/// The local memory of a slot, with its padding, in values.
constexpr Index slot_values = RELATION_VALUES + 2;

/// The rows that a thread's registers hold. Longer chunks leave less to the tree, where most
/// threads idle.
Index most_chunk_rows(Type type) { return type == Type::c64 ? 8 : 16; }

Index local_values(const GpuQueue& queue, Type type) {
  return std::min<Index>(queue.device().info().shared_memory_bytes, 48 << 10) / size_of(type);
}

}  // namespace

PartitionPlan::PartitionPlan(GpuQueue& queue, const BandSolve& problem, Index call)
    : queue_{queue}, problem_{problem} {
  const BandSystems& systems = problem.systems;
  const BandOperand& x = systems.operands[BAND_X];
  is_across_ = systems.rank > 0 && x.strides[0] < x.step;
  const Index most_rows = most_chunk_rows(problem.type);
  const Index chunks = power_of_two_above(divide_up(systems.n, most_rows));

  // Small groups overlap one's loads with another's arithmetic. A large one is better only if it
  // holds whole systems, or two sectors of each row, where a small one would not.
  const Index fitting = local_values(queue, problem.type) / std::max(most_rows + 1, slot_values);
  const int largest =
      group_size_on(queue, static_cast<int>(std::min<Index>(256, power_of_two_below(fitting))));
  const bool needs_large = chunks * systems_in(64) > 128 && chunks * systems_in(32) <= largest;
  group_size_ = needs_large ? largest : std::min(largest, 128);

  // Shorter chunks share out a system whose size is no power of two.
  Index width = width_for(chunks);
  PartitionLevel level{};
  level.node_rows =
      std::clamp<Index>(round_up(divide_up(systems.n, width), most_rows / 8), 2, most_rows);
  level.nodes = divide_up(systems.n, level.node_rows);
  level.call = call;
  for (;;) {
    level.node_bits = log2_floor(width);
    level.segments = divide_up(level.nodes, width);
    level.blocks = divide_up(systems.members, group_size_ / width);
    levels_.push_back(level);
    if (level.segments == 1) return;
    level.nodes = level.segments;
    level.node_rows *= width;
    level.below_at = level.above_at;
    level.above_at += RELATION_VALUES * systems.members * level.nodes;
    width = width_for(level.nodes);
  }
}

Index PartitionPlan::systems_in(Index bytes) const {
  if (!is_across_) return 1;
  return std::min(divide_up(bytes, size_of(problem_.type)),
                  power_of_two_above(problem_.systems.members));
}

Index PartitionPlan::width_for(Index nodes) const {
  // Systems that have to be cut are cut small enough for a group to read whole lines.
  if (nodes * systems_in(32) <= group_size_) return power_of_two_above(nodes);
  return std::max<Index>(group_size_ / systems_in(128), 2);
}

void PartitionPlan::run(void* scratch) const {
  for (std::size_t depth = 0; depth + 1 < levels_.size(); ++depth) launch(depth, true, scratch);
  for (std::size_t depth = levels_.size(); depth-- > 0;) launch(depth, false, scratch);
}

void PartitionPlan::launch(std::size_t depth, bool reduces, void* scratch) const {
  static const auto& kernel =
      *new BandKernel{"band/rotations.h",
                      "band/partition.cl",
                      "solve_partition",
                      {"GROUP_SIZE", "OCCUPANCY", "ROWS", "ACROSS", "REDUCES", "PARKED"}};
  const PartitionLevel& level = levels_[depth];
  const Index rows = depth == 0 ? level.node_rows : 0;
  // A thread gets 128 registers, or twice as many for a large chunk or a merge of c64.
  const bool is_light = rows * size_of(problem_.type) <= 64 && problem_.type != Type::c64;
  const int occupancy = std::max((is_light ? 512 : 256) / group_size_, 1);
  const Index room = local_values(queue_, problem_.type) / group_size_ - slot_values;
  const Index parked =
      reduces ? 0 : std::clamp<Index>(5 * (rows - 2), 0, std::min<Index>(room, RELATION_VALUES));
  kernel.launch(queue_, problem_,
                {group_size_, occupancy, static_cast<int>(rows), is_across_ ? 1 : 0,
                 reduces ? 1 : 0, static_cast<int>(parked)},
                {level.blocks * level.segments, group_size_}, problem_.systems, level, scratch);
}

}  // namespace headrace::gpu
