#pragma once

// Each fold as fields of a state, with their identities and the way that two states combine.

#include "ir/number.hpp"

namespace headrace::ir {

/// Whether `a` is further than `b` towards the min or the max. A NaN is furthest.
Value beats(Op op, Value a, Value b);

/// Each function adds the fields of a fold of `term`, and returns its result for the final state.
class Folds {
 public:
  struct Field {
    Value term;
    Value identity;
    Value combined;
    std::optional<Pass> pass;  // in a row program
  };

  /// In the graph, field k of the earlier of two states is 2k, and that of the later is 2k + 1. The
  /// earlier also stands for the final state.
  struct States {
    Number earlier;
    Number later;
  };

  /// Booleans and integers are added and multiplied in 64 bits.
  Number sum(Number term);
  Number product(Number term);

  /// A sum that starts from -0, so that a scan gives its first term unchanged.
  Number running_sum(Number term);

  /// `op` is min or max.
  Value extreme(Op op, Value term);

  /// The least `place`, an i64, of the extreme or of a NaN; -1 if there is no term.
  Value place_of_extreme(Op op, Value term, Value place);

  /// Of reals or complex numbers, over their count less `correction`. NaN unless that is positive.
  Value variance(Number term, Value correction);

  /// The same in a row program, which finds the mean first.
  Value variance_in_two_passes(Number term, Value count, Value correction, int first_pass);

  /// `combine` must keep the type of `term` and `identity`.
  Number custom(Number term, Number identity, const std::function<Number(const States&)>& combine);

  /// Makes the program a row program, whose next folds are in this pass.
  void set_pass(Pass pass) { pass_ = pass; }

  const std::vector<Field>& fields() const { return fields_; }

  /// As in Program.
  std::optional<Op> sought_extreme() const { return fields_.size() == 2 ? sought_ : std::nullopt; }

 private:
  States add_fields(Number term, Number identity);
  void set_combined(const States& states, Number combined);

  std::vector<Field> fields_;
  std::optional<Op> sought_;
  std::optional<Pass> pass_;
};

/// If a Folds::variance has its count in this field, the parts of its terms: 1 or 2. Otherwise 0.
int variance_at(const Program& program, std::size_t field);

/// A cheaper way than `combine` to fold a few terms, whose places ascend. A run starts as its first
/// term's state, and has the same fields.
struct Runs {
  Routine extend;  // as `combine`, of a run and one more term
  Routine close;   // the state of a run
};

/// The most terms in a run of a variance: its rounding error grows with them.
inline constexpr int max_variance_run = 32;

Runs runs_of(const Program& program);

}  // namespace headrace::ir
