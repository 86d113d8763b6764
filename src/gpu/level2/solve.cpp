#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/level2/routines.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& solve_recipe() {
  static const Recipe& recipe =
      level2_recipe({"level2/solve.cl"}, {"solve_blocks", "clear_status"}, {"BLOCK", "SLICES"});
  return recipe;
}

/// 64 unknowns, if local memory has room for their triangle and the group's sums.
int block_size(const GpuQueue& queue, Type type) {
  return 2560 * size_of(type) <= queue.device().info().shared_memory_bytes ? 64 : 32;
}

void solve_in_one_launch(GpuQueue& queue, const Solve& solve, bool chained) {
  const int block = block_size(queue, solve.type);
  const int group_size = group_size_on(queue, 4 * block);
  const Kernels& kernels =
      queue.kernels({.recipe = &solve_recipe(),
                     .type = solve.type,
                     .access = access_of(queue, solve.type, {solve.a, solve.x.address}),
                     .constants = {block, group_size / block}});
  const Index blocks = divide_up(solve.shape.rows, block);
  const Index groups = solve.members * (chained ? blocks : 1);
  void* status = nullptr;
  if (chained) {
    const Index entries = 16 + groups * block * size_of(solve.type) / 4;
    status = queue.scratch(entries * Index{sizeof(Index)});
    queue.launch(kernels[1], {divide_up(entries, group_size), group_size}, entries, status);
  }
  const SolveArguments arguments{solve.shape,       solve.terms, place_of(solve.a),
                                 place_of(solve.x), blocks,      chained ? 1 : 0};
  queue.launch(kernels[0], {groups, group_size, chained}, arguments, solve.a.handle,
               solve.x.address.handle, status);
}

/// For devices whose groups cannot wait: one group solves a panel, and a product spreads its
/// unknowns' terms over all the later equations.
void solve_in_panels(GpuQueue& queue, const Solve& solve, Index panel) {
  const Shape& shape = solve.shape;
  const Index n = shape.rows;
  const Index element = size_of(solve.type);
  const bool by_rows = solve.terms.rows != SUM_NONE;
  const bool forward = (shape.above < 0) == by_rows;
  const auto a_at = [&](Index i, Index j) {
    Address address = solve.a;
    address.offset += (column_start(shape, j) + i) * element;
    return address;
  };
  const auto x_at = [&](Index i) {
    VectorOperand vector = solve.x;
    vector.address.offset += i * vector.step * element;
    return vector;
  };
  for (Index done = 0; done < n; done += panel) {
    const Index size = std::min(panel, n - done);
    const Index left = n - done - size;
    const Index first = forward ? done : left;
    const Shape diagonal{size,
                         size,
                         std::min(shape.below, size),
                         std::min(shape.above, size),
                         shape.pitch + shape.curve * first,
                         shape.curve};
    solve_in_one_launch(
        queue, {solve.type, diagonal, solve.terms, a_at(first, first), x_at(first), solve.members},
        false);
    if (left == 0) break;
    const Index later = forward ? first + size : 0;
    const Index rows = by_rows ? left : size;
    const Index columns = by_rows ? size : left;
    const Index column = by_rows ? first : later;
    run_product(queue, {.type = solve.type,
                        .shape = {rows, columns, rows, columns, shape.pitch + shape.curve * column,
                                  shape.curve},
                        .terms = {solve.terms.rows, solve.terms.columns, DIAGONAL_NONE},
                        .outputs = left,
                        .a = a_at(by_rows ? later : first, column),
                        .x = x_at(first),
                        .y = x_at(later),
                        .alpha = {.value = -1},
                        .beta = {.value = 1},
                        .members = solve.members});
  }
}

}  // namespace

void run_solve(GpuQueue& queue, const Solve& solve) {
  constexpr Index panel = 256;
  const Index n = solve.shape.rows;
  const bool is_band = std::max(solve.shape.below, solve.shape.above) < n - 1;
  const bool has_idle_units = solve.members < 2 * queue.device().info().compute_units;
  if (has_idle_units && queue.device().dialect().groups_can_wait) {
    solve_in_one_launch(queue, solve, n > 2 * block_size(queue, solve.type));
  } else if (has_idle_units && !is_band && n > panel) {
    queue.rehearse([&] { solve_in_panels(queue, solve, panel); });
    solve_in_panels(queue, solve, panel);
  } else {
    solve_in_one_launch(queue, solve, false);
  }
}

}  // namespace headrace::gpu
