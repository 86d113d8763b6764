#include "cpu/fused/thin_product.hpp"

#include "cpu/fused/simd/tile_sums.hpp"
#include "cpu/fused/tree.hpp"

namespace headrace::cpu::fused {
namespace {

/// With fewer rows in a block, copying the thin factor costs as much as the products.
constexpr Index least_rows = 8;

/// A block with fewer terms does not repay its set-up.
constexpr Index least_terms = 1024;

/// Moves to `place` the longest axis along which only one factor moves. Says whether there is one.
bool bring_own_axis(detail::Space& kept, int factor, int place) {
  const auto own_extent = [&](const Axis& axis) {
    return axis.strides[factor] != 0 && axis.strides[1 - factor] == 0 ? axis.extent : 0;
  };
  Axis* const first = kept.axes.data() + place;
  Axis* const own = std::ranges::max_element(first, kept.axes.data() + kept.rank, {}, own_extent);
  std::rotate(first, own, own + 1);
  return own_extent(*first) > 0;
}

}  // namespace

bool run_thin_product(Executor& executor, Job& job, const detail::Reduction& reduction,
                      double bytes) {
  if (!job.plan.dot_product || reduction.folded.rank > 1 || reduction.kept.rank < 2) return false;
  const Type type = job.bound.program->operands[0].type;
  const TileSums sum_tile = type == job.bound.program->fields[0] ? tile_sums_for(type) : nullptr;
  detail::Space kept = reduction.kept;
  if (!sum_tile || !bring_own_axis(kept, 0, 0) || !bring_own_axis(kept, 1, 1)) return false;
  const int thin = kept.axes[0].extent <= kept.axes[1].extent ? 0 : 1;
  if (thin == 1) std::swap(kept.axes[0], kept.axes[1]);
  const Axis& across = kept.axes[0];
  const Axis& down = kept.axes[1];
  const Axis& along = reduction.folded.axes[0];

  // Long folds get small blocks, so that there are several for threads to share.
  const Index rows =
      std::min({down.extent, max_block_size / across.extent, along.extent < 64 ? Index{256} : 64});
  if (rows < least_rows || rows * across.extent * along.extent < least_terms) return false;
  const Blocks outputs = Blocks::of_rows(axes_of(kept), rows);
  job.lay_out(job.term_inputs, job.operands, {&outputs}, outputs);

  const Index size = size_of(type);
  const auto fold = [&](Evaluator& evaluator, const Cursor& block, Range range) {
    Tree tree{evaluator, block.elements()};
    for (Index first = range.first * tile_depth; first < range.end * tile_depth;
         first += tile_depth) {
      const auto factor = [&](int k, const Axis& own, Index count) {
        const Index offset = block.offsets()[k] + first * along.strides[k];
        return Factor{job.accesses[k].first + offset * size, count, own.strides[k],
                      along.strides[k]};
      };
      sum_tile(evaluator.field(tree.next_leaf(), 0),
               factor(1 - thin, down, block.elements() / across.extent),
               factor(thin, across, across.extent), std::min(tile_depth, along.extent - first));
      tree.add_leaf();
    }
    return tree.root();
  };
  const Pieces pieces{outputs.count, detail::divide_up(along.extent, tile_depth), 64, 8};
  fold_blocks(executor, job, bytes, outputs, pieces, fold);
  return true;
}

}  // namespace headrace::cpu::fused
