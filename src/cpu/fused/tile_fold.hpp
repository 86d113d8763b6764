#pragma once

#include "cpu/fused/evaluator.hpp"

namespace headrace::cpu::fused {

/// Combines the later half of some rows of `width` states with the earlier, until `wanted` remain
/// in `result`. It overwrites `states`. Too few rows are followed by the identity.
void halve_rows(Evaluator& evaluator, States result, States states, Index width, Index rows,
                Index wanted);

struct FoldAxis {
  Index extent;
  Index stride;
  Index place;  // the stride of a term's place in its fold; 0 if the axis is kept

  bool operator==(const FoldAxis&) const = default;
};

using FoldAxes = AxisList<FoldAxis>;

/// Folds some axes of the tiles of one shape, which leaves a state for each point of the others.
///
/// A built-in fold first goes down one axis, with a lane for each point of the faster ones. If
/// those would not fill vectors, either the lanes also take neighbouring terms of a fold, or the
/// tile is first transposed, whichever costs less. What is left to fold is transposed if need be,
/// so that its terms are rows, and those are halved.
class TileFold {
 public:
  /// The terms of `folds` are an operand where it lies, or with Tiling::own_order a dense tile.
  /// With no folds they are a dense tile of states.
  void plan(const Job& job, int shape, AxisSet folded, std::span<const FieldFold> folds,
            int operand);

  /// How many there are to halve.
  Index rows() const { return rows_; }

  /// The most that it puts in a field of a work area.
  Index work_bytes() const { return work_bytes_; }

  /// `terms` may be work area 0, and may be overwritten unless it is an operand. `first_place` is
  /// that of the tile's first term, whose others follow in order.
  void run(Evaluator& evaluator, States result, Index wanted_rows, States terms,
           const std::byte* limit, Index first_place) const;

 private:
  void choose(const Plan& steps, FoldAxes axes, bool is_own);

  FoldAxes planned_;
  bool is_planned_ = false;
  std::span<const FieldFold> folds_;
  std::vector<Transfer> packs_;  // for each fold, if the terms are transposed
  bool packs_terms_ = false;
  Matrices matrices_{};
  std::vector<Index> starts_, places_;
  std::vector<Transfer> turns_;  // for each field, if the states are transposed
  int turned_fields_ = 0;
  Index rows_ = 0;  // that the folds leave
  Index outputs_ = 0;
  Index work_bytes_ = 0;
};

}  // namespace headrace::cpu::fused
