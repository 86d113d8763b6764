// A row program: passes that fold or scan a row, each with the results of the earlier ones, and
// then a map over it. The first ALONG_RANK axes run along a row, and the rest count the rows.
//
// THREADS threads share a row, and take its chunks in turn. Each keeps its first CHUNKS chunks in
// registers, so those are read once. If HAS_TAIL the row is longer, and each pass reads the rest
// again, which the caches serve.
//
// A field whose span is a column is summed in registers over the group's rows. fold_columns then
// combines the groups' states in a fixed order.
//
// Constants: GROUP_SIZE, ALONG_RANK, THREADS, CHUNKS, HAS_TAIL. Every thread has SURE_CHUNKS. The
// loads of ROUNDS_TOGETHER rounds may overlap. These have a bit for each operand: PER_ROW, if it
// does not move along a row; PER_COLUMN, if it does not move from row to row; UNIT_STRIDE, along a
// row.

enum { ROW, PREFIX, COLUMN };  // as ir::Span

enum {
  ANY_PASS = -1,
  ROWS_IN_GROUP = GROUP_SIZE / THREADS,
  BATCH = VECTOR >= 4 ? 2 : 8 / VECTOR,  // chunks whose loads are in flight together
  HAS_COLUMNS = COLUMN_PASSES != 0,
  HELD = ~(PER_ROW | PER_COLUMN),  // the others are small, and are read where they are needed
};

typedef struct {
  Offsets start;
  int place;  // of the thread, among the row's
  int exists;
  State state;    // of the passes so far
  Chunks inputs;  // those that are PER_ROW
  Kept kept;      // the values that are the same all along it
  int known;      // a bit for each word of Kept that has been computed
} Row;

// What goes from pass to pass with an element that a thread holds.
typedef struct {
  State prefix;
  Kept kept;
} Carried;

// A bit for each word of the state that has this span and pass.
FUNCTION int words_of(int span, int pass) {
  unsigned words = 0;
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
    if (span_of_word(w) == span && (pass == ANY_PASS || pass_of_word(w) == pass)) words |= 1U << w;
  }
  return (int)words;
}

FUNCTION State with_words(State state, int words, State from) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
    if (has(words, w)) state.words[w] = from.words[w];
  }
  return state;
}

// Combines some words of the states of the threads that differ in the bits [first_mask, end_mask),
// in their order, so that all get the same bits. `before` gets the fold of the earlier threads'.
FUNCTION State fold_threads(Operands p, State own, int words, int first_mask, int end_mask,
                            LOCAL unsigned* workspace, State* before) {
  State total[1] = {own};
  *before = identity(p.scalars);
  // Unrolled, PoCL 7 lets one step overwrite the workspace while the step before still reads it.
  UNROLL_A_LOT for (int mask = first_mask; mask < end_mask; mask *= 2) {
    State other[1] = {total[0]};
    exchange_words(total, 1, words, mask, workspace, other);
    const bool is_later = (thread_id() & mask) != 0;
    *before = either(is_later, combine(p.scalars, other[0], *before), *before);
    total[0] = combine(p.scalars, either(is_later, other[0], total[0]),
                       either(is_later, total[0], other[0]));
  }
  return total[0];
}

// A thread's chunks are numbered from 0. It is sure to have those before `sure`.
FUNCTION bool has_chunk(RowSchedule s, Row* row, Coordinate c, int sure) {
  return (sure > 0 && c < sure) || c * THREADS + row->place < (Coordinate)s.chunks;
}

// A chunk that is past the row's end is read from its start, and not used.
FUNCTION Offsets find_chunk(Operands p, RowSchedule s, Row* row, Coordinate c, int sure) {
  const Coordinate n = has_chunk(s, row, c, sure) ? c * THREADS + row->place : 0;
  Offsets at = moved_to_point(row->start, p, 0, ALONG_RANK, n * VECTOR);
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    // A known stride lets the chunks share one address register.
    if (ALONG_RANK == 1 && has(UNIT_STRIDE, k)) at.of[k] = row->start.of[k] + n * VECTOR;
  }
  return at;
}

FUNCTION void load_held(Operands p, const Memory* memories, Offsets at, Chunks* chunks) {
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(HELD, k)) load_chunks(p, memories, k, k + 1, at, p.axes[0], VECTOR, chunks);
  }
}

FUNCTION void load_others(Operands p, const Memory* memories, Row* row, Offsets at,
                          Chunks* chunks) {
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(PER_ROW, k)) {
      take_element(row->inputs.words[k], is_index(k) ? 8 : bytes_of(k), 0, chunks->words[k]);
    } else if (has(PER_COLUMN, k)) {
      load_chunks(p, memories, k, k + 1, at, p.axes[0], VECTOR, chunks);
    }
  }
}

FUNCTION State state_at(Row* row, Carried* carried, int e) {
  return PREFIX_PASSES == 0 ? row->state
                            : with_words(row->state, words_of(PREFIX, ANY_PASS), carried[e].prefix);
}

FUNCTION Kept kept_at(Row* row, const Carried* carried, int e) {
  Kept kept = row->kept;
  UNROLL for (int w = 0; w < KEPT_WORDS; ++w) {
    if (!HAS_TAIL && has(KEPT_PER_ELEMENT, w)) kept.words[w] = carried[e].kept.words[w];
  }
  return kept;
}

FUNCTION State term_at(Operands p, Row* row, const Chunks* chunks, Carried* carried, int e) {
  Kept kept = kept_at(row, carried, e);
  const State state = term(p.scalars, state_at(row, carried, e),
                           elements_of(chunks, 0, INPUTS, p.axes[0], e), &kept, row->known);
  if (!HAS_TAIL) carried[e].kept = kept;
  return state;
}

FUNCTION void end_passes(Operands p, Row* row, int passes) {
  keep_row_values(p.scalars, row->state, &row->kept, row->known);
  row->known = kept_after(passes) & ~(HAS_TAIL ? KEPT_PER_ELEMENT : 0);
}

// Gives the running folds of a chunk's terms.
FUNCTION void scan_chunk(Operands p, Row* row, const Chunks* chunks, Carried* carried,
                         State* running) {
  running[0] = term_at(p, row, chunks, carried, 0);
  UNROLL for (int e = 1; e < VECTOR; ++e) running[e] =
      combine(p.scalars, running[e - 1], term_at(p, row, chunks, carried, e));
}

// Adds the terms of chunk c, whose HELD inputs have been read.
FUNCTION State fold_chunk(Operands p, RowSchedule s, const Memory* memories, Row* row, Coordinate c,
                          int sure, Chunks* chunks, Carried* carried, State state) {
  load_others(p, memories, row, find_chunk(p, s, row, c, sure), chunks);
  State running[VECTOR];
  scan_chunk(p, row, chunks, carried, running);
  return either(has_chunk(s, row, c, sure), combine(p.scalars, state, running[VECTOR - 1]), state);
}

FUNCTION void scan_chunks(Operands p, RowSchedule s, const Memory* memories, Row* row, int words,
                          Chunks* chunks, Carried* carried, LOCAL unsigned* workspace) {
  State earlier = identity(p.scalars);
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    load_others(p, memories, row, find_chunk(p, s, row, c, SURE_CHUNKS), chunks + c);
    State running[VECTOR];
    scan_chunk(p, row, chunks + c, carried + c * VECTOR, running);
    State before[1];
    const State total = fold_threads(p, running[VECTOR - 1], words, 1, THREADS, workspace, before);
    const State start = combine(p.scalars, earlier, before[0]);
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      carried[c * VECTOR + e].prefix =
          with_words(carried[c * VECTOR + e].prefix, words, combine(p.scalars, start, running[e]));
    }
    earlier = combine(p.scalars, earlier, total);
  }
}

FUNCTION void finish_chunk(Operands p, RowSchedule s, const Memory* memories, Row* row,
                           Coordinate c, int sure, Chunks* chunks, Carried* carried) {
  UNROLL for (int e = 0; e < VECTOR; ++e) {
    Kept kept = kept_at(row, carried, e);
    const Elements elements =
        finish_with(p.scalars, state_at(row, carried, e),
                    elements_of(chunks, 0, INPUTS, p.axes[0], e), &kept, row->known);
    UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
      // A chunk may lack room for VECTOR elements of an operand that does not move along the row.
      if (e == 0 || !has(PER_ROW, k))
        put_element(chunks->words[k], bytes_of(k), e, elements.words[k]);
    }
  }
  const Offsets at = find_chunk(p, s, row, c, sure);
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
    if (has(HELD, k) && row->exists && has_chunk(s, row, c, sure))
      store_some_chunks(p, memories, k, k + 1, at, p.axes[0], VECTOR, chunks);
  }
}

// Computes and stores the outputs of `count` chunks. The compiler may not move a load before a
// store, so all the loads come first.
FUNCTION void finish_chunks(Operands p, RowSchedule s, const Memory* memories, Row* row,
                            Coordinate first, int count, int sure, Chunks* chunks,
                            Carried* carried) {
  UNROLL for (int c = 0; c < BATCH; ++c) {
    if (c < count)
      load_others(p, memories, row, find_chunk(p, s, row, first + c, sure), chunks + c);
  }
  UNROLL for (int c = 0; c < BATCH; ++c) {
    if (c < count)
      finish_chunk(p, s, memories, row, first + c, sure, chunks + c,
                   carried + (HAS_TAIL ? 0 : c * VECTOR));
  }
}

FUNCTION void load_batch(Operands p, RowSchedule s, const Memory* memories, Row* row,
                         Coordinate first, Chunks* chunks) {
  UNROLL for (int c = 0; c < BATCH; ++c)
      load_held(p, memories, find_chunk(p, s, row, first + c, 0), chunks + c);
}

FUNCTION Coordinate steps_of_tail(RowSchedule s) {
  return HAS_TAIL ? ((Coordinate)s.chunks - CHUNKS * THREADS - 1) / (BATCH * THREADS) + 1 : 0;
}

// Passes take the tail's steps in alternate directions, to start with what the caches still hold.
FUNCTION Coordinate first_of_step(RowSchedule s, int pass, Coordinate step) {
  return CHUNKS + (pass % 2 == 0 ? step : steps_of_tail(s) - 1 - step) * BATCH;
}

// The row's fold, in the words of this pass.
FUNCTION State fold_row(Operands p, RowSchedule s, const Memory* memories, Row* row, int pass,
                        Chunks* held, Carried* carried, LOCAL unsigned* workspace) {
  State own = identity(p.scalars);
  ROLLED for (Coordinate step = 0; step < steps_of_tail(s); ++step) {
    const Coordinate first = first_of_step(s, pass, step);
    Chunks tail[BATCH];
    load_batch(p, s, memories, row, first, tail);
    UNROLL for (int c = 0; c < BATCH; ++c) own =
        fold_chunk(p, s, memories, row, first + c, 0, tail + c, carried, own);
  }
  UNROLL for (int c = 0; c < CHUNKS; ++c) own =
      fold_chunk(p, s, memories, row, c, SURE_CHUNKS, held + c, carried + c * VECTOR, own);
  State before[1];
  return fold_threads(p, own, words_of(ROW, pass), 1, THREADS, workspace, before);
}

FUNCTION void add_to_columns(Operands p, RowSchedule s, const Memory* memories, Row* row,
                             Chunks* held, Carried* carried, State* columns) {
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    load_others(p, memories, row, find_chunk(p, s, row, c, SURE_CHUNKS), held + c);
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      const State term = term_at(p, row, held + c, carried + c * VECTOR, e);
      if (row->exists) columns[c * VECTOR + e] = combine(p.scalars, columns[c * VECTOR + e], term);
    }
  }
}

FUNCTION void finish_row(Operands p, RowSchedule s, const Memory* memories, Row* row, Chunks* held,
                         Carried* carried) {
  UNROLL for (int c = 0; c < CHUNKS; c += BATCH) finish_chunks(
      p, s, memories, row, c, CHUNKS - c, SURE_CHUNKS, held + c, carried + c * VECTOR);
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
    if (has(PER_ROW, k) && row->exists && row->place == 0)
      store_element(p, memories, k, row->start.of[k], held[0].words[k]);
  }
  ROLLED for (Coordinate step = 0; step < steps_of_tail(s); ++step) {
    const Coordinate first = first_of_step(s, PASSES, step);
    Chunks tail[BATCH];
    load_batch(p, s, memories, row, first, tail);
    finish_chunks(p, s, memories, row, first, BATCH, 0, tail, carried);
  }
}

// `columns` has the thread's states so far, one for each element that it holds.
FUNCTION void run_row(Operands p, RowSchedule s, const Memory* memories, Row* row, State* columns,
                      LOCAL unsigned* workspace) {
  Chunks held[CHUNKS];
  UNROLL for (int c = 0; c < CHUNKS; ++c)
      load_held(p, memories, find_chunk(p, s, row, c, SURE_CHUNKS), held + c);
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(PER_ROW, k)) load_element(p, memories, k, row->start.of[k], row->inputs.words[k]);
  }
  row->state = identity(p.scalars);
  row->known = 0;
  UNROLL for (int w = 0; w < KEPT_WORDS; ++w) row->kept.words[w] = 0;
  end_passes(p, row, 0);
  Carried carried[CHUNKS * VECTOR];
  UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) {
    carried[k].prefix = row->state;
    carried[k].kept = row->kept;
  }
  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    if (has(ROW_PASSES, pass)) {
      row->state = with_words(row->state, words_of(ROW, pass),
                              fold_row(p, s, memories, row, pass, held, carried, workspace));
      if (!WARPS_MAY_DIVERGE)
        group_barrier();  // PoCL needs one at the end of a branch that has any
    }
    if (PREFIX_PASSES != 0 && has(PREFIX_PASSES, pass)) {
      scan_chunks(p, s, memories, row, words_of(PREFIX, pass), held, carried, workspace);
      if (!WARPS_MAY_DIVERGE) group_barrier();
    }
    end_passes(p, row, pass + 1);
  }
  if (HAS_COLUMNS) add_to_columns(p, s, memories, row, held, carried, columns);
  finish_row(p, s, memories, row, held, carried);
}

// Combines the states that the group's threads have of each column, for fold_columns.
FUNCTION void store_columns(Operands p, RowSchedule s, unsigned group, State* columns,
                            GLOBAL unsigned* scratch, LOCAL unsigned* workspace) {
  const int words = words_of(COLUMN, ANY_PASS);
  ROLLED for (int mask = THREADS; mask < GROUP_SIZE; mask *= 2) {
    UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) {
      State other[1] = {columns[k]};
      exchange_words(columns + k, 1, words, mask, workspace, other);
      columns[k] = combine(p.scalars, columns[k], other[0]);
    }
  }
  UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) {
    const Index chunk = k / VECTOR * THREADS + thread_id();
    if (thread_id() < THREADS && chunk < s.chunks) {
      store_state(scratch, (group * s.chunks + chunk) * VECTOR + k % VECTOR,
                  with_words(identity(p.scalars), words, columns[k]));
    }
  }
}

// Brings the start of a row into L2.
FUNCTION void prefetch_row(Operands p, const Memory* memories, Coordinate n) {
  const Offsets start = moved_to_point(no_offsets(), p, ALONG_RANK, RANK, n);
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (!has(PER_COLUMN, k) && !is_index(k)) prefetch_line(address_of(p, memories, k, start.of[k]));
  }
}

// With a budget of registers, the compiler does not wait for one round's loads before the next's.
RESIDENT_KERNEL(GROUP_SIZE, ROUNDS_TOGETHER > 1 ? 512 / GROUP_SIZE : 0)
void run_rows(FIRST_GROUP OPERANDS_PARAMETER, RowSchedule s, GLOBAL unsigned* scratch,
              MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATE_WORDS];

  wait_for_previous_kernel();
  const Memory memories[OPERANDS] = {MEMORIES};
  State columns[CHUNKS * VECTOR];
  UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) columns[k] = identity(p.scalars);
  Row row[1];  // by value, NVIDIA's OpenCL would copy it through memory
  row->place = (unsigned)thread_id() % THREADS;
  ROLLED for (unsigned first = 0; first < (HAS_COLUMNS ? s.rounds : 1); first += ROUNDS_TOGETHER) {
    UNROLL for (int k = 0; k < ROUNDS_TOGETHER; ++k) {
      const Coordinate n = ((Coordinate)(first + k) * s.groups + group_id()) * ROWS_IN_GROUP +
                           (unsigned)thread_id() / THREADS;
      if (ROUNDS_TOGETHER > 1)
        prefetch_row(p, memories, lesser(n + 4 * s.groups * ROWS_IN_GROUP, (Coordinate)s.rows - 1));
      row->exists = n < (Coordinate)s.rows;
      row->start = moved_to_point(no_offsets(), p, ALONG_RANK, RANK, row->exists ? n : 0);
      UNROLL for (int j = 0; j < OPERANDS; ++j) row->start.of[j] *= has(PER_COLUMN, j) ? 0 : 1;
      run_row(p, s, memories, row, columns, workspace);
    }
  }
  if (HAS_COLUMNS) store_columns(p, s, group_id(), columns, scratch, workspace);
}

KERNEL(GROUP_SIZE)
void fold_columns(FIRST_GROUP OPERANDS_PARAMETER, RowSchedule s, GLOBAL unsigned* scratch,
                  MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATE_WORDS];

  wait_for_previous_kernel();
  const Memory memories[OPERANDS] = {MEMORIES};
  const int words = words_of(COLUMN, ANY_PASS);
  const Role role = role_of_thread(COLUMN_SHIFT, true);
  const Coordinate column = (Coordinate)group_id() * role.folds + role.fold;
  const bool exists = HAS_COLUMNS && column < s.chunks * VECTOR;
  const State own =
      fold_stored_states(p, role, scratch, column, exists ? s.groups : 0, s.chunks * VECTOR);
  State before[1];
  const State total = fold_threads(p, own, words, 1 << COLUMN_SHIFT, HAS_COLUMNS ? GROUP_SIZE : 0,
                                   workspace, before);
  if (!exists || role.place != 0) return;
  const Offsets at = moved_to_point(no_offsets(), p, 0, ALONG_RANK, column);
  const Elements elements = finish(p.scalars, total, load_elements(p, memories, 0, INPUTS, at));
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
    if (has(PER_COLUMN, k)) store_element(p, memories, k, at.of[k], elements.words[k]);
  }
}
