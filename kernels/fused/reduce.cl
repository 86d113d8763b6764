// A reduction. The first KEPT_RANK axes are kept and the rest are folded. Vectors run along the
// first kept axis if ACROSS, else along the first folded one.
//
// A group folds one split of the terms of a block of outputs. With one split that is the whole job;
// with more, fold_splits combines their states in a fixed order.
//
// A chunk past the end repeats the last one, so its term outputs are written again, unchanged.
//
// A line runs along the first folded axis, whose extent counts only the terms in whole chunks.
//
// Constants: KEPT_RANK, RESIDENT_THREADS, and a thread's chunks in one step: OUTPUT_CHUNKS times
// TERM_CHUNKS. If SHIFTED, each line's chunks start where operand LEADER is aligned.

enum {
  OUTPUTS_PER_CHUNK = ACROSS ? VECTOR : 1,
  TERMS_PER_CHUNK = ACROSS ? 1 : VECTOR,
  STATES = OUTPUT_CHUNKS * OUTPUTS_PER_CHUNK,
  VECTOR_AXIS = ACROSS ? 0 : KEPT_RANK,
  HAS_ONE_LINE = RANK == KEPT_RANK + 1,
  HAS_ENDS = TERMS_PER_CHUNK > 1 && (HAS_ONE_LINE || SHIFTED),
};

// The terms before a line's first chunk. `line` may also be a whole number of chunks along it.
FUNCTION int lead_of(ReduceSchedule s, Offsets line) {
  return SHIFTED ? (int)((Coordinate)s.lead - line.of[LEADER]) & (VECTOR - 1) : (int)s.lead;
}

FUNCTION void fold_across_threads(Operands p, Role role, State* states, LOCAL unsigned* workspace) {
  State others[STATES];
  combine_across_threads(p, role, states, STATES, workspace, others);
}

// The term at element e of the chunks. It sets that element of the term outputs' chunks.
FUNCTION State term_in_chunks(Operands p, Chunks* chunks, int e) {
  Elements outputs;
  const State state = term_and_outputs(
      p.scalars, elements_of(chunks, 0, TERM_INPUTS, p.axes[VECTOR_AXIS], e), &outputs);
  UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
    if (has(TERM_OUTPUTS, k)) put_element(chunks->words[k], bytes_of(k), e, outputs.words[k]);
  }
  return state;
}

// Extends a run with a chunk's terms for its e-th output, from term `first` on.
FUNCTION State extend_with_chunk(Operands p, State run, Chunks* chunks, int e, int first) {
  UNROLL for (int t = first; t < TERMS_PER_CHUNK; ++t) run =
      extended(p, run, term_in_chunks(p, chunks, e + t));
  return run;
}

// Adds chunks first, first + stride, ... that come before `end`. The first does.
FUNCTION void fold_step(Operands p, ReduceSchedule s, const Memory* memories,
                        const Offsets* outputs, Coordinate first, int stride, Coordinate end,
                        State* states) {
  Chunks chunks[OUTPUT_CHUNKS][TERM_CHUNKS];
  Offsets places[OUTPUT_CHUNKS][TERM_CHUNKS];
  UNROLL for (int t = 0; t < TERM_CHUNKS; ++t) {
    const Coordinate n = lesser(first + t * stride, end - 1) * TERMS_PER_CHUNK;
    UNROLL for (int o = 0; o < OUTPUT_CHUNKS; ++o) {
      Offsets at = moved_to_point(outputs[o], p, KEPT_RANK, RANK, n);
      if (HAS_ENDS && !HAS_ONE_LINE) at = moved(at, p.axes[KEPT_RANK], lead_of(s, at));
      load_chunks(p, memories, 0, TERM_INPUTS, at, p.axes[VECTOR_AXIS], VECTOR, &chunks[o][t]);
      places[o][t] = at;
    }
  }
  UNROLL for (int k = 0; k < STATES; ++k) {
    // Adding a step's terms apart from the running state keeps rounding errors small.
    Chunks* const own = chunks[k / OUTPUTS_PER_CHUNK];
    const int e = k % OUTPUTS_PER_CHUNK;
    State run = extend_with_chunk(p, term_in_chunks(p, own, e), own, e, 1);
    UNROLL for (int t = 1; t < TERM_CHUNKS; ++t) run =
        either(first + t * stride < end, extend_with_chunk(p, run, own + t, e, 0), run);
    states[k] = combine(p.scalars, states[k], closed(p, run));
  }
  UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
    if (!has(TERM_OUTPUTS, k)) continue;
    UNROLL for (int c = 0; c < OUTPUT_CHUNKS * TERM_CHUNKS; ++c) {
      store_some_chunks(p, memories, k, k + 1, places[c % OUTPUT_CHUNKS][c / OUTPUT_CHUNKS],
                        p.axes[VECTOR_AXIS], VECTOR, &chunks[c % OUTPUT_CHUNKS][c / OUTPUT_CHUNKS]);
    }
  }
}

// How many lines start before a chunk.
FUNCTION Coordinate lines_before(Operands p, Coordinate chunk) {
  return chunk == 0 ? 0 : HAS_ONE_LINE ? 1 : divided(chunk * VECTOR - 1, p.axes[KEPT_RANK]) + 1;
}

// The terms before and after the whole chunks, in the lines that start in chunks [begin, end).
FUNCTION void fold_ends(Operands p, ReduceSchedule s, const Memory* memories, Role role,
                        const Offsets* outputs, const int* skipped, Coordinate begin,
                        Coordinate end, State* states) {
  const Axis axis = p.axes[KEPT_RANK];
  const int slots = HAS_ONE_LINE ? (int)s.ends : 2 * VECTOR;
  const Coordinate last = lines_before(p, end) * slots;
  ROLLED for (Coordinate n = lines_before(p, begin) * slots + role.place; n < last;
              n += role.places) {
    const int slot = (int)(HAS_ONE_LINE ? n : n & (slots - 1));
    UNROLL for (int o = 0; o < OUTPUT_CHUNKS; ++o) {
      if (!HAS_ONE_LINE && slot >= s.ends) continue;
      const Offsets line = moved_to_point(outputs[o], p, KEPT_RANK + 1, RANK, n / (2 * VECTOR));
      const int lead = HAS_ONE_LINE ? skipped[o] : lead_of(s, line);
      const Coordinate place = slot - skipped[o] + (slot < lead ? 0 : (Coordinate)axis.extent);
      const Offsets at = moved(line, axis, place);
      Elements written;
      states[o] = combine(
          p.scalars, states[o],
          term_and_outputs(p.scalars, load_elements(p, memories, 0, TERM_INPUTS, at), &written));
      UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
        if (has(TERM_OUTPUTS, k)) store_element(p, memories, k, at.of[k], written.words[k]);
      }
    }
  }
}

FUNCTION void finish_chunk(Operands p, const Memory* memories, Offsets at, const State* states) {
  if (!ACROSS) return finish_point(p, memories, states[0], at);
  Chunks chunks;
  load_chunks(p, memories, TERM_INPUTS, INPUTS, at, p.axes[0], VECTOR, &chunks);
  UNROLL for (int e = 0; e < VECTOR; ++e) finish_in_chunks(p, states[e], p.axes[0], e, &chunks);
  store_chunks(p, memories, at, p.axes[0], VECTOR, &chunks);
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void fold_terms(FIRST_GROUP OPERANDS_PARAMETER, ReduceSchedule s, GLOBAL unsigned* scratch,
                MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATES * STATE_WORDS];

  wait_for_previous_kernel();
  let_next_kernel_start();
  const Memory memories[OPERANDS] = {MEMORIES};
  // Neighbouring groups read neighbouring memory.
  unsigned block = group_id();
  unsigned split = 0;
  if (s.splits > 1) {
    block = ACROSS ? group_id() % s.blocks : group_id() / s.splits;
    split = ACROSS ? group_id() / s.blocks : group_id() % s.splits;
  }
  const Role role = role_of_thread(s.fast_shift, ACROSS);
  const Coordinate first_chunk = (Coordinate)block * OUTPUT_CHUNKS * role.folds + role.fold;
  Offsets outputs[OUTPUT_CHUNKS];
  int skipped[OUTPUT_CHUNKS];
  UNROLL for (int o = 0; o < OUTPUT_CHUNKS; ++o) {
    const Coordinate n = lesser(first_chunk + o * role.folds, (Coordinate)s.output_chunks - 1);
    outputs[o] = moved_to_point(no_offsets(), p, 0, KEPT_RANK, n * OUTPUTS_PER_CHUNK);
    // A fold of one line finds its unaligned head once, here. Doing so for each load costs
    // registers.
    skipped[o] = HAS_ENDS && HAS_ONE_LINE ? lead_of(s, outputs[o]) : 0;
    outputs[o] = moved(outputs[o], p.axes[KEPT_RANK], skipped[o]);
  }

  State states[STATES];
  UNROLL for (int k = 0; k < STATES; ++k) states[k] = identity(p.scalars);
  const Coordinate begin = (Coordinate)split * (Coordinate)s.split_length;
  const Coordinate end = lesser(begin + (Coordinate)s.split_length, (Coordinate)s.term_chunks);
  ROLLED for (Coordinate n = begin + role.place; n < end; n += TERM_CHUNKS * role.places) {
    fold_step(p, s, memories, outputs, n, role.places, end, states);
  }
  if (HAS_ENDS) fold_ends(p, s, memories, role, outputs, skipped, begin, end, states);
  fold_across_threads(p, role, states, workspace);

  UNROLL for (int o = 0; o < OUTPUT_CHUNKS; ++o) {
    const Coordinate n = first_chunk + o * role.folds;
    if (role.place != 0 || n >= (Coordinate)s.output_chunks) continue;
    const State* const own = states + o * OUTPUTS_PER_CHUNK;
    if (s.splits == 1) {
      finish_chunk(p, memories, outputs[o], own);
    } else {
      UNROLL for (int e = 0; e < OUTPUTS_PER_CHUNK; ++e) {
        store_state(scratch, split * s.outputs + n * OUTPUTS_PER_CHUNK + e, own[e]);
      }
    }
  }
}

KERNEL(GROUP_SIZE)
void fold_splits(FIRST_GROUP OPERANDS_PARAMETER, ReduceSchedule s, GLOBAL unsigned* scratch,
                 MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATE_WORDS];

  const Memory memories[OPERANDS] = {MEMORIES};
  const Role role = role_of_thread(s.finish_shift, true);
  const Coordinate output = (Coordinate)group_id() * role.folds + role.fold;
  const unsigned splits = output < s.outputs ? s.splits : 0;
  wait_for_previous_kernel();
  const State total = fold_splits_of(p, role, scratch, output, splits, s.outputs, workspace);
  if (role.place == 0 && splits > 0)
    finish_point(p, memories, total, moved_to_point(no_offsets(), p, 0, KEPT_RANK, output));
}
