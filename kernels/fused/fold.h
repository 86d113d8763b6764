// What the kernels of reductions share.
//
// Constants: IN_RUNS: a thread meets its terms in the order of their places, as a run needs.

FUNCTION State extended(Operands p, State run, State term) {
  return IN_RUNS ? extend_run(p.scalars, run, term) : combine(p.scalars, run, term);
}

FUNCTION State closed(Operands p, State run) { return IN_RUNS ? close_run(p.scalars, run) : run; }

// Gives each thread of a fold the states of them all. `others` is room for `count` states.
FUNCTION void combine_across_threads(Operands p, Role role, State* states, int count,
                                     LOCAL unsigned* workspace, State* others) {
  ROLLED for (int mask = role.first_mask; mask < role.first_mask * role.places; mask *= 2) {
    exchange(states, count, mask, workspace, others);
    UNROLL for (int s = 0; s < count; ++s) states[s] = combine(p.scalars, states[s], others[s]);
  }
}

// The fold of the states that an output's splits have stored, `stride` apart.
FUNCTION State fold_splits_of(Operands p, Role role, GLOBAL const unsigned* scratch, Index output,
                              unsigned splits, Index stride, LOCAL unsigned* workspace) {
  // Mesa's compiler crashes on a subscript of a struct's address.
  State total[1] = {fold_stored_states(p, role, scratch, output, splits, stride)};
  State other[1];
  combine_across_threads(p, role, total, 1, workspace, other);
  return total[0];
}
