#include "cpu/level2/update.hpp"

#include <algorithm>

#include "cpu/level2/block_update.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "problems/tiling.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// A tile's part of x and of y stays in L2.
constexpr Index run_bytes = 64 << 10;

/// Tiles are tasks of about this size.
constexpr Index tile_bytes = 64 << 10;

Tile whole_of(const Shape& shape) {
  return {.panel = 0, .row = 0, .column = 0, .rows = shape.rows, .columns = shape.columns};
}

template <class T>
T alpha_of(const Update& update, Index member) {
  if (update.terms.real_alpha != 0) return value_of<RealOf<T>>(update.alpha, member);
  return conjugate_if(update.terms.conjugate_alpha != 0, value_of<T>(update.alpha, member));
}

template <class T>
const T* rows_of(const VectorOperand& vector, Index member, const Tile& tile, T* room) {
  const T* const elements = pointer_to<T>(vector.address, member);
  if (vector.step == 1) return elements + tile.row;
  gather(elements, vector.step, tile.row, tile.rows, room);
  return room;
}

/// The least set-up, for one member with contiguous vectors.
template <class T>
void update_alone(UpdateBlock update_block, const Update& update) {
  const Shape& shape = update.shape;
  const T alpha = alpha_of<T>(update, 0);
  if (alpha == T{}) return;
  const T* const x = pointer_to<T>(update.x.address);
  const T* const y = pointer_to<T>(update.y.address);
  prefetch_start(x, shape.rows);
  prefetch_start(y, shape.columns);
  prefetch_start(pointer_to<T>(update.a), column_start(shape, shape.columns - 1) + shape.rows);
  update_block(update, {whole_of(shape), 0, &alpha, x, y});
}

template <class T>
[[gnu::noinline]] void update_members(QueueImpl& queue, UpdateBlock update_block,
                                      const Update& update) {
  constexpr Index size = sizeof(T);
  const Shape& shape = update.shape;
  const double member_bytes = elements_to_move(shape) * size;
  const double bytes = member_bytes * static_cast<double>(update.members);
  const int threads = threads_for(2 * bytes);
  const Index rows = std::min(round_up(shape.rows, TILE_ALIGNMENT), run_bytes / size);
  const bool gathers = update.x.step != 1 || update.y.step != 1;
  T* const scratch = gathers ? static_cast<T*>(queue.scratch(threads * 2 * rows * size)) : nullptr;

  const auto update_tile = [&](Index member, const Tile& tile, int thread) {
    const T alpha = alpha_of<T>(update, member);
    if (alpha == T{}) return;
    T* const room = gathers ? scratch + 2 * rows * thread : nullptr;
    const T* const x = rows_of(update.x, member, tile, room);
    const T* const y =
        update.terms.rank == 2 ? rows_of(update.y, member, tile, gathers ? room + rows : room) : x;
    update_block(update, {tile, member, &alpha, x, y});
  };

  if (shape.rows <= rows && (threads == 1 || member_bytes <= tile_bytes)) {
    const Tile whole = whole_of(shape);
    parallel_for(threads, update.members, run_of_tasks(threads, update.members, bytes),
                 [&](Index member, int thread) { update_tile(member, whole, thread); });
  } else {
    // A small matrix still needs a pair of panels for each thread.
    const Index columns = std::min(std::max<Index>(32, tile_bytes / (shape.rows * size)),
                                   divide_up(shape.columns, 2 * Index{threads}));
    for_each_tile(make_tiling(shape, power_of_two_above(rows), columns), update.members, 2 * bytes,
                  update_tile);
  }
}

}  // namespace

void run_update(QueueImpl& queue, const Kernels& kernels, const Update& update) {
  const UpdateBlock update_block =
      update.terms.rank == 2 ? kernels.update.rank_2 : kernels.update.rank_1;
  with_type(update.type, [&]<class T>(T) {
    const bool is_small = update.members == 1 && update.x.step == 1 && update.y.step == 1 &&
                          2 * elements_to_move(update.shape) * sizeof(T) < small_matrix_bytes;
    is_small ? update_alone<T>(update_block, update)
             : update_members<T>(queue, update_block, update);
  });
}

}  // namespace headrace::cpu
