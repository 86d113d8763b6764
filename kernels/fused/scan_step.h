// A thread's part of one step of a scan along axis 0, of the lines that start at the points of the
// other axes. Vectors run along axis 1 if ACROSS, else along the lines.
//
// Constants: ITEMS, the thread's chunks. WHOLE_CHUNKS: no line ends inside a chunk. If SHIFTED,
// each line's places count from the aligned address before its first output.

enum { VECTOR_AXIS = ACROSS ? 1 : 0, LINES_PER_CHUNK = ACROSS ? VECTOR : 1 };

// A run is consecutive terms of one line, in one thread: a chunk, or an element of each chunk.
enum { RUNS = ACROSS ? VECTOR : ITEMS, RUN_LENGTH = ACROSS ? ITEMS : VECTOR };

// The places of a line that a group scans.
typedef struct {
  Offsets origin;
  int first;  // of the whole line
  Coordinate end;
  bool in_a_row;  // a thread's chunks are consecutive (blocked), and not striped
} Stretch;

FUNCTION Coordinate begin_of(ScanSchedule s, unsigned segment) {
  return (Coordinate)segment * (Coordinate)s.segment_length;
}

// The same for every line of a group.
FUNCTION Coordinate end_of(Operands p, ScanSchedule s, unsigned segment) {
  return lesser(begin_of(s, segment) + (Coordinate)s.segment_length,
                (Coordinate)p.axes[0].extent + (SHIFTED ? VECTOR - 1 : 0));
}

FUNCTION Stretch stretch_of(Operands p, ScanSchedule s, Coordinate line_chunk, unsigned segment) {
  const Offsets line = moved_to_point(no_offsets(), p, 1, RANK, line_chunk * LINES_PER_CHUNK);
  const int head = SHIFTED ? (int)((Coordinate)s.head + line.of[INPUTS]) & (VECTOR - 1) : 0;
  const Coordinate end = end_of(p, s, segment);
  const Stretch stretch = {moved(line, p.axes[0], -head), head,
                           SHIFTED ? lesser(end, (Coordinate)p.axes[0].extent + head) : end,
                           ACROSS};
  return stretch;
}

// The part of a chunk that lies in a stretch.
typedef struct {
  Offsets at;
  int present;  // under 1, if there is none
} Piece;

// The piece of the thread's i-th chunk in a step.
FUNCTION Piece piece_of(Operands p, Role role, Stretch stretch, Coordinate step, int i) {
  const int chunk = stretch.in_a_row ? role.place * ITEMS + i : i * role.places + role.place;
  const Coordinate place = step + chunk * (ACROSS ? 1 : VECTOR);
  const int absent = SHIFTED && i == 0 && place == 0 ? stretch.first : 0;
  const int present = WHOLE_CHUNKS ? (place < stretch.end ? VECTOR : 0)
                                   : (int)lesser(stretch.end - place, VECTOR) - absent;
  const Piece piece = {moved(stretch.origin, p.axes[0], place + absent), present};
  return piece;
}

// Term t of run r is element e of chunk i.
FUNCTION int run_of(int i, int e) { return ACROSS ? e : i; }
FUNCTION int term_of(int i, int e) { return ACROSS ? i : e; }

typedef struct {
  State of[RUNS][RUN_LENGTH];
} Terms;

FUNCTION void load_terms(Operands p, const Memory* memories, Role role, Stretch stretch,
                         Coordinate step, Terms* terms) {
  const Axis axis = p.axes[VECTOR_AXIS];
  Chunks chunks[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
      UNROLL for (int w = 0; w < 4; ++w) chunks[i].words[k][w] = 0;
      // A term past the line's end is computed too, and may load from this.
      if (has(ADDRESSES, k)) load_element(p, memories, k, 0, chunks[i].words[k]);
    }
  }
  // The index is clamped, not tested: with a predicate on so many loads, ptxas would serialise
  // them.
  const Piece first = piece_of(p, role, stretch, step, 0);
  if (ACROSS && first.present > 0) {
    const int last = (int)lesser(stretch.end - step - role.place * ITEMS, ITEMS) - 1;
    UNROLL for (int i = 0; i < ITEMS; ++i) {
      load_chunks(p, memories, 0, TERM_INPUTS, moved(first.at, p.axes[0], min(i, last)), axis,
                  VECTOR, &chunks[i]);
    }
  }
  UNROLL for (int i = 0; i < ITEMS && !ACROSS; ++i) {
    const Piece piece = piece_of(p, role, stretch, step, i);
    if (piece.present > 0)
      load_chunks(p, memories, 0, TERM_INPUTS, piece.at, axis,
                  WHOLE_CHUNKS ? VECTOR : piece.present, &chunks[i]);
  }
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    const int present = piece_of(p, role, stretch, step, i).present;
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      const State state = term(p.scalars, elements_of(&chunks[i], 0, TERM_INPUTS, axis, e));
      terms->of[run_of(i, e)][term_of(i, e)] = either(e < present, state, identity(p.scalars));
    }
  }
}

FUNCTION void fold_runs(Operands p, const Terms* terms, State* totals) {
  UNROLL for (int r = 0; r < RUNS; ++r) {
    totals[r] = terms->of[r][0];
    UNROLL for (int t = 1; t < RUN_LENGTH; ++t) {
      totals[r] = combine(p.scalars, totals[r], terms->of[r][t]);
    }
  }
}

// `states` are those before each run.
FUNCTION void store_results(Operands p, ScanSchedule s, const Memory* memories, Role role,
                            Stretch stretch, Coordinate step, const Terms* terms, State* states) {
  const Axis axis = p.axes[VECTOR_AXIS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    const Piece piece = piece_of(p, role, stretch, step, i);
    if (piece.present <= 0) continue;
    const int present = WHOLE_CHUNKS ? VECTOR : piece.present;
    Chunks chunks;
    load_chunks(p, memories, TERM_INPUTS, INPUTS, piece.at, axis, present, &chunks);
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      const int r = run_of(i, e);
      const State before = states[r];
      states[r] = combine(p.scalars, before, terms->of[r][term_of(i, e)]);
      finish_in_chunks(p, either(s.exclusive, before, states[r]), axis, e, &chunks);
    }
    store_chunks(p, memories, piece.at, axis, present, &chunks);
  }
}
