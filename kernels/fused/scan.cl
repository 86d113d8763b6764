// A scan in which a group takes steps along one segment of a block of lines, and carries their
// totals. With several segments, a first launch finds only their totals.
//
// Constants: RESIDENT_THREADS. WHOLE_WARPS: all the lanes of a warp have the same line. SEGMENTED:
// a line may have several segments; without it there is less to compile.

FUNCTION void join_halves(Operands p, int mask, State* totals, State* prefixes, int count,
                          LOCAL unsigned* workspace) {
  State others[RUNS];
  exchange(totals, count, mask, workspace, others);
  const bool is_later = (thread_id() & mask) != 0;
  UNROLL for (int s = 0; s < count; ++s) {
    const State earlier = combine(p.scalars, others[s], totals[s]);
    prefixes[s] = either(is_later, combine(p.scalars, others[s], prefixes[s]), prefixes[s]);
    totals[s] = either(is_later, earlier, combine(p.scalars, totals[s], others[s]));
  }
}

// Turns each thread's `totals` into those of all the threads of its line, and gives in `prefixes`
// those of the threads before it. Every thread of the group must call this together.
FUNCTION void scan_across_threads(Operands p, Role role, State* totals, State* prefixes, int count,
                                  LOCAL unsigned* workspace) {
  UNROLL for (int s = 0; s < count; ++s) prefixes[s] = identity(p.scalars);
  // These steps are most of a scan's instructions, and take fewer with constant masks.
  enum { FIXED_LANES = WHOLE_WARPS && SHUFFLES ? WARP_SIZE : 1 };
  UNROLL for (int mask = 1; mask < FIXED_LANES; mask *= 2)
      join_halves(p, mask, totals, prefixes, count, workspace);
  ROLLED for (int mask = role.first_mask * FIXED_LANES; mask < role.first_mask * role.places;
              mask *= 2) {
    join_halves(p, mask, totals, prefixes, count, workspace);
  }
}

FUNCTION Index place_of_total(ScanSchedule s, Coordinate line_chunk, unsigned segment) {
  return (segment * s.line_chunks + line_chunk) * LINES_PER_CHUNK;
}

// The fold of the segments before this one, from the totals that an earlier launch left.
FUNCTION void fold_earlier_segments(Operands p, ScanSchedule s, Role role,
                                    GLOBAL const unsigned* totals, Coordinate line_chunk,
                                    unsigned segment, LOCAL unsigned* workspace, State* carries) {
  const unsigned each = (segment + role.places - 1) / role.places;
  ROLLED for (unsigned k = role.place * each; k < min(role.place * each + each, segment); ++k) {
    UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) {
      carries[e] =
          combine(p.scalars, carries[e], load_state(totals, place_of_total(s, line_chunk, k) + e));
    }
  }
  State unused[RUNS];
  scan_across_threads(p, role, carries, unused, LINES_PER_CHUNK, workspace);
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void scan_lines(FIRST_GROUP OPERANDS_PARAMETER, ScanSchedule s, GLOBAL unsigned* scratch,
                MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * RUNS * STATE_WORDS];

  const Memory memories[OPERANDS] = {MEMORIES};
  const bool only_totals = SEGMENTED && s.only_totals;
  const unsigned block = ACROSS ? group_id() % s.blocks : group_id() / s.segments;
  const unsigned segment = ACROSS ? group_id() / s.blocks : group_id() % s.segments;
  const Role role = role_of_thread(s.fast_shift, ACROSS);
  const Coordinate wanted = (Coordinate)block * role.folds + role.fold;
  const Coordinate line_chunk = lesser(wanted, (Coordinate)s.line_chunks - 1);
  Stretch stretch = stretch_of(p, s, line_chunk, segment);
  if (wanted != line_chunk) stretch.end = begin_of(s, segment);

  State carries[RUNS];
  UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) carries[e] = identity(p.scalars);
  if (SEGMENTED && segment > 0 && !only_totals)
    fold_earlier_segments(p, s, role, scratch, line_chunk, segment, workspace, carries);

  ROLLED for (Coordinate step = begin_of(s, segment); step < end_of(p, s, segment);
              step += role.places * ITEMS * (ACROSS ? 1 : VECTOR)) {
    Terms terms;
    load_terms(p, memories, role, stretch, step, &terms);
    State totals[RUNS];
    State starts[RUNS];
    fold_runs(p, &terms, totals);
    scan_across_threads(p, role, totals, starts, RUNS, workspace);
    if (!ACROSS) {
      // The runs are parts of one line.
      UNROLL for (int r = 1; r < RUNS; ++r) {
        starts[r] = combine(p.scalars, totals[0], starts[r]);
        totals[0] = combine(p.scalars, totals[0], totals[r]);
      }
    }
    UNROLL for (int r = 0; r < RUNS; ++r) {
      starts[r] = combine(p.scalars, carries[ACROSS ? r : 0], starts[r]);
    }
    UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) {
      carries[e] = combine(p.scalars, carries[e], totals[e]);
    }
    if (!only_totals) store_results(p, s, memories, role, stretch, step, &terms, starts);
  }

  if (!only_totals || role.place != 0 || wanted != line_chunk) return;
  UNROLL for (int e = 0; e < LINES_PER_CHUNK; ++e) {
    store_state(scratch, place_of_total(s, line_chunk, segment) + e, carries[e]);
  }
}
