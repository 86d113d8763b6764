// y = alpha * A x + beta * y if BY_ROWS, else the same with A', for a full rectangle.
//
// A group is a grid of threads whose height the host chooses, so short columns waste no thread. It
// sums one chunk of the terms of a block of outputs. With one chunk that is the whole job; with
// more, their sums go to scratch.
//
// Constants: BY_ROWS, GROUP_SIZE, COLUMNS, and VECTORS: whether every run of 16 bytes is aligned.

enum {
  RUN = 16 / sizeof(Element),  // a thread loads this many rows of each of its COLUMNS columns
  WARP_SHIFT = WARP_SIZE == 64 ? 6 : 5,
  SUMS_PER_THREAD = BY_ROWS ? RUN : COLUMNS,
  TERMS_PER_THREAD = BY_ROWS ? COLUMNS : RUN,
  // An occupancy target. Without one the compiler saves registers by serialising the loads.
  RESIDENT_GROUPS = (COLUMNS > 4 || COLUMNS * sizeof(Value) > 32 ? 768 : 1024) / GROUP_SIZE,
};

// With VECTORS a thread's rows are adjacent. Without, those of neighbouring threads are.
FUNCTION int row_in_step(int down, int down_shift, int r) {
  return VECTORS ? down * RUN + r : down + (r << down_shift);
}

// Where a thread's elements lie in a step. Past the last output it repeats that output's, so only
// the last step of a sum needs tests.
typedef struct {
  Index columns[COLUMNS];
  int rows[RUN];
  int first_term;
  int term_step;
} Places;

FUNCTION Places places_of_thread(Index pitch, int down_shift, int outputs) {
  const int down = thread_id() & ((1 << down_shift) - 1);
  const int across = thread_id() >> down_shift;
  const int width = GROUP_SIZE >> down_shift;
  Places places;
  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    const int column = across + c * width;
    places.columns[c] = (BY_ROWS ? column : min(column, outputs - 1)) * pitch;
  }
  UNROLL for (int r = 0; r < RUN; ++r) {
    const int row = row_in_step(down, down_shift, r);
    places.rows[r] = BY_ROWS ? min(row, outputs - (VECTORS ? RUN : 1)) : row;
  }
  places.first_term = BY_ROWS ? across : places.rows[0];
  places.term_step = BY_ROWS ? width : VECTORS ? 1 : 1 << down_shift;
  return places;
}

// Adds one step's share of `terms` terms to `sums`. `x` is at the thread's first term.
FUNCTION void add_step(ProductArguments p, Places places, bool whole, int terms,
                       GLOBAL const Element* a, GLOBAL const char* x, bool conjugate, Value* sums) {
  Value elements[COLUMNS][RUN];
  Value factors[TERMS_PER_THREAD];
  bool present[TERMS_PER_THREAD];
  UNROLL for (int k = 0; k < TERMS_PER_THREAD; ++k) {
    const int term = places.first_term + (VECTORS && !BY_ROWS ? 0 : k * places.term_step);
    present[k] = whole || term < terms;
  }
  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    GLOBAL const Element* const column = a + places.columns[c];
    unsigned words[4] = {0, 0, 0, 0};
    if (VECTORS && present[BY_ROWS ? c : 0])
      load_bytes(column + places.rows[0], 16, words, read_once(A_POLICY));
    UNROLL for (int r = 0; r < RUN; ++r) {
      elements[c][r] = VECTORS                    ? element_in_words(words, r)
                       : present[BY_ROWS ? c : r] ? load_once(column + places.rows[r])
                                                  : zero();
    }
  }
  UNROLL for (int k = 0; k < TERMS_PER_THREAD; ++k) {
    factors[k] = present[k] ? vector_get(x, p.x, X_POLICY, k * places.term_step) : zero();
  }
  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    UNROLL for (int r = 0; r < RUN; ++r) {
      const int k = BY_ROWS ? r : c;
      const Value factor = conjugate_if(conjugate, factors[BY_ROWS ? c : r]);
      sums[k] = multiply_add(elements[c][r], factor, sums[k]);
    }
  }
}

// `group_sums` has room for SUMS_PER_THREAD sums of each thread.
FUNCTION void sum_chunk(ProductArguments p, DenseSchedule s, unsigned group, GLOBAL char* a_memory,
                        GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                        GLOBAL char* beta_memory, GLOBAL Value* scratch, LOCAL Value* group_sums) {
  wait_for_previous_kernel();
  let_next_kernel_start();
  // Neighbouring groups read neighbouring memory.
  // A single product needs neither division.
  const unsigned member = p.members > 1 ? group / (s.blocks * s.chunks) : 0;
  const unsigned place = group - member * s.blocks * s.chunks;
  unsigned block = place;
  unsigned chunk = 0;
  if (s.chunks > 1) {
    // Groups that need the same chunk of x run together, so that it comes from memory only once.
    const bool blocks_first = BY_ROWS || s.blocks < s.chunks;
    block = blocks_first ? place % s.blocks : place / s.chunks;
    chunk = blocks_first ? place / s.blocks : place % s.chunks;
  }
  const int down = thread_id() & ((1 << s.down_shift) - 1);
  const int across = thread_id() >> s.down_shift;
  const int width = GROUP_SIZE >> s.down_shift;
  const int step_rows = RUN << s.down_shift;
  const int step_columns = COLUMNS * width;
  const int outputs = BY_ROWS ? step_rows : step_columns;
  const Index first_output = (Index)block * outputs;
  const int own_outputs = (int)smaller(outputs, p.outputs - first_output);
  const Index first_term = (Index)chunk * s.chunk_length;
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Index all_terms = BY_ROWS ? p.shape.columns : p.shape.rows;
  const bool conjugate = (BY_ROWS ? p.terms.rows : p.terms.columns) == SUM_CONJUGATE;

  const Places places = places_of_thread(p.shape.pitch, s.down_shift, own_outputs);
  GLOBAL const Element* a =
      matrix_at(a_memory, p.a, member) + (BY_ROWS ? first_term * p.shape.pitch + first_output
                                                  : first_output * p.shape.pitch + first_term);
  GLOBAL char* x =
      vector_from(member_at(x_memory, p.x, member), p.x, first_term + places.first_term);
  Value sums[SUMS_PER_THREAD];
  UNROLL for (int k = 0; k < SUMS_PER_THREAD; ++k) sums[k] = zero();

  // Prefetches the old y, so that its latency overlaps the loads of the matrix.
  if (s.chunks == 1 && thread_id() < own_outputs &&
      !is_zero(load_scalar(beta_memory, p.beta, member))) {
    prefetch_line(vector_from(member_at(y_memory, p.y, member), p.y, first_output + thread_id()));
  }

  const int step_terms = BY_ROWS ? step_columns : step_rows;
  int terms = is_zero(alpha) ? 0 : (int)smaller(s.chunk_length, all_terms - first_term);
  ROLLED for (; terms >= step_terms; terms -= step_terms) {
    add_step(p, places, true, terms, a, x, conjugate, sums);
    a += BY_ROWS ? step_columns * p.shape.pitch : step_rows;
    x = vector_from(x, p.x, step_terms);
  }
  if (terms > 0) add_step(p, places, false, terms, a, x, conjugate, sums);

  // Threads that share an output add within their warp, and then through local memory.
  const int height = 1 << s.down_shift;
  const int warp_height = min(height, (int)WARP_SIZE);
  UNROLL_A_LOT for (int mask = 1; mask < WARP_SIZE; mask *= 2) {
    if ((mask < warp_height) == BY_ROWS) continue;
    UNROLL for (int k = 0; k < SUMS_PER_THREAD; ++k) {
      sums[k] = add(sums[k], warp_exchange(sums[k], mask, group_sums));
    }
  }
  const int slice_shift = BY_ROWS ? max(s.down_shift, (int)WARP_SHIFT) : WARP_SHIFT;
  const int slices = BY_ROWS ? GROUP_SIZE >> slice_shift : max(height >> slice_shift, 1);
  const int slice = (BY_ROWS ? thread_id() : down) >> slice_shift;
  const bool has_sums =
      BY_ROWS ? thread_id() % WARP_SIZE < warp_height : (down & (warp_height - 1)) == 0;
  UNROLL for (int k = 0; k < SUMS_PER_THREAD; ++k) {
    const int output = BY_ROWS ? row_in_step(down, s.down_shift, k) : across + k * width;
    if (has_sums) group_sums[slice * outputs + output] = sums[k];
  }
  group_barrier();

  const Value beta = load_scalar(beta_memory, p.beta, member);
  GLOBAL char* const y = vector_from(member_at(y_memory, p.y, member), p.y, first_output);
  const Index partials = ((Index)member * s.chunks + chunk) * s.blocks * outputs + first_output;
  ROLLED for (int k = thread_id(); k < outputs; k += GROUP_SIZE) {
    Value sum = zero();
    UNROLL for (int other = 0; other < GROUP_SIZE / WARP_SIZE; ++other) {
      if (other < slices) sum = add(sum, group_sums[other * outputs + k]);
    }
    sum = conjugate_if(conjugate, sum);
    if (s.chunks > 1) {
      scratch[partials + k] = sum;
    } else if (k < own_outputs) {
      vector_set(y, p.y, Y_POLICY, k, add_scaled(alpha, sum, scaled_output(beta, y, p.y, k)));
    }
  }
}
