// What comes before a thread's part of a scan: from its own group, and from earlier ones.
//
// Constants: ITEMS, the chunks of a thread in one step, and WHOLE_TEAMS: all the lanes of a team
// have the same line.

// A run is consecutive terms of one line, in one thread: a chunk, or an element of each chunk.
enum { RUNS = ACROSS ? VECTOR : ITEMS, RUN_LENGTH = ACROSS ? ITEMS : VECTOR };

FUNCTION void scan_step(Operands p, int mask, State* totals, State* prefixes, int count,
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
  enum { FIXED_LANES = WHOLE_TEAMS && SHUFFLES ? LANES : 1 };
  UNROLL for (int mask = 1; mask < FIXED_LANES; mask *= 2)
      scan_step(p, mask, totals, prefixes, count, workspace);
  ROLLED for (int mask = role.first_mask * FIXED_LANES; mask < role.first_mask * role.places;
              mask *= 2) {
    scan_step(p, mask, totals, prefixes, count, workspace);
  }
}

enum { LINES_PER_CHUNK = ACROSS ? VECTOR : 1 };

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

// A chained scan takes one pass. Its mailbox has a counter, and then for each line the totals of
// its segments, of each GROUP_SIZE of those, and so on. A posted word carries its own flag, so
// posting needs no fence.
enum { MAILBOX_START = 16 };

FUNCTION void post(volatile GLOBAL Index* entry, State state) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) entry[w] = (Index)1 << 32 | state.words[w];
}

// A team's lanes must call this together, and leave it together: after a loop that they left one by
// one, NVIDIA's OpenCL may shuffle before they have met again.
FUNCTION State receive(volatile GLOBAL Index* entry) {
  State state;
  for (;;) {
    Index flags = -1;
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      const Index posted = entry[w];
      state.words[w] = (unsigned)posted;
      flags &= posted;
    }
    unsigned arrived = (unsigned)(flags >> 32);
#if SHUFFLES
    if (TEAMS_MAY_DIVERGE) {
      UNROLL for (int mask = 1; mask < LANES; mask *= 2) arrived &= shuffle_xor(arrived, mask);
    }
#endif
    if (arrived != 0) return state;
    pause_briefly();
  }
}

FUNCTION GLOBAL Index* mailbox_of_line(ScanSchedule s, GLOBAL unsigned* scratch, Coordinate line) {
  return (GLOBAL Index*)scratch + MAILBOX_START + line * s.entries_per_line * STATE_WORDS;
}

// The fold of the segments before one whose own is `total`. Which entries go into it, and in what
// order, does not depend on when they arrive, so neither does any bit of it.
FUNCTION State look_back(Operands p, ScanSchedule s, GLOBAL unsigned* scratch, Coordinate line,
                         unsigned segment, State total, LOCAL unsigned* workspace) {
  const Role role = {0, 1, thread_id(), GROUP_SIZE, 1};
  GLOBAL Index* level = mailbox_of_line(s, scratch, line);
  State before = identity(p.scalars);
  bool ends_entry = true;
  ROLLED for (unsigned entries = s.segments; entries > 1;
              entries = (entries - 1) / GROUP_SIZE + 1) {
    const int earlier = segment % GROUP_SIZE;
    // The segment's own entry shows that it has been read, and may be overwritten.
    const int awaited = earlier + (entries == s.segments);
    State part = identity(p.scalars);
    if ((thread_id() & -LANES) < awaited) {
      const int own = min(thread_id(), awaited - 1);
      const State entry = receive(level + (Index)(segment - earlier + own) * STATE_WORDS);
      part = either(thread_id() < earlier, entry, part);
    }
    group_barrier_with_global();
    State unused;
    scan_across_threads(p, role, &part, &unused, 1, workspace);
    before = combine(p.scalars, part, before);
    total = combine(p.scalars, part, total);
    ends_entry = ends_entry && earlier == GROUP_SIZE - 1 && entries > GROUP_SIZE;
    segment /= GROUP_SIZE;
    level += (Index)entries * STATE_WORDS;
    if (ends_entry && thread_id() == 0) post(level + (Index)segment * STATE_WORDS, total);
    // A thread that waits must not hold back the one that posts.
    group_barrier_with_global();
  }
  return before;
}

KERNEL(GROUP_SIZE)
void clear_mailbox(Index words, GLOBAL Index* mailbox) {
  let_next_kernel_start();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  if (k < words) mailbox[k] = 0;
}
