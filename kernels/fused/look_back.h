// The look-back of a chained scan. Its status array has a counter, and then for each line the
// totals of its segments, of each GROUP_SIZE of those, and so on. Each 64-bit entry holds a word
// and a ready flag, so posting needs no fence.

enum { STATUS_START = 16 };

FUNCTION void post(volatile GLOBAL Index* entry, State state) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) entry[w] = (Index)1 << 32 | state.words[w];
}

// Spins until an entry is ready. A warp's lanes must call this together, and leave it together:
// after a loop that they left one by one, NVIDIA's OpenCL may shuffle before they reconverge.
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
    if (WARPS_MAY_DIVERGE) {
      UNROLL for (int mask = 1; mask < WARP_SIZE; mask *= 2) arrived &= shuffle_xor(arrived, mask);
    }
#endif
    if (arrived != 0) return state;
    pause_briefly();
  }
}

FUNCTION GLOBAL Index* status_of_line(ScanSchedule s, GLOBAL unsigned* scratch, Coordinate line) {
  return (GLOBAL Index*)scratch + STATUS_START + line * s.entries_per_line * STATE_WORDS;
}

// The fold of the segments before one whose own is `total`. Which entries go into it, and in what
// order, does not depend on when they arrive, so neither does any bit of it.
FUNCTION State look_back(Operands p, ScanSchedule s, GLOBAL unsigned* scratch, Coordinate line,
                         unsigned segment, State total, LOCAL unsigned* workspace) {
  GLOBAL Index* level = status_of_line(s, scratch, line);
  State before = identity(p.scalars);
  bool ends_entry = true;
  ROLLED for (unsigned entries = s.segments; entries > 1;
              entries = (entries - 1) / GROUP_SIZE + 1) {
    const int earlier = segment % GROUP_SIZE;
    // The segment's own entry shows that it has been read, and may be overwritten.
    const int awaited = earlier + (entries == s.segments);
    State part = identity(p.scalars);
    if ((thread_id() & -WARP_SIZE) < awaited) {
      const int own = min(thread_id(), awaited - 1);
      const State entry = receive(level + (Index)(segment - earlier + own) * STATE_WORDS);
      part = either(thread_id() < earlier, entry, part);
    }
    group_barrier_with_global();
    part = fold_in_group(p, part, workspace);
    before = combine(p.scalars, part, before);
    total = combine(p.scalars, part, total);
    ends_entry = ends_entry && earlier == GROUP_SIZE - 1 && entries > GROUP_SIZE;
    segment /= GROUP_SIZE;
    level += (Index)entries * STATE_WORDS;
    if (ends_entry && thread_id() == 0) post(level + (Index)segment * STATE_WORDS, total);
    // A thread that spins at the next level must not block the one that posts.
    group_barrier_with_global();
  }
  return before;
}

KERNEL(GROUP_SIZE)
void clear_status(FIRST_GROUP Index words, GLOBAL Index* status) {
  let_next_kernel_start();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  if (k < words) status[k] = 0;
}
