#include "gpu/fused/rows.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/fused/printer.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// A bit for each operand that has this stride along all of the axes.
int operands_with_stride(const ir::Program& program, std::span<const Axis> axes, Index stride) {
  int operands = 0;
  for (int k = 0; k < std::ssize(program.operands); ++k) {
    if (std::ranges::all_of(axes, [&](const Axis& axis) { return axis.strides[k] == stride; }))
      operands |= 1 << k;
  }
  return operands;
}

bool has_span(const ir::Program& program, ir::Span span) {
  return std::ranges::count(program.passes, span, &ir::Pass::span) > 0;
}

/// Whether it folds the columns, and no row.
bool has_only_columns(const ir::Program& program) {
  return has_span(program, ir::Span::column) && !has_span(program, ir::Span::row);
}

/// The widest that divides a row, and in which some held operand can move.
int vector_for(const Walk& walk, const ir::Program& program, int held) {
  int vector = 8;
  for (int k = 0; k < std::ssize(program.operands); ++k) {
    if (walk.axis(0).strides[k] != 0) vector = std::min(vector, walk.widest_vector(k, k + 1));
  }
  for (; vector > 1; vector /= 2) {
    for (int k = 0; k < std::ssize(program.operands); ++k) {
      if ((held >> k & 1) != 0 && walk.axis(0).extent % vector == 0 &&
          walk.has_vectors(k, 0, vector))
        return vector;
    }
  }
  return 1;
}

/// How a row is shared out.
struct RowShare {
  int threads;
  int chunks;       // that a thread holds
  int sure_chunks;  // that every thread has
  bool has_tail;
};

RowShare share_of_row(const GpuQueue& queue, const ir::Program& program, int held, Index chunks,
                      int vector) {
  // The registers that one element takes. A narrow one is widened as it is computed with.
  Index words = 0;
  for (int k = 0; k < program.inputs; ++k) {
    if ((held >> k & 1) != 0 && !program.operands[k].is_index)
      words += divide_up(size_of(program.operands[k].type), 4);
  }
  const bool must_hold_all =
      has_span(program, ir::Span::prefix) || has_span(program, ir::Span::column);
  words = std::max<Index>(words, 1) + (has_span(program, ir::Span::column) ? 1 : 0);
  // OpenCL on a CPU takes half a minute to compile the largest of these kernels.
  const bool is_emulated = !queue.device().info().is_gpu;
  const Index cost = 1 + cost_of(program.term) + cost_of(program.finish);
  // With no pass over the row, more elements for a thread spread the cost of finding the row.
  const bool only_columns = has_only_columns(program);
  const Index registers = is_emulated ? 8 : only_columns ? 80 : 32;
  const Index most = std::max<Index>(std::min(registers / words, 8192 / cost) / vector, 1);
  const Index usual =
      only_columns || vector > 4 ? most : std::clamp<Index>(16 / words / vector, 1, most);

  // Small groups hide each other's barriers, so a thread holds more before a group grows large.
  Index threads = power_of_two_above(divide_up(chunks, usual));
  if (threads > 128) threads = std::max<Index>(power_of_two_above(divide_up(chunks, most)), 128);
  // Neighbouring threads should cover a whole sector.
  if (!only_columns)
    threads = std::max(threads, std::min<Index>(power_of_two_below(chunks), 16 / vector));
  const Index room = queue.device().info().shared_memory_bytes / (4 * Index{state_words(program)});
  threads = std::min<Index>(
      threads, group_size_on(queue, static_cast<int>(power_of_two_below(
                                        std::min<Index>(room, is_emulated ? 128 : 1024)))));

  const Index needed = divide_up(chunks, threads);
  if (needed > most && !must_hold_all)
    return {static_cast<int>(threads), static_cast<int>(most), static_cast<int>(most), true};
  // Rounding lets rows of about one length share a kernel.
  const Index step = needed > 12 ? 4 : 1;
  const auto rounded = static_cast<int>(divide_up(needed, step) * step);
  return {static_cast<int>(threads), rounded, rounded - static_cast<int>(step), false};
}

}  // namespace

void run_rows(GpuQueue& queue, const RowProgram& rows) {
  static const FusedRecipe& recipe =
      fused_recipe({"fused/exchange.h", "fused/rows.cl"}, {"run_rows", "fold_columns"},
                   {"GROUP_SIZE", "ALONG_RANK", "THREADS", "CHUNKS", "SURE_CHUNKS", "HAS_TAIL",
                    "PER_ROW", "PER_COLUMN", "UNIT_STRIDE", "ROUNDS_TOGETHER"});
  const ir::Program& program = *rows.bound.program;
  Walk walk{queue, rows.bound, CachePolicy::standard};
  walk.add(rows.along);
  walk.add(rows.rows);
  const std::span along = std::span{rows.along.axes}.first(rows.along.rank);
  const int per_row = operands_with_stride(program, along, 0);
  const int per_column =
      rows.rows.size() == 1
          ? 0
          : operands_with_stride(program, std::span{rows.rows.axes}.first(rows.rows.rank), 0);
  const int held = ~(per_row | per_column);
  const int vector = vector_for(walk, program, held);
  const Index length = rows.along.size();
  const RowShare share = share_of_row(queue, program, held, length / vector, vector);
  const int group_size = std::max(share.threads, group_size_on(queue, 128));

  const bool has_columns = has_span(program, ir::Span::column);
  const Index blocks = divide_up(rows.rows.size(), group_size / share.threads);
  // With no pass over the row, nothing else hides the latency of its loads.
  const int together = has_only_columns(program) ? 2 : 1;
  const Index per_unit =
      blocks / (Index{together > 1 ? 8 : 16} * queue.device().info().compute_units);
  const Index rounds = has_columns ? std::clamp<Index>(per_unit / together, 1, 64) * together : 1;
  const Index groups = divide_up(blocks, rounds);
  queue.check({groups, group_size});
  const RowSchedule schedule{rows.rows.size(), length / vector, static_cast<unsigned>(groups),
                             static_cast<unsigned>(rounds)};
  const Kernels& kernels = walk.kernels(
      recipe, 0, vector, {},
      {group_size, rows.along.rank, share.threads, share.chunks, share.sure_chunks, share.has_tail,
       per_row, per_column, operands_with_stride(program, along.first(1), 1), together});
  void* const scratch =
      has_columns ? queue.scratch(groups * length * state_words(program) * 4) : nullptr;
  walk.launch(kernels[0], {groups, group_size, true}, schedule, scratch);
  if (has_columns)
    walk.launch(kernels[1], {divide_up(length, 1 << COLUMN_SHIFT), group_size, true}, schedule,
                scratch);
}

}  // namespace headrace::gpu
