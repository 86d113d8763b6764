// A scan along axis 0, of the lines that start at the points of the other axes. Vectors run along
// axis 1 if ACROSS, else along the lines.
//
// A group takes steps along one segment of a block of lines, and carries their totals.
//
// Constants: RESIDENT_THREADS, and CHAINED: a group has one step of one line, and waits for the
// totals of earlier groups. Two more leave out code, which is a third of the time to compile.
// SEGMENTED: a line may have several segments. WHOLE_CHUNKS: no line ends inside a chunk.
//
// If SHIFTED, each line's places count from the aligned address before its first output. ADDS: the
// scan is chained and its fold is a sum, so a segment's total may be taken in any order.

enum { VECTOR_AXIS = ACROSS ? 1 : 0 };

// The places of a line that a group scans.
typedef struct {
  Offsets origin;
  int first;  // of the whole line
  Coordinate end;
} Stretch;

// The part of a chunk that lies in a stretch.
typedef struct {
  Offsets at;
  int present;  // under 1, if there is none
} Piece;

// Of the thread's i-th chunk in a step.
FUNCTION Piece piece_of(Operands p, Role role, Stretch stretch, Coordinate step, int i) {
  const Coordinate place =
      step + (ACROSS ? role.place * ITEMS + i : (i * role.places + role.place) * VECTOR);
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
    }
  }
  // With a condition on each of so many loads, ptxas would wait for one before the next.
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

FUNCTION void scan_segment(Operands p, ScanSchedule s, const Memory* memories,
                           GLOBAL unsigned* scratch, unsigned number, bool only_totals,
                           LOCAL unsigned* workspace) {
  const unsigned block = ACROSS ? number % s.blocks : number / s.segments;
  const unsigned segment = ACROSS ? number / s.blocks : number % s.segments;
  const Role role = role_of_thread(s.fast_shift, ACROSS);
  const Coordinate wanted = (Coordinate)block * role.folds + role.fold;
  const Coordinate line_chunk = lesser(wanted, (Coordinate)s.line_chunks - 1);
  const Offsets line = moved_to_point(no_offsets(), p, 1, RANK, line_chunk * LINES_PER_CHUNK);
  const Coordinate begin = (Coordinate)segment * (Coordinate)s.segment_length;
  const int head = SHIFTED ? (int)((Coordinate)s.head + line.of[INPUTS]) & (VECTOR - 1) : 0;
  const Coordinate length = (Coordinate)p.axes[0].extent;
  const Coordinate group_end =
      lesser(begin + (Coordinate)s.segment_length, length + (SHIFTED ? VECTOR - 1 : 0));
  const Stretch stretch = {moved(line, p.axes[0], -head), head,
                           wanted != line_chunk ? begin
                           : SHIFTED            ? lesser(group_end, length + head)
                                                : group_end};

  State carries[RUNS];
  UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) carries[e] = identity(p.scalars);
  if (SEGMENTED && !CHAINED && segment > 0 && !only_totals) {
    fold_earlier_segments(p, s, role, scratch, line_chunk, segment, workspace, carries);
  }

  ROLLED for (Coordinate step = begin; step < group_end;
              step += role.places * ITEMS * (ACROSS ? 1 : VECTOR)) {
    Terms terms;
    load_terms(p, memories, role, stretch, step, &terms);
    State totals[RUNS];
    State starts[RUNS];
    UNROLL for (int r = 0; r < RUNS; ++r) {
      totals[r] = terms.of[r][0];
      UNROLL for (int t = 1; t < RUN_LENGTH; ++t) {
        totals[r] = combine(p.scalars, totals[r], terms.of[r][t]);
      }
    }
    const int runs = ADDS && only_totals ? 1 : RUNS;
    UNROLL for (int r = runs; r < RUNS; ++r) totals[0] = combine(p.scalars, totals[0], totals[r]);
    scan_across_threads(p, role, totals, starts, runs, workspace);
    if (!ACROSS) {
      // The runs are parts of one line.
      UNROLL for (int r = 1; r < runs; ++r) {
        starts[r] = combine(p.scalars, totals[0], starts[r]);
        totals[0] = combine(p.scalars, totals[0], totals[r]);
      }
    }
    if (CHAINED && !only_totals) {
      carries[0] = look_back(p, s, scratch, line_chunk, segment, totals[0], workspace);
    }
    UNROLL for (int r = 0; r < runs; ++r) {
      starts[r] = combine(p.scalars, carries[ACROSS ? r : 0], starts[r]);
    }
    UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) {
      carries[e] = combine(p.scalars, carries[e], totals[e]);
    }
    if (!only_totals) store_results(p, s, memories, role, stretch, step, &terms, starts);
  }

  if (!only_totals || role.place != 0 || wanted != line_chunk) return;
  if (CHAINED) {
    post(mailbox_of_line(s, scratch, line_chunk) + (Index)segment * STATE_WORDS, carries[0]);
  } else {
    UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) {
      store_state(scratch, place_of_total(s, line_chunk, segment) + e, carries[e]);
    }
  }
}

// One team asks the cache for the dense inputs of a chained scan's segment.
FUNCTION void prefetch_segment(Operands p, ScanSchedule s, const Memory* memories,
                               unsigned number) {
  enum { LINE_BYTES = 128 };
  if (thread_id() < GROUP_SIZE - LANES || number >= s.blocks * s.segments) return;
  const Offsets line = moved_to_point(no_offsets(), p, 1, RANK, number / s.segments);
  const Coordinate begin = (Coordinate)(number % s.segments) * (Coordinate)s.segment_length;
  const Coordinate end = lesser(begin + (Coordinate)s.segment_length, (Coordinate)p.axes[0].extent);
  UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
    if (is_index(k) || p.axes[0].strides[k] != 1) continue;
    const int apart = LINE_BYTES / max(bytes_of(k), 1);
    ROLLED for (Coordinate n = begin + thread_id() % LANES * apart; n < end; n += LANES * apart) {
      prefetch_line(address_of(p, memories, k, line.of[k] + n));
    }
  }
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void scan_lines(Operands p, ScanSchedule s, GLOBAL unsigned* scratch, MEMORY_PARAMETERS) {
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * RUNS * STATE_WORDS];
  LOCAL_ARRAY unsigned ticket[1];

  const Memory memories[OPERANDS] = {MEMORIES};
  if (!CHAINED)
    return scan_segment(p, s, memories, scratch, group_id(), SEGMENTED && s.only_totals, workspace);

  // Groups draw their segments from a counter, so a group waits only for ones that have started.
  wait_for_previous_kernel();
  if (thread_id() == 0) ticket[0] = draw_ticket(scratch);
  // Groups start in about the order of their tickets.
  if (ADDS && s.prefetches) prefetch_segment(p, s, memories, group_id() + s.lag);
  group_barrier();
  // To scan its own segment a group would wait for the slowest load of all its neighbours. So it
  // posts that one's total, and scans an earlier one, which is still in the cache.
  if (ADDS && ticket[0] < s.blocks * s.segments)
    scan_segment(p, s, memories, scratch, ticket[0], true, workspace);
  // Other folds compile one body for both passes.
  ROLLED for (int pass = ADDS; pass < 2; ++pass) {
    const unsigned number = ticket[0] - pass * s.lag;
    if (number < s.blocks * s.segments)
      scan_segment(p, s, memories, scratch, number, !ADDS && pass == 0, workspace);
  }
}
