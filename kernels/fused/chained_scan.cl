// A scan in one pass, of lines that lie along memory. A segment is one step of one line, and the
// group that scans it waits for the totals of earlier ones.
//
// Constants: RESIDENT_THREADS, and ADDS: the fold is a sum, so a total may be taken in any order.

FUNCTION Role role_in_line(void) {
  const Role role = {0, 1, thread_id(), GROUP_SIZE, 1};
  return role;
}

// One warp prefetches the dense inputs of a segment.
FUNCTION void prefetch_segment(Operands p, ScanSchedule s, const Memory* memories,
                               unsigned number) {
  enum { LINE_BYTES = 128 };
  if (thread_id() < GROUP_SIZE - WARP_SIZE || number >= s.blocks * s.segments) return;
  const Offsets line = moved_to_point(no_offsets(), p, 1, RANK, number / s.segments);
  const Coordinate begin = begin_of(s, number % s.segments);
  const Coordinate end = lesser(begin + (Coordinate)s.segment_length, (Coordinate)p.axes[0].extent);
  UNROLL for (int k = 0; k < TERM_INPUTS; ++k) {
    if (is_index(k) || p.axes[0].strides[k] != 1) continue;
    const int apart = LINE_BYTES / max(bytes_of(k), 1);
    ROLLED for (Coordinate n = begin + thread_id() % WARP_SIZE * apart; n < end;
                n += WARP_SIZE * apart) {
      prefetch_line(address_of(p, memories, k, line.of[k] + n));
    }
  }
}

FUNCTION void post_total(Operands p, ScanSchedule s, const Memory* memories,
                         GLOBAL unsigned* scratch, unsigned number, LOCAL unsigned* workspace) {
  const unsigned line = number / s.segments;
  const unsigned segment = number % s.segments;
  Stretch stretch = stretch_of(p, s, line, segment);
  stretch.in_a_row = !ADDS;
  Terms terms;
  load_terms(p, memories, role_in_line(), stretch, begin_of(s, segment), &terms);
  State totals[RUNS];
  fold_runs(p, &terms, totals);
  UNROLL for (int r = 1; r < RUNS; ++r) totals[0] = combine(p.scalars, totals[0], totals[r]);
  const State total = fold_in_group(p, totals[0], workspace);
  if (thread_id() == 0)
    post(status_of_line(s, scratch, line) + (Index)segment * STATE_WORDS, total);
}

FUNCTION void scan_segment(Operands p, ScanSchedule s, const Memory* memories,
                           GLOBAL unsigned* scratch, unsigned number, LOCAL unsigned* workspace) {
  const unsigned line = number / s.segments;
  const unsigned segment = number % s.segments;
  const Stretch stretch = stretch_of(p, s, line, segment);
  Terms terms;
  load_terms(p, memories, role_in_line(), stretch, begin_of(s, segment), &terms);
  State totals[RUNS];
  State starts[RUNS];
  fold_runs(p, &terms, totals);
  const State total = scan_in_group(p, totals, workspace, starts);
  const State before = look_back(p, s, scratch, line, segment, total, workspace);
  UNROLL for (int r = 0; r < RUNS; ++r) starts[r] = combine(p.scalars, before, starts[r]);
  store_results(p, s, memories, role_in_line(), stretch, begin_of(s, segment), &terms, starts);
  // Only some groups run this function. PoCL miscompiles such a branch unless it ends in a barrier.
  if (!WARPS_MAY_DIVERGE) group_barrier();
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void scan_chained(FIRST_GROUP OPERANDS_PARAMETER, ScanSchedule s, GLOBAL unsigned* scratch,
                  MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[(SHUFFLES ? WARPS : GROUP_SIZE) * RUNS * STATE_WORDS];
  LOCAL_ARRAY unsigned ticket[1];

  const Memory memories[OPERANDS] = {MEMORIES};
  // Groups take their segments from an atomic counter, so a group waits only for ones that have
  // started.
  wait_for_previous_kernel();
  if (thread_id() == 0) ticket[0] = draw_ticket(scratch);
  // Groups start in about the order of their tickets, so group_id() predicts the segment to
  // prefetch.
  if (s.prefetches) prefetch_segment(p, s, memories, group_id() + s.lag);
  group_barrier();
  // Scanning its own segment, a group would stall in the look-back until its neighbours' slowest
  // load arrived. So it only posts that segment's total, and scans the one `lag` earlier, which is
  // still in the cache.
  if (ticket[0] < s.blocks * s.segments) post_total(p, s, memories, scratch, ticket[0], workspace);
  if (ticket[0] >= s.lag) scan_segment(p, s, memories, scratch, ticket[0] - s.lag, workspace);
}
