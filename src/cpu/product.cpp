// The CPU's product has the steps of kernels/level2/tile_product.cl: tiles leave partial sums in
// scratch, and those are added in a fixed order. The tiles depend on the problem alone, so the
// number of threads changes no bit.

#include "cpu/product.hpp"

#include <algorithm>
#include <array>

#include "core/tiling.hpp"
#include "cpu/operands.hpp"
#include "cpu/parallel.hpp"
#include "cpu/tile_sums.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// Outputs are finished in blocks that no tile's edge crosses.
constexpr Index block_size = TILE_ALIGNMENT;

/// Tall, because the prefetcher starts again at every column, yet x and the row sums fit in L2.
Tiling choose_tiling(const Shape& shape, Index element_bytes) {
  const Index run_bytes =
      std::clamp<Index>(power_of_two_below(shape.rows / 2) * element_bytes, 32 << 10, 128 << 10);
  const Index rows =
      std::clamp(power_of_two_above(shape.rows), block_size, run_bytes / element_bytes);
  // The narrowest panels whose row sums stay near 2% of a triangle, until there are plenty.
  const Index columns = std::clamp<Index>(power_of_two_below(shape.columns / 256), 96, 256);
  return make_tiling(shape, rows, columns);
}

template <class T>
class TiledProduct {
 public:
  TiledProduct(QueueImpl& queue, const Product& product, Index member)
      : product_{product},
        member_{member},
        tiling_{choose_tiling(product.shape, sizeof(T))},
        partials_{make_partials(tiling_, product.terms)},
        alpha_{value_of<T>(product.alpha, member)},
        beta_{value_of<T>(product.beta, member)} {
    const Index columns = has_row_sums() ? round_up(product.shape.columns, block_size) : 0;
    const Index rows = has_column_sums() ? round_up(product.shape.rows, block_size) : 0;
    const Index bytes = (columns + rows + partials_.size) * Index{sizeof(T)};
    x_of_columns_ = static_cast<T*>(queue.scratch(bytes));
    x_of_rows_ = x_of_columns_ + columns;
    sums_ = x_of_rows_ + rows;
  }

  void run() const {
    const int threads = threads_for(referenced_elements(product_.shape) * sizeof(T));
    if (alpha_ != T{}) {
      gather_x(product_.terms.rows, product_.shape.columns, x_of_columns_);
      gather_x(product_.terms.columns, product_.shape.rows, x_of_rows_);
      parallel_for(threads, slot_count(tiling_), [this](Index slot) { sum_slot(slot); });
    }
    constexpr Index outputs_per_task = 8 * block_size;
    parallel_for(threads, divide_up(product_.outputs, outputs_per_task), [this](Index task) {
      const Index end = std::min(product_.outputs, (task + 1) * outputs_per_task);
      for (Index first = task * outputs_per_task; first < end; first += block_size) finish(first);
    });
  }

 private:
  using Block = std::array<T, block_size>;

  T x(Index i) const { return pointer_to<T>(product_.x.address, member_)[i * product_.x.step]; }
  bool has_row_sums() const { return product_.terms.rows != SUM_NONE; }
  bool has_column_sums() const { return product_.terms.columns != SUM_NONE; }

  void gather_x(Index sum, Index length, T* target) const {
    if (sum == SUM_NONE) return;
    for (Index i = 0; i < length; ++i) target[i] = conjugate_if(sum == SUM_CONJUGATE, x(i));
    std::fill(target + length, target + round_up(length, block_size), T{});
  }

  void sum_slot(Index slot) const {
    const Tile tile =
        tile_in_slot(tiling_, slot / tiling_.slots_per_pair, slot % tiling_.slots_per_pair);
    if (tile.rows == 0) return;
    T* const row_sums = sums_ + row_sums_of_tile(partials_, tile);
    T* const column_sums = sums_ + column_sums_of_slot(tiling_, partials_, slot);
    sum_tile({.type = product_.type,
              .shape = product_.shape,
              .tile = tile,
              .a = pointer_to<T>(product_.a, member_),
              .x_of_columns = x_of_columns_,
              .x_of_rows = x_of_rows_,
              .row_sums = has_row_sums() ? row_sums : nullptr,
              .column_sums = has_column_sums() ? column_sums : nullptr});
  }

  /// Adds the series of `count` neighbouring outputs to their totals.
  void add_series(const Series& series, Index sum, Index count, Block& totals) const {
    if (sum == SUM_NONE) return;
    Block sums{};
    for (Index s = 0; s < series.count; ++s) {
      const T* partial = sums_ + series.start + s * series.step;
      for (Index k = 0; k < count; ++k) sums[k] += partial[k];
    }
    for (Index k = 0; k < count; ++k) totals[k] += conjugate_if(sum == SUM_CONJUGATE, sums[k]);
  }

  T diagonal_term(Index i) const {
    const Index rule = product_.terms.diagonal;
    if (rule == DIAGONAL_NONE) return {};
    if (rule == DIAGONAL_UNIT) return x(i);
    const T stored = pointer_to<T>(product_.a, member_)[column_start(product_.shape, i) + i];
    if (rule == DIAGONAL_REAL) return std::real(stored) * x(i);
    return multiply(conjugate_if(rule == DIAGONAL_CONJUGATE, stored), x(i));
  }

  void finish(Index first) const {
    const Index count = std::min(block_size, product_.outputs - first);
    Block sums{};
    if (alpha_ != T{}) {
      for (Index k = 0; k < count; ++k) sums[k] = diagonal_term(first + k);
      add_series(row_series(tiling_, partials_, first, first + count - 1), product_.terms.rows,
                 count, sums);
      add_series(column_series(tiling_, partials_, first), product_.terms.columns, count, sums);
      for (Index k = 0; k < count; ++k) sums[k] = multiply(alpha_, sums[k]);
    }
    for (Index k = 0; k < count; ++k) {
      T& y = pointer_to<T>(product_.y.address, member_)[(first + k) * product_.y.step];
      y = beta_ == T{} ? sums[k] : sums[k] + (beta_ == T{1} ? y : multiply(beta_, y));
    }
  }

  const Product& product_;
  Index member_;
  Tiling tiling_;
  Partials partials_;
  T alpha_;
  T beta_;
  T* x_of_columns_;
  T* x_of_rows_;
  T* sums_;
};

}  // namespace

void run_product(QueueImpl& queue, const Product& product) {
  with_type(product.type, [&]<class T>(T) {
    for (Index member = 0; member < product.members; ++member)
      TiledProduct<T>{queue, product, member}.run();
  });
}

}  // namespace headrace::cpu
