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
  TAIL_CHUNKS = VECTOR >= 4 ? 2 : 8 / VECTOR,
  HELD = ~(PER_ROW | PER_COLUMN),  // the others are small, and are read where they are needed
};

typedef struct {
  Offsets start;
  int place;  // of the thread, among the row's
  bool exists;
  State state;  // of the passes so far
} Row;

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

// The thread's c-th chunk after its chunk `first`. Only the tail has a `first`.
FUNCTION bool has_chunk(RowSchedule s, Row row, Coordinate first, int c, bool is_tail) {
  return (!is_tail && c < SURE_CHUNKS) || (first + c) * THREADS + row.place < (Coordinate)s.chunks;
}

// A chunk that is past the row's end is read from its start, and not used.
FUNCTION Offsets find_chunk(Operands p, RowSchedule s, Row row, Coordinate first, int c,
                            bool is_tail) {
  const Coordinate n = has_chunk(s, row, first, c, is_tail) ? (first + c) * THREADS + row.place : 0;
  Offsets at = moved_to_point(row.start, p, 0, ALONG_RANK, n * VECTOR);
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    if (has(PER_ROW, k)) at.of[k] = row.start.of[k];
    // A known stride lets the chunks share one address register.
    if (ALONG_RANK == 1 && has(UNIT_STRIDE, k)) at.of[k] = row.start.of[k] + n * VECTOR;
  }
  return at;
}

FUNCTION void load_inputs(Operands p, RowSchedule s, const Memory* memories, Row row, int inputs,
                          Coordinate first, int c, bool is_tail, Chunks* chunks) {
  const Offsets at = find_chunk(p, s, row, first, c, is_tail);
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(inputs, k)) load_chunks(p, memories, k, k + 1, at, p.axes[0], VECTOR, chunks);
  }
}

FUNCTION State state_at(Row row, const State* prefixes, int e) {
  return with_words(row.state, words_of(PREFIX, ANY_PASS), prefixes[e]);
}

FUNCTION State term_at(Operands p, Row row, const Chunks* chunks, const State* prefixes, int e) {
  return term(p.scalars, state_at(row, prefixes, e), elements_of(chunks, 0, INPUTS, p.axes[0], e));
}

// Gives the running folds of a chunk's terms.
FUNCTION void scan_chunk(Operands p, Row row, const Chunks* chunks, const State* prefixes,
                         State* running) {
  running[0] = term_at(p, row, chunks, prefixes, 0);
  UNROLL for (int e = 1; e < VECTOR; ++e) running[e] =
      combine(p.scalars, running[e - 1], term_at(p, row, chunks, prefixes, e));
}

// The fold of `count` of the thread's chunks, whose HELD inputs have been read.
FUNCTION State fold_chunks(Operands p, RowSchedule s, const Memory* memories, Row row,
                           Coordinate first, int count, bool is_tail, Chunks* chunks,
                           const State* prefixes) {
  State state = identity(p.scalars);
  UNROLL for (int c = 0; c < count; ++c) {
    load_inputs(p, s, memories, row, ~HELD, first, c, is_tail, chunks + c);
    State running[VECTOR];
    scan_chunk(p, row, chunks + c, prefixes + (is_tail ? 0 : c * VECTOR), running);
    state = either(has_chunk(s, row, first, c, is_tail),
                   combine(p.scalars, state, running[VECTOR - 1]), state);
  }
  return state;
}

FUNCTION void scan_chunks(Operands p, RowSchedule s, const Memory* memories, Row row, int words,
                          Chunks* chunks, State* prefixes, LOCAL unsigned* workspace) {
  State carried = identity(p.scalars);
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    load_inputs(p, s, memories, row, ~HELD, 0, c, false, chunks + c);
    State running[VECTOR];
    scan_chunk(p, row, chunks + c, prefixes + c * VECTOR, running);
    State before[1];
    const State total = fold_threads(p, running[VECTOR - 1], words, 1, THREADS, workspace, before);
    const State start = combine(p.scalars, carried, before[0]);
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      prefixes[c * VECTOR + e] =
          with_words(prefixes[c * VECTOR + e], words, combine(p.scalars, start, running[e]));
    }
    carried = combine(p.scalars, carried, total);
  }
}

// Computes and stores the outputs of `count` of the thread's chunks.
FUNCTION void finish_chunks(Operands p, RowSchedule s, const Memory* memories, Row row,
                            Coordinate first, int count, bool is_tail, Chunks* chunks,
                            const State* prefixes) {
  UNROLL for (int c = 0; c < count; ++c) {
    // The compiler may not move a load before a store, so several come first.
    UNROLL for (int k = c; c % TAIL_CHUNKS == 0 && k < c + TAIL_CHUNKS && k < count; ++k)
        load_inputs(p, s, memories, row, ~HELD, first, k, is_tail, chunks + k);
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      const Elements elements =
          finish(p.scalars, state_at(row, prefixes + (is_tail ? 0 : c * VECTOR), e),
                 elements_of(chunks + c, 0, INPUTS, p.axes[0], e));
      UNROLL for (int k = INPUTS; k < OPERANDS; ++k)
          put_element(chunks[c].words[k], bytes_of(k), e, elements.words[k]);
    }
    if (!row.exists || !has_chunk(s, row, first, c, is_tail)) continue;
    const Offsets at = find_chunk(p, s, row, first, c, is_tail);
    UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
      if (has(HELD, k)) store_some_chunks(p, memories, k, k + 1, at, p.axes[0], VECTOR, chunks + c);
      if (has(PER_ROW, k) && !is_tail && c == 0 && row.place == 0)
        store_element(p, memories, k, at.of[k], chunks[c].words[k]);
    }
  }
}

FUNCTION void load_held(Operands p, RowSchedule s, const Memory* memories, Row row,
                        Coordinate first, int count, bool is_tail, Chunks* chunks) {
  UNROLL for (int c = 0; c < count; ++c)
      load_inputs(p, s, memories, row, HELD, first, c, is_tail, chunks + c);
}

// Passes take the tail's steps in alternate directions, to start with what the caches still hold.
FUNCTION Coordinate first_of_step(int pass, Coordinate step, Coordinate steps) {
  return CHUNKS + (pass % 2 == 0 ? step : steps - 1 - step) * TAIL_CHUNKS;
}

// `columns` has the thread's states so far, one for each element that it holds.
FUNCTION void run_row(Operands p, RowSchedule s, const Memory* memories, Row row, State* columns,
                      LOCAL unsigned* workspace) {
  Chunks held[CHUNKS];
  Chunks tail[TAIL_CHUNKS];
  State prefixes[CHUNKS * VECTOR];
  UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) prefixes[k] = row.state;
  const Coordinate steps =
      HAS_TAIL ? ((Coordinate)s.chunks - CHUNKS * THREADS - 1) / (TAIL_CHUNKS * THREADS) + 1 : 0;
  load_held(p, s, memories, row, 0, CHUNKS, false, held);
  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    const int folded = words_of(ROW, pass);
    if (folded != 0) {
      State own = identity(p.scalars);
      ROLLED for (Coordinate step = 0; step < steps; ++step) {
        const Coordinate first = first_of_step(pass, step, steps);
        load_held(p, s, memories, row, first, TAIL_CHUNKS, true, tail);
        own = combine(p.scalars, own,
                      fold_chunks(p, s, memories, row, first, TAIL_CHUNKS, true, tail, prefixes));
      }
      const State front = fold_chunks(p, s, memories, row, 0, CHUNKS, false, held, prefixes);
      State before[1];
      own = HAS_TAIL ? combine(p.scalars, front, own) : front;
      row.state = with_words(row.state, folded,
                             fold_threads(p, own, folded, 1, THREADS, workspace, before));
    }
    if (words_of(PREFIX, pass) != 0)
      scan_chunks(p, s, memories, row, words_of(PREFIX, pass), held, prefixes, workspace);
  }
  if (words_of(COLUMN, ANY_PASS) != 0) {
    UNROLL for (int c = 0; c < CHUNKS; ++c) {
      load_inputs(p, s, memories, row, ~HELD, 0, c, false, held + c);
      UNROLL for (int e = 0; e < VECTOR; ++e) {
        const State own = columns[c * VECTOR + e];
        const State term = term_at(p, row, held + c, prefixes + c * VECTOR, e);
        columns[c * VECTOR + e] = either(row.exists, combine(p.scalars, own, term), own);
      }
    }
  }
  finish_chunks(p, s, memories, row, 0, CHUNKS, false, held, prefixes);
  ROLLED for (Coordinate step = 0; step < steps; ++step) {
    const Coordinate first = first_of_step(PASSES, step, steps);
    load_held(p, s, memories, row, first, TAIL_CHUNKS, true, tail);
    finish_chunks(p, s, memories, row, first, TAIL_CHUNKS, true, tail, prefixes);
  }
}

KERNEL(GROUP_SIZE)
void run_rows(FIRST_GROUP OPERANDS_PARAMETER, RowSchedule s, GLOBAL unsigned* scratch,
              MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATE_WORDS];

  wait_for_previous_kernel();
  const Memory memories[OPERANDS] = {MEMORIES};
  const int column_words = words_of(COLUMN, ANY_PASS);
  State columns[CHUNKS * VECTOR];
  UNROLL for (int k = 0; k < CHUNKS * VECTOR; ++k) columns[k] = identity(p.scalars);
  Row row;
  row.place = (unsigned)thread_id() % THREADS;
  row.state = identity(p.scalars);
  ROLLED for (unsigned first = 0; first < (column_words != 0 ? s.rounds : 1);
              first += ROUNDS_TOGETHER) {
    UNROLL for (int k = 0; k < ROUNDS_TOGETHER; ++k) {
      const Coordinate n = ((Coordinate)(first + k) * s.groups + group_id()) * ROWS_IN_GROUP +
                           (unsigned)thread_id() / THREADS;
      row.exists = n < (Coordinate)s.rows;
      row.start = moved_to_point(no_offsets(), p, ALONG_RANK, RANK, row.exists ? n : 0);
      UNROLL for (int j = 0; j < OPERANDS; ++j) row.start.of[j] *= has(PER_COLUMN, j) ? 0 : 1;
      run_row(p, s, memories, row, columns, workspace);
    }
  }
  UNROLL for (int k = 0; k < (column_words != 0 ? CHUNKS * VECTOR : 0); ++k) {
    State before[1];
    const State total =
        fold_threads(p, columns[k], column_words, THREADS, GROUP_SIZE, workspace, before);
    const Index chunk = k / VECTOR * THREADS + row.place;
    if (thread_id() < THREADS && chunk < s.chunks) {
      store_state(scratch, (group_id() * s.chunks + chunk) * VECTOR + k % VECTOR,
                  with_words(row.state, column_words, total));
    }
  }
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
  const bool exists = words != 0 && column < s.chunks * VECTOR;
  const State own =
      fold_stored_states(p, role, scratch, column, exists ? s.groups : 0, s.chunks * VECTOR);
  State before[1];
  const State total = fold_threads(p, own, words, 1 << COLUMN_SHIFT, words != 0 ? GROUP_SIZE : 0,
                                   workspace, before);
  if (!exists || role.place != 0) return;
  const Offsets at = moved_to_point(no_offsets(), p, 0, ALONG_RANK, column);
  const Elements elements = finish(p.scalars, total, load_elements(p, memories, 0, INPUTS, at));
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
    if (has(PER_COLUMN, k)) store_element(p, memories, k, at.of[k], elements.words[k]);
  }
}
