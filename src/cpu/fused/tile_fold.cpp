#include "cpu/fused/tile_fold.hpp"

#include <limits>

#include "core/index_math.hpp"

namespace headrace::cpu::fused {
namespace {

void append(FoldAxes& axes, FoldAxis axis) {
  if (axis.extent == 1) return;
  FoldAxis* const last = axes.size() > 0 ? axes.end() - 1 : nullptr;
  if (last && axis.stride == last->stride * last->extent &&
      axis.place == last->place * last->extent) {
    last->extent *= axis.extent;
  } else {
    axes.push(axis);
  }
}

/// To a dense matrix whose columns are the `outputs` points of the kept axes.
Dims to_rows(const FoldAxes& axes, Index outputs, Index size) {
  Dims dims;
  std::array<Index, 2> strides{size, outputs * size};
  for (const auto& [extent, stride, place] : axes) {
    Index& next = strides[place != 0 ? 1 : 0];
    dims.push({extent, stride * size, std::exchange(next, next * extent)});
  }
  return dims;
}

/// A way down one axis, with `spread` neighbouring places of it in each row.
struct Descent {
  int axis = 0;
  Index inner = 1;  // the points of the faster axes
  Index spread = 1;
  Index cost = std::numeric_limits<Index>::max();
};

/// Rough costs, in eighths of a cycle.
struct FoldCosts {
  Index lanes = 1;
  Index vector = 0;   // of folding one
  Index state = 0;    // of transposing and combining one
  Index halving = 0;  // of a call of `combine`
};

/// The tile has `terms` for each of `outputs`. Only a thread's own memory may have rows of under a
/// vector.
Descent best_descent(const FoldAxes& axes, Index terms, Index outputs, const FoldCosts& costs,
                     bool is_own) {
  Descent best;
  Index inner = 1;
  for (int k = 0; k < axes.size(); inner *= axes[k++].extent) {
    const auto [extent, stride, place] = axes[k];
    const bool is_dense = stride == inner;
    for (Index vectors = 0; place != 0 && vectors <= 4; vectors = std::max<Index>(2 * vectors, 1)) {
      Index spread = std::max(vectors * costs.lanes / inner, Index{1});
      if (vectors > 0 && spread * inner < costs.lanes) ++spread;
      if (extent > spread * max_rows) spread *= detail::divide_up(extent, spread * max_rows);
      if (spread > extent || (spread > 1 && !is_dense) || (spread * inner < costs.lanes && !is_own))
        continue;
      const Index members = terms * outputs / (inner * extent);
      const Index lanes = members * detail::divide_up(spread * inner, costs.lanes);
      const Index left = terms / extent * spread;
      Index cost =
          detail::round_up(lanes, 4) * (detail::divide_up(extent, spread) + 6) * costs.vector;
      if (left > 1)
        cost += left * outputs * costs.state + (detail::log2_floor(left - 1) + 1) * costs.halving;
      if (cost < best.cost) best = {k, inner, spread, cost};
    }
    if (!is_dense) break;
  }
  return best;
}

}  // namespace

void halve_rows(Evaluator& evaluator, States result, States states, Index width, Index rows,
                Index wanted) {
  while (rows > wanted) {
    const Index kept = std::max(detail::power_of_two_below(rows - 1), wanted);
    const bool fills_result = kept == wanted && rows == 2 * kept;
    evaluator.combine(fills_result ? result : states, states, states + kept * width,
                      (rows - kept) * width);
    if (fills_result) return;
    rows = kept;
  }
  evaluator.copy(result, states, rows * width);
  if (rows < wanted) evaluator.identity(result + rows * width, (wanted - rows) * width);
}

void TileFold::plan(const Job& job, int shape, AxisSet folded, std::span<const FieldFold> folds,
                    int operand) {
  const Tiling& tiling = job.tiling;
  FoldAxes axes;
  std::array<Index, 2> points{1, 1};  // kept and folded
  for (int k = 0; k < tiling.rank(); ++k) {
    const Index extent = tiling.side(k, shape);
    const unsigned is_folded = folded >> k & 1;
    append(axes, {extent, operand >= 0 ? tiling.axis(k).strides[operand] : points[0] * points[1],
                  is_folded * points[1]});
    points[is_folded] *= extent;
  }
  if (is_planned_ && folds.data() == folds_.data() && axes == planned_) return;
  is_planned_ = false;  // A table may find no memory.
  folds_ = folds;
  outputs_ = points[0];
  rows_ = points[1];
  choose(job.plan, axes, operand < 0);
  planned_ = axes;
  is_planned_ = true;
}

void TileFold::choose(const Plan& steps, FoldAxes axes, bool is_own) {
  const std::span<const FieldFold> folds = folds_;
  work_bytes_ = 0;
  if (!folds.empty()) {
    const auto combine_steps = steps.merge ? 3 : std::ssize(steps.combine.steps);
    FoldCosts costs{1, 0, steps.widest_field * (std::ssize(steps.field_sizes) + combine_steps) / 3,
                    100 + 100 * combine_steps};
    Index term_bytes = 0;
    for (const FieldFold& fold : folds) {
      costs.lanes = std::max(costs.lanes, fold.columns.lanes);
      costs.vector += fold.columns.kind >= ColumnFold::Kind::place_of_extreme ? 20 : 8;
      term_bytes += size_of(fold.columns.stored);
    }
    Descent descent = best_descent(axes, rows_, outputs_, costs, is_own);
    const Index packing = 800 + rows_ * outputs_ * term_bytes / 2;
    packs_terms_ = false;
    if (descent.cost > packing) {
      FoldAxes packed;
      append(packed, {outputs_, 1, 0});
      packed.push({rows_, outputs_, 1});
      const Descent other = best_descent(packed, rows_, outputs_, costs, true);
      packs_terms_ = other.cost < descent.cost - packing;
      if (packs_terms_) {
        if (packs_.size() < folds.size()) packs_.resize(folds.size());
        for (std::size_t k = 0; k < folds.size(); ++k) {
          const Index size = size_of(folds[k].columns.stored);
          packs_[k].plan(to_rows(axes, outputs_, size), size);
        }
        work_bytes_ = rows_ * outputs_ * term_bytes;
        axes = packed;
        descent = other;
      }
    }

    const FoldAxis down = axes[descent.axis];
    starts_.assign(1, 0);
    for (int k = descent.axis + 1; k < axes.size(); ++k)
      repeat_along(starts_, axes[k].extent, axes[k].stride);
    matrices_ = {starts_, down.extent / descent.spread, down.stride * descent.spread,
                 descent.inner * descent.spread, down.extent % descent.spread * descent.inner};
    matrices_.row_places = down.place * descent.spread;
    rows_ = rows_ / down.extent * descent.spread;
    axes[descent.axis].extent = descent.spread;
    if (rows_ > 1 && folds[0].columns.kind == ColumnFold::Kind::place_of_extreme) {
      places_.assign(1, 0);
      for (const FoldAxis& axis : axes) repeat_along(places_, axis.extent, axis.place);
      matrices_.places = places_.data();
    }
    for (Index dense = 1; FoldAxis & axis : axes)
      axis.stride = std::exchange(dense, dense * axis.extent);
  }

  work_bytes_ = std::max(work_bytes_, rows_ * outputs_ * steps.widest_field);
  const auto is_in_order = [](const Dim& dim) { return dim.extent == 1 || dim.from == dim.to; };
  turned_fields_ = std::ranges::all_of(to_rows(axes, outputs_, 1), is_in_order)
                       ? 0
                       : static_cast<int>(steps.field_sizes.size());
  if (std::ssize(turns_) < turned_fields_) turns_.resize(turned_fields_);
  for (int k = 0; k < turned_fields_; ++k)
    turns_[k].plan(to_rows(axes, outputs_, steps.field_sizes[k]), steps.field_sizes[k]);
}

void TileFold::run(Evaluator& evaluator, States result, Index wanted_rows, States terms,
                   const std::byte* limit, Index first_place) const {
  Prefetcher& prefetcher = evaluator.prefetcher();
  const std::byte* const own_limit = evaluator.spare();
  const bool is_last = !folds_.empty() && rows_ == wanted_rows && turned_fields_ == 0;
  States states = folds_.empty() ? terms : is_last ? result : evaluator.work(2);
  for (std::size_t k = 0; k < folds_.size(); ++k) {
    const auto& [field, source, columns, running] = folds_[k];
    const std::byte* const from = evaluator.field(terms, field);
    std::byte* const packed = evaluator.work(1).first;
    if (packs_terms_) packs_[k].run(packed, from, limit, prefetcher);
    Matrices matrices = matrices_;
    matrices.first_place = first_place;
    columns.loop(columns, evaluator.field(states, field), states.pitch,
                 packs_terms_ ? packed : from, packs_terms_ ? own_limit : limit, matrices,
                 prefetcher);
  }
  for (int k = 0; k < turned_fields_; ++k) {
    turns_[k].run(evaluator.field(evaluator.work(1), k), evaluator.field(states, k), own_limit,
                  prefetcher);
  }
  if (turned_fields_ > 0) states = evaluator.work(1);
  if (!is_last) halve_rows(evaluator, result, states, outputs_, rows_, wanted_rows);
}

}  // namespace headrace::cpu::fused
