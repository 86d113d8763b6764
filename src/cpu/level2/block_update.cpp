#include "cpu/level2/block_update.hpp"

#include <algorithm>
#include <cstdint>

#include "cpu/operands.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/level2/block_update.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

/// a += f(x) * of_x + f(y) * of_y, over `length` reals.
template <class T>
struct ColumnUpdate {
  RealOf<T>* a;
  const RealOf<T>* x;
  const RealOf<T>* y;
  Index length;
  T of_x;
  T of_y;
};

/// Each element gets the same arithmetic whichever vector holds it. So vectors may overlap, and may
/// follow the address, and no store needs a mask, which is slow on some processors.
template <class T, int Rank, class V = Vectors<RealOf<T>>>
HWY_INLINE void update_column(const ColumnUpdate<T>& column, bool conjugate) {
  using Real = RealOf<T>;
  constexpr Index lanes = V::lanes;
  if (column.length < lanes) {
    if constexpr (lanes > parts_in<T>) {
      update_column<T, Rank, typename V::Half>(column, conjugate);
    }
    return;
  }
  Real* const a = column.a;
  const Factor<T, V> of_x{column.of_x, conjugate};
  const Factor<T, V> of_y{column.of_y, conjugate};
  const auto updated = [&, x = column.x, y = column.y](Index at) HWY_ATTR {
    const auto sum = of_x.times_plus(V::load(x + at), V::load(a + at));
    return Rank == 2 ? of_y.times_plus(V::load(y + at), sum) : sum;
  };
  const Index last = column.length - lanes;
  const auto head = updated(0);
  Index at = last;
  if (lanes == Vectors<Real>::lanes && last > lanes) {
    const auto misalignment = static_cast<Index>(reinterpret_cast<std::uintptr_t>(a) / sizeof(T)) &
                              (lanes / parts_in<T> - 1);
    at = lanes - misalignment * parts_in<T>;
#pragma GCC unroll 4
    for (; at + lanes <= last; at += lanes) V::store(updated(at), a + at);
  }
  const auto tail = updated(last);
  if (at < last) V::store(updated(at), a + at);
  V::store(head, a);
  V::store(tail, a + last);
}

template <class T, int Rank>
void update_block(const Update& update, const BlockUpdate& block) {
  using Real = RealOf<T>;
  constexpr Index parts = parts_in<T>;
  const Shape shape = update.shape;
  const Tile tile = block.tile;
  const bool is_hermitian = parts == 2 && update.terms.hermitian != 0;
  const bool conjugate_rows = update.terms.conjugate_rows != 0;
  const bool conjugate_columns = update.terms.conjugate_columns != 0;
  const T alpha = *static_cast<const T*>(block.alpha);
  const T mirror_alpha = conjugate_if(is_hermitian, alpha);
  const T* const x = pointer_to<T>(update.x.address, block.member);
  const T* const y = pointer_to<T>(update.y.address, block.member);
  const Index x_step = update.x.step;
  const Index y_step = update.y.step;
  const auto* const x_of_rows = static_cast<const Real*>(block.x_of_rows);
  const auto* const y_of_rows = static_cast<const Real*>(block.y_of_rows);

  Real* a = pointer_to<Real>(update.a, block.member) +
            (column_start(shape, tile.column) + tile.row) * parts;
  // A batch's short columns take so many instructions that few loads are in flight, so they are
  // prefetched.
  const bool prefetches = update.members > 1 && shape.rows * Index{sizeof(T)} <= 1024;
  constexpr Index lead = (4 << 10) / sizeof(Real);
  for (Index j = tile.column; j < tile.column + tile.columns; ++j) {
    const Index first = std::max<Index>(j - shape.above - tile.row, 0) * parts;
    const Index end = std::min(j + shape.below + 1 - tile.row, tile.rows) * parts;
    if (prefetches) prefetch_far(a + first + lead, (end - first) * Index{sizeof(Real)});
    update_column<T, Rank>(
        {.a = a + first,
         .x = x_of_rows + first,
         .y = Rank == 2 ? y_of_rows + first : nullptr,
         .length = end - first,
         .of_x = multiply(alpha, conjugate_if(conjugate_columns, y[j * y_step])),
         .of_y = Rank == 2 ? multiply(mirror_alpha, conjugate_if(conjugate_columns, x[j * x_step]))
                           : T{}},
        conjugate_rows);
    const Index diagonal = (j - tile.row) * parts;
    if (is_hermitian && diagonal >= first && diagonal < end) a[diagonal + 1] = 0;
    a += (shape.pitch + shape.curve * j) * parts;
  }
}

}  // namespace

BlockUpdaters choose_updaters(Type type) {
  BlockUpdaters chosen{};
  with_type(type, [&]<class T>(T) { chosen = {update_block<T, 1>, update_block<T, 2>}; });
  return chosen;
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_updaters);

BlockUpdaters block_updaters(Type type) { return HWY_DYNAMIC_DISPATCH(choose_updaters)(type); }

}  // namespace headrace::cpu
#endif
