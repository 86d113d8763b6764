// y = alpha * A x + beta * y if BY_ROWS, else the same with A', for a full rectangle.
//
// A group is a grid of threads whose height the host chooses, so short columns waste no thread. It
// sums one chunk of the terms of a block of outputs. With one chunk that is the whole job; with
// more, add_chunks adds their sums in order.
//
// Constants: BY_ROWS, GROUP_SIZE, COLUMNS, and VECTORS: whether every run of 16 bytes is aligned.

enum {
  RUN = 16 / sizeof(Element),  // a thread loads this many rows of each of its COLUMNS columns
  LANE_SHIFT = LANES == 64 ? 6 : 5,
  SUMS_PER_THREAD = BY_ROWS ? RUN : COLUMNS,
};

// With VECTORS a thread's rows are adjacent. Without, those of neighbouring threads are.
FUNCTION int row_in_step(int down, int down_shift, int r) {
  return VECTORS ? down * RUN + r : down + (r << down_shift);
}

// The rows of one column, from the step's first. Only the first `rows` of them exist.
FUNCTION void load_run(GLOBAL const Element* column, int down, int down_shift, int rows,
                       Value* run) {
  unsigned words[4] = {0, 0, 0, 0};
  if (VECTORS && down * RUN < rows) load_words_streaming(column + down * RUN, words, 4);
  UNROLL for (int r = 0; r < RUN; ++r) {
    const int i = row_in_step(down, down_shift, r);
    run[r] = VECTORS ? element_in_words(words, r) : i < rows ? load_streaming(column + i) : zero();
  }
}

// Folds `size` sums onto the first `outputs`. Both are powers of two.
FUNCTION void fold_sums(LOCAL Value* sums, int size, int outputs) {
  group_barrier();
  ROLLED for (int kept = size / 2; kept >= outputs; kept /= 2) {
    ROLLED for (int k = thread_id(); k < kept; k += GROUP_SIZE) {
      sums[k] = add(sums[k], sums[k + kept]);
    }
    group_barrier();
  }
}

// Left to itself the compiler saves registers by waiting for each load before the next.
RESIDENT_KERNEL(GROUP_SIZE, (COLUMNS > 4 || sizeof(Value) > 8 ? 768 : 1024) / GROUP_SIZE)
void sum_chunks(ProductArguments p, DenseSchedule s, GLOBAL char* a_memory, GLOBAL char* x_memory,
                GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                GLOBAL Value* scratch) {
  LOCAL_ARRAY Value group_sums[GROUP_SIZE * SUMS_PER_THREAD];

  let_next_kernel_start();
  // Neighbouring groups read neighbouring memory.
  // Most calls need neither division.
  const unsigned member = p.members > 1 ? group_id() / (s.blocks * s.chunks) : 0;
  const unsigned place = group_id() - member * s.blocks * s.chunks;
  unsigned block = place;
  unsigned chunk = 0;
  if (s.chunks > 1) {
    block = BY_ROWS ? place % s.blocks : place / s.chunks;
    chunk = BY_ROWS ? place / s.blocks : place % s.chunks;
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

  GLOBAL const Element* a = matrix_at(a_memory, p.a, member) + across * p.shape.pitch +
                            (BY_ROWS ? first_term * p.shape.pitch + first_output
                                     : first_output * p.shape.pitch + first_term);
  GLOBAL char* x = vector_from(member_at(x_memory, p.x, member), p.x, first_term);
  Value sums[SUMS_PER_THREAD];
  UNROLL for (int k = 0; k < SUMS_PER_THREAD; ++k) sums[k] = zero();

  const int step_terms = BY_ROWS ? step_columns : step_rows;
  int terms = is_zero(alpha) ? 0 : (int)smaller(s.chunk_length, all_terms - first_term);
  ROLLED for (; terms > 0; terms -= step_terms) {
    const int rows = BY_ROWS ? own_outputs : terms;
    const int columns = BY_ROWS ? terms : own_outputs;
    Value elements[COLUMNS][RUN];
    Value factors[BY_ROWS ? COLUMNS : RUN];
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      load_run(a + c * width * p.shape.pitch, down, s.down_shift,
               across + c * width < columns ? rows : 0, elements[c]);
    }
    UNROLL for (int k = 0; k < (BY_ROWS ? COLUMNS : RUN); ++k) {
      const int term = BY_ROWS ? across + k * width : row_in_step(down, s.down_shift, k);
      factors[k] = conjugate_if(conjugate, term < terms ? vector_get(x, p.x, term) : zero());
    }
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      UNROLL for (int r = 0; r < RUN; ++r) {
        const int k = BY_ROWS ? r : c;
        sums[k] = multiply_add(elements[c][r], factors[BY_ROWS ? c : r], sums[k]);
      }
    }
    a += BY_ROWS ? step_columns * p.shape.pitch : step_rows;
    x = vector_from(x, p.x, step_terms);
  }

  // Threads that share an output add within their team, and then through local memory.
  const int height = 1 << s.down_shift;
  const int team_height = min(height, (int)LANES);
  ROLLED for (int mask = BY_ROWS ? team_height : 1; mask < (BY_ROWS ? LANES : team_height);
              mask *= 2) {
    UNROLL for (int k = 0; k < SUMS_PER_THREAD; ++k) sums[k] =
        add(sums[k], team_exchange(sums[k], mask, group_sums));
  }
  const int slice_shift = BY_ROWS ? max(s.down_shift, (int)LANE_SHIFT) : LANE_SHIFT;
  const int slices = BY_ROWS ? GROUP_SIZE >> slice_shift : max(height >> slice_shift, 1);
  const int slice = (BY_ROWS ? thread_id() : down) >> slice_shift;
  const bool has_sums =
      BY_ROWS ? thread_id() % LANES < team_height : (down & (team_height - 1)) == 0;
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
    UNROLL for (int other = 0; other < GROUP_SIZE / LANES; ++other) {
      if (other < slices) sum = add(sum, group_sums[other * outputs + k]);
    }
    sum = conjugate_if(conjugate, sum);
    if (s.chunks > 1) {
      scratch[partials + k] = sum;
    } else if (k < own_outputs) {
      vector_set(y, p.y, k, add_scaled(alpha, sum, scaled_output(beta, y, p.y, k)));
    }
  }
}

KERNEL(GROUP_SIZE)
void add_chunks(ProductArguments p, DenseSchedule s, GLOBAL char* a_memory, GLOBAL char* x_memory,
                GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                GLOBAL Value* scratch) {
  LOCAL_ARRAY Value group_sums[GROUP_SIZE];

  const unsigned member = group_id() / s.finishing_groups;
  const int outputs = 1 << s.finish_shift;
  const int slice = thread_id() >> s.finish_shift;
  const Index i =
      (Index)(group_id() % s.finishing_groups) * outputs + (thread_id() & (outputs - 1));
  const bool writes = slice == 0 && i < p.outputs;
  const Index pitch =
      (Index)s.blocks * (BY_ROWS ? RUN << s.down_shift : COLUMNS * GROUP_SIZE >> s.down_shift);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);
  const Value scaled_y =
      writes ? scaled_output(load_scalar(beta_memory, p.beta, member), y, p.y, i) : zero();

  wait_for_previous_kernel();
  group_sums[thread_id()] =
      add_slice(scratch + ((Index)member * s.chunks + slice) * pitch + i, pitch,
                i < p.outputs ? (int)s.chunks - slice : 0, GROUP_SIZE >> s.finish_shift);
  fold_sums(group_sums, GROUP_SIZE, outputs);
  if (writes) vector_set(y, p.y, i, add_scaled(alpha, group_sums[thread_id()], scaled_y));
}
