// x = inverse(T) x by substitution, in blocks of BLOCK unknowns.
//
// Unknowns are numbered in the order they are solved, so T is always lower triangular here. For a
// block, a group subtracts the terms of the earlier blocks, and then one warp substitutes.
//
// In a chained solve each block has its own group, and all of them stream the matrix at once. A
// group posts its unknowns to a status array, on which later groups spin, as in a scan's look-back.
// Groups take their blocks from an atomic counter, so a group waits only for ones that have
// started. Each 64-bit entry holds a word and a ready flag, so posting needs no fence.
//
// Constants: BLOCK, a multiple of WARP_SIZE if there are shuffles, and SLICES.

enum {
  GROUP_SIZE = BLOCK * SLICES,
  TERMS_PER_THREAD = BLOCK / SLICES,
  ROWS_PER_LANE = (BLOCK + WARP_SIZE - 1) / WARP_SIZE,
  STATUS_START = 16,  // the counter has the first line to itself
};

FUNCTION bool is_transposed(SolveArguments p) { return p.terms.rows == SUM_NONE; }

// The matrix's index of unknown k.
FUNCTION Index index_of(SolveArguments p, Index k) {
  return (p.shape.above < 0) != is_transposed(p) ? k : p.shape.rows - 1 - k;
}

FUNCTION Index position_of(SolveArguments p, Index row, Index column) {
  const Index i = index_of(p, is_transposed(p) ? column : row);
  return column_start(p.shape, index_of(p, is_transposed(p) ? row : column)) + i;
}

// How many unknowns before its own an equation holds.
FUNCTION Index reach_of(SolveArguments p) { return larger(p.shape.below, p.shape.above); }

// T(row, column + k * SLICES) for each k, or zero outside the band and the first `width` columns.
FUNCTION void load_terms(SolveArguments p, GLOBAL const Value* a, Index row, Index column,
                         int width, Value* terms) {
  const bool conjugate = p.terms.rows == SUM_CONJUGATE || p.terms.columns == SUM_CONJUGATE;
  const int first = (int)larger(row - reach_of(p) - column, 0);
  const int end = row < p.shape.rows ? width : 0;
  // A position is quadratic in the column, so two differences give them all.
  Index position = position_of(p, row, column);
  Index step = position_of(p, row, column + SLICES) - position;
  const int growth = is_transposed(p) ? 0 : (int)p.shape.curve * SLICES * SLICES;
  UNROLL for (int k = 0; k < TERMS_PER_THREAD; ++k) {
    const bool present = k * SLICES >= first && k * SLICES < end;
    terms[k] = conjugate_if(conjugate, present ? load_value(a + position, A_POLICY) : zero());
    position += step;
    step += growth;
  }
}

FUNCTION void post(GLOBAL Index* status, Index k, Value value) {
  unsigned words[VALUE_WORDS];
  to_words(value, words);
  UNROLL for (int w = 0; w < VALUE_WORDS; ++w) {
    ((volatile GLOBAL Index*)status)[k * VALUE_WORDS + w] = (Index)1 << 32 | words[w];
  }
}

// Spins until unknown k is ready. Groups that are not next in line back off between polls, to leave
// the cache's bandwidth to the one that is.
FUNCTION Value receive(GLOBAL Index* status, Index k, bool urgent) {
  unsigned words[VALUE_WORDS];
  for (;;) {
    Index flags = -1;
    UNROLL for (int w = 0; w < VALUE_WORDS; ++w) {
      const Index posted = ((volatile GLOBAL Index*)status)[k * VALUE_WORDS + w];
      words[w] = (unsigned)posted;
      flags &= posted;
    }
    if (flags >> 32 != 0) return from_words(words);
    if (!urgent) pause_briefly();
  }
}

// Where the diagonal block keeps (row, column), for row > column. Other rows land inside it too.
FUNCTION int in_triangle(int row, int column) {
  return (column * (2 * BLOCK - column - 3) >> 1) + row;
}

// Whether its reciprocal may overflow, or lose digits.
FUNCTION bool is_extreme(Value diagonal) {
  return largest_part(diagonal) < LEAST_MODERATE || largest_part(diagonal) > MOST_MODERATE;
}

// Lane `owner` has `candidate` as the unknown of its row in `part`. Takes that unknown's terms from
// the later rows, and returns it.
FUNCTION Value eliminate(LOCAL const Value* triangle, int part, int owner, Value candidate,
                         Value* rows, LOCAL Value* workspace) {
  const int lane = min(thread_id() % WARP_SIZE, BLOCK - 1);
  const Value solved = warp_broadcast(candidate, owner, workspace);
  UNROLL for (int r = part; r < ROWS_PER_LANE; ++r) {
    rows[r] = multiply_add(triangle[in_triangle(r * WARP_SIZE + lane, part * WARP_SIZE + owner)],
                           solved, rows[r]);
  }
  return solved;
}

// A lane holds rows lane, lane + WARP_SIZE, ... of the right-hand side, and ends with their
// unknowns. One warp runs this alone, so every instruction counts: a solved row saves its unknown,
// and its sum then goes on collecting garbage, which saves a test.
//
// A factor is the reciprocal of the row's diagonal element, or that element itself if its bit is
// set in `divides`. Unless `may_divide`, no lane has such a bit.
FUNCTION void substitute(LOCAL const Value* triangle, const Value* factors, int divides,
                         bool may_divide, Value* rows, LOCAL Value* workspace) {
  enum { OWNERS = WARP_SIZE < BLOCK ? WARP_SIZE : BLOCK };
  const int lane = min(thread_id() % WARP_SIZE, BLOCK - 1);
  UNROLL for (int part = 0; part < ROWS_PER_LANE; ++part) {
    Value unknown = zero();
    if (may_divide) {
      ROLLED for (int owner = 0; owner < OWNERS; ++owner) {
        const Value candidate = (divides >> part & 1) != 0 ? divide(rows[part], factors[part])
                                                           : multiply(rows[part], factors[part]);
        const Value solved = eliminate(triangle, part, owner, candidate, rows, workspace);
        if (lane == owner) unknown = solved;
      }
    } else {
      UNROLL_A_LOT for (int owner = 0; owner < OWNERS; ++owner) {
        const Value solved =
            eliminate(triangle, part, owner, multiply(rows[part], factors[part]), rows, workspace);
        if (lane == owner) unknown = solved;
      }
    }
    rows[part] = unknown;
  }
}

// Whether any lane of the warp has a bit set. Always true where warps may not diverge.
FUNCTION bool warp_may_have(unsigned bits) {
#if SHUFFLES
  if (WARPS_MAY_DIVERGE) {
    UNROLL for (int mask = WARP_SIZE / 2; mask > 0; mask /= 2) bits |= shuffle_xor(bits, mask);
    return bits != 0;
  }
#endif
  return true;
}

KERNEL(GROUP_SIZE)
void solve_blocks(FIRST_GROUP SolveArguments p, GLOBAL char* a_memory, GLOBAL char* x_memory,
                  GLOBAL Index* scratch) {
  LOCAL_ARRAY Value triangle[BLOCK * (BLOCK - 1) / 2 + 1];  // negated
  LOCAL_ARRAY Value known[2 * BLOCK];
  LOCAL_ARRAY Value slice_sums[GROUP_SIZE];
  LOCAL_ARRAY unsigned ticket[1];

  wait_for_previous_kernel();
  if (thread_id() == 0) ticket[0] = p.chained ? draw_ticket((GLOBAL unsigned*)scratch) : group_id();
  group_barrier();
  const Index member = p.chained ? ticket[0] / (unsigned)p.blocks : ticket[0];
  const Index first_block = p.chained ? ticket[0] % (unsigned)p.blocks : 0;
  GLOBAL const Value* const a = matrix_at(a_memory, p.a, member);
  GLOBAL char* const x = member_at(x_memory, p.x, member);
  GLOBAL Index* const status = scratch + STATUS_START + member * p.blocks * BLOCK * VALUE_WORDS;
  const bool unit = p.terms.diagonal == DIAGONAL_UNIT;

  ROLLED for (Index block = first_block; block < (p.chained ? first_block + 1 : p.blocks);
              ++block) {
    const Index top = block * BLOCK;
    // The shift gives 0. Without it the compiler finds addresses before the loop, and spills them.
    const int thread = thread_id() + (int)(block >> 62);
    // Neighbouring threads read neighbouring memory.
    const int row = is_transposed(p) ? thread / SLICES : thread % BLOCK;
    const int slice = is_transposed(p) ? thread % SLICES : thread / BLOCK;
    Value terms[TERMS_PER_THREAD];
    load_terms(p, a, top + row, top + slice, row - slice, terms);
    UNROLL for (int k = 0; k < TERMS_PER_THREAD; ++k) {
      const int column = slice + k * SLICES;
      if (column < row) triangle[in_triangle(row, column)] = scale(-1, terms[k]);
    }
    Value rows[ROWS_PER_LANE];
    Value factors[ROWS_PER_LANE];
    int divides = 0;
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      const Index k = top + r * WARP_SIZE + thread_id();
      const bool exists = thread_id() < WARP_SIZE && k < smaller(top + BLOCK, p.shape.rows);
      rows[r] = exists ? vector_get(x, p.x, X_POLICY, index_of(p, k)) : zero();
      const Value stored =
          exists && !unit ? load_value(a + position_of(p, k, k), A_POLICY) : from_real(1);
      const Value diagonal = conjugate_if(p.terms.diagonal == DIAGONAL_CONJUGATE, stored);
      // Testing the reciprocal keeps the compiler from finding it later, when groups wait for it.
      const Value inverse = reciprocal(diagonal);
      const bool is_divisor = is_extreme(diagonal) || is_extreme(inverse);
      factors[r] = is_divisor ? diagonal : inverse;
      divides |= is_divisor << r;
    }
    const bool may_divide = warp_may_have(divides);

    Value sums[2] = {zero(), zero()};
    ROLLED for (Index source = larger(top - reach_of(p), 0) / BLOCK; source < block; ++source) {
      load_terms(p, a, top + row, source * BLOCK + slice, BLOCK, terms);
      LOCAL Value* const values = known + source % 2 * BLOCK;
      const Index k = source * BLOCK + thread_id();
      if (thread_id() < BLOCK) {
        values[thread_id()] = p.chained ? receive(status, k, block - source <= 2)
                                        : vector_get(x, p.x, X_POLICY, index_of(p, k));
      }
      group_barrier();
      UNROLL for (int t = 0; t < TERMS_PER_THREAD; ++t) {
        sums[t % 2] = multiply_add(terms[t], values[slice + t * SLICES], sums[t % 2]);
      }
    }
    slice_sums[slice * BLOCK + row] = scale(-1, add(sums[0], sums[1]));
    group_barrier();

    if (!WARPS_MAY_DIVERGE || thread_id() < WARP_SIZE) {
      UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
        const int own = min(r * WARP_SIZE + thread_id() % WARP_SIZE, BLOCK - 1);
        UNROLL for (int t = 0; t < SLICES; ++t) rows[r] = add(rows[r], slice_sums[t * BLOCK + own]);
      }
      // The usual way comes first, with no test before it, since later groups wait for its result.
      Value sides[ROWS_PER_LANE];
      UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) sides[r] = rows[r];
      if (SHUFFLES && WARPS_MAY_DIVERGE) substitute(triangle, factors, 0, false, rows, known);
      if (may_divide) {
        UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) rows[r] = sides[r];
        substitute(triangle, factors, divides, true, rows, known);
      }
    }
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      const Index k = top + r * WARP_SIZE + thread_id();
      if (thread_id() >= WARP_SIZE || k >= smaller(top + BLOCK, p.shape.rows)) continue;
      if (p.chained) post(status, k, rows[r]);
      vector_set(x, p.x, X_POLICY, index_of(p, k), rows[r]);
    }
    group_barrier_with_global();
  }
}

KERNEL(GROUP_SIZE)
void clear_status(FIRST_GROUP Index size, GLOBAL Index* scratch) {
  let_next_kernel_start();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  if (k < size) scratch[k] = 0;
}
