// A large product has the steps of kernels/level2/product/tile_product.cl: tiles leave partial sums
// in scratch, and those are added in a fixed order.

#include "cpu/level2/tile_product.hpp"

#include <algorithm>
#include <array>

#include "cpu/level2/block_sums.hpp"
#include "cpu/level2/product_member.hpp"
#include "cpu/parallel.hpp"
#include "problems/tiling.hpp"
#include "tuning/run.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// Row sums are added in blocks that no tile's edge crosses.
constexpr Index block_size = TILE_ALIGNMENT;

/// A panel is a whole number of the passes of block_sums.
constexpr Index column_unit = 8;

/// Tiles are tall, because the prefetcher restarts at every column, but their x and row sums fit in
/// L2.
Tiling choose_tiling(const Shape& shape, Index element_bytes) {
  const Index run_bytes =
      std::clamp<Index>(power_of_two_below(shape.rows / 2) * element_bytes, 32 << 10, 128 << 10);
  const Index rows =
      std::clamp(power_of_two_above(shape.rows), block_size, run_bytes / element_bytes);
  const double bytes = referenced_elements(shape) * static_cast<double>(element_bytes);
  // A matrix that fits in cache is done too soon for dynamic load balancing. So it gets few panels,
  // whose folded pairs are equal shares; more would only add partial sums.
  if (!outgrows_cache(bytes) && shape.rows <= rows) {
    const Index panels = std::clamp<Index>(static_cast<Index>(bytes) / (4 << 10), 8, 32);
    return make_tiling(shape, rows, round_up(divide_up(shape.columns, panels), column_unit));
  }
  // The narrowest panels whose partial row sums stay near 2% of a triangle's bytes. They widen once
  // there are plenty.
  const Index thrifty = std::clamp<Index>(power_of_two_below(shape.columns / 256), 96, 256);
  // A tall matrix still needs enough panels to share out evenly.
  const Index columns = std::min(thrifty, round_up(divide_up(shape.columns, 8), block_size));
  // Short columns need wide panels, or a task is too small.
  const Index task_bytes = std::clamp<Index>(
      power_of_two_below(shape.columns / 64) * rows * element_bytes, 64 << 10, 1 << 20);
  return make_tiling(shape, rows, std::max(columns, task_bytes / (rows * element_bytes)));
}

Tiling tuned_tiling(const Product& product, const tuning::Settings& settings) {
  const Tiling usual = choose_tiling(product.shape, size_of(compute_type(product.type)));
  if (settings.values == tuning::Settings{}.values) return usual;
  const Index rows = settings.get(tuning::Knob::tile_rows, 1 << usual.row_shift);
  return make_tiling(product.shape,
                     std::clamp(power_of_two_above(product.shape.rows), block_size, rows),
                     settings.get(tuning::Knob::tile_columns, static_cast<int>(usual.panel_width)));
}

template <class Stored>
class TiledProduct {
  using T = Wide<Stored>;

 public:
  TiledProduct(QueueImpl& queue, const Kernels& kernels, const Product& product, Index member,
               const Tiling& tiling, double bytes)
      : product_{product},
        member_{product, kernels.elementwise, member},
        sum_block_{kernels.sum.of(product.terms)},
        tiling_{tiling},
        partials_{make_partials(tiling_, product.terms)},
        from_memory_{outgrows_cache(bytes)} {
    const Index copied = x_is_contiguous(product) ? 0 : input_count(product);
    sums_ = static_cast<T*>(queue.scratch((partials_.size + copied) * Index{sizeof(T)}));
    x_copy_ = sums_ + partials_.size;
    x_ = copied > 0 ? x_copy_ : member_.x();
  }

  void run() const {
    const double bytes = referenced_elements(product_.shape) * sizeof(Stored);
    const int threads = threads_for(bytes);
    if (member_.has_sums() && !x_is_contiguous(product_)) copy_x();
    const Index slots = member_.has_sums() ? slot_count(tiling_) : 0;
    // Threads take runs of tiles if the matrix comes from memory or fits their private caches, and
    // single tiles if it lies in the shared cache.
    const bool is_in_shared_cache = !from_memory_ && bytes > threads * own_cache_bytes;
    parallel_for(threads, slots, is_in_shared_cache ? 1 : run_of_tasks(threads, slots, bytes),
                 [this](Index slot, int) { sum_slot(slot); });
    const Index outputs_per_task =
        std::min(most_outputs, round_up(divide_up(product_.outputs, threads), block_size));
    const Index tasks = divide_up(product_.outputs, outputs_per_task);
    parallel_for(threads, tasks, divide_up(tasks, 4 * Index{threads}), [&](Index k, int) {
      finish({k * outputs_per_task, std::min(product_.outputs, (k + 1) * outputs_per_task)});
    });
  }

 private:
  static constexpr Index most_outputs = 8 * block_size;

  void copy_x() const {
    constexpr Index run = 1 << 14;
    const Index count = input_count(product_);
    parallel_for(threads_for(static_cast<double>(count) * sizeof(T)), divide_up(count, run),
                 [&](Index k) {
                   member_.gather_x(k * run, std::min(count, (k + 1) * run), x_copy_ + k * run);
                 });
  }

  void sum_slot(Index slot) const {
    const Tile tile =
        tile_in_slot(tiling_, slot / tiling_.slots_per_pair, slot % tiling_.slots_per_pair);
    if (tile.rows == 0) return;
    T* const row_sums = sums_ + row_sums_of_tile(partials_, tile);
    T* const column_sums = sums_ + column_sums_of_slot(tiling_, partials_, slot);
    if (product_.sums_rows()) clear(row_sums, round_up(tile.rows, block_size));
    if (product_.sums_columns()) clear(column_sums, tile.columns);
    sum_block_(product_.shape, product_.terms,
               {.a = member_.a(),
                .row = tile.row,
                .rows = tile.rows,
                .column = tile.column,
                .columns = tile.columns,
                .x_of_columns = x_ + product_.column_shift + tile.column,
                .x_of_rows = x_ + product_.row_shift + tile.row,
                .row_sums = row_sums,
                .column_sums = column_sums});
  }

  /// Adds the series of `count` neighbouring outputs to their totals.
  void add_series(const Series& series, Index count, T* totals) const {
    for (Index s = 0; s < series.count; ++s) {
      const T* const partial = sums_ + series.start + s * series.step;
      for (Index k = 0; k < count; ++k) totals[k] += partial[k];
    }
  }

  void add_partials(Range outputs, T* totals) const {
    const auto in_steps = [&](Index shift, Index length, Index step, const auto& series_of) {
      const Index first = outputs.first - shift;
      const Index end = std::min(outputs.end - shift, length);
      for (Index k = std::max<Index>(first, 0); k < end;) {
        const Index count = std::min(end - k, step - k % step);
        add_series(series_of(k, k + count - 1), count, totals + (k - first));
        k += count;
      }
    };
    if (product_.sums_rows()) {
      in_steps(product_.row_shift, product_.shape.rows, block_size,
               [&](Index i, Index last) { return row_series(tiling_, partials_, i, last); });
    }
    if (product_.sums_columns()) {
      in_steps(product_.column_shift, product_.shape.columns, tiling_.panel_width,
               [&](Index j, Index) { return column_series(tiling_, partials_, j); });
    }
  }

  /// Reads only the elements of x that match its outputs, so y may be x.
  void finish(Range outputs) const {
    const Index first = outputs.first;
    const Index count = outputs.size();
    alignas(64) std::array<T, most_outputs> totals{};
    if (member_.has_sums()) {
      add_partials(outputs, totals.data());
      member_.add_main_diagonal(first, count, x_ + first, totals.data());
    }
    member_.store_outputs(first, count, totals.data());
  }

  const Product& product_;
  ProductMember<Stored> member_;
  SumBlock sum_block_;
  Tiling tiling_;
  Partials partials_;
  bool from_memory_;  // the batch outgrows any cache
  T* sums_;
  T* x_copy_;
  const T* x_;
};

}  // namespace

void run_in_tiles(QueueImpl& queue, const Kernels& kernels, const Product& product, double bytes) {
  const auto run = [&](const tuning::Settings& settings) {
    const Tiling tiling = tuned_tiling(product, settings);
    with_stored_type(product.type, [&]<class Stored>(Stored) {
      for (Index member = 0; member < product.members; ++member)
        TiledProduct<Stored>{queue, kernels, product, member, tiling, bytes}.run();
    });
  };
  product.is_mirrored() ? run_tuned(queue, tuning::Family::mirrored_product, product, run)
                        : run({});
}

}  // namespace headrace::cpu
