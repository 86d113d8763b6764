// A scan by tiles, for short or unaligned axes. The lines run along axis 0, and a slice is
// consecutive points of one.
//
// If ALONE, a tile has whole lines, and each line has one thread. Otherwise a group takes steps
// along a block of lines, and carries their totals. Lines that are too few to fill the device are
// SPLIT among groups, and a first launch finds only the totals of the splits.
//
// Constants: ALONE, SPLIT, EXCLUSIVE, and SHARED: a line has several threads.

FUNCTION Slice own_slice(Operands p, SliceSchedule s, const Memory* memories, Tile tile,
                         Share share) {
  const Point line = moved_in_tile(corner_of(p, memories, tile), p, tile, 1, RANK, share.line);
  const int first = SHARED ? share.sharer * s.parts : 0;
  const int count = LENGTH > 0 ? LENGTH : min(tile.size[0] - first, s.parts);
  const Slice slice = {moved(line.at, p.sides[0], first), 1,
                       line.exists && share.sharer < s.sharers ? count : 0};
  return slice;
}

// Adds `count` points to `total`. If `writes`, their results are those of `start` and then `total`.
FUNCTION Slice scan_points(Operands p, SliceSchedule s, const Memory* memories, Buffer buffer,
                           Slice slice, int count, bool writes, State start, State* total) {
  Elements points[POINTS];
  UNROLL for (int n = 0; n < count; ++n) {
    points[n] =
        read_point(p, memories, 0, writes ? INPUTS : TERM_INPUTS, buffer, point_of(p, slice, n));
  }
  UNROLL for (int n = 0; n < count; ++n) {
    const State before = *total;
    *total = combine(p.scalars, before, term(p.scalars, points[n]));
    if (!writes) continue;
    const State own = EXCLUSIVE ? before : *total;
    write_point(p, memories, INPUTS, OPERANDS, buffer, point_of(p, slice, n),
                finish(p.scalars, ALONE ? own : combine(p.scalars, start, own), points[n]));
  }
  return rest_of(p, slice, count);
}

// Gives the slice's total.
FUNCTION State scan_slice(Operands p, SliceSchedule s, const Memory* memories, Buffer buffer,
                          Slice slice, bool writes, State start) {
  State total = identity(p.scalars);
  ROLLED while (slice.count >= POINTS) slice =
      scan_points(p, s, memories, buffer, slice, POINTS, writes, start, &total);
  ROLLED while (LENGTH == 0 && POINTS > 1 && slice.count > 0) slice =
      scan_points(p, s, memories, buffer, slice, 1, writes, start, &total);
  return total;
}

// Gives the fold of the totals of a line's earlier sharers, and sets `total` to that of them all.
// The workspace has two halves, which take turns.
FUNCTION State scan_sharers(Operands p, SliceSchedule s, Share share, State* total,
                            LOCAL unsigned* workspace) {
  enum { HALF = GROUP_SIZE * STATE_WORDS };
  int turn = 0;
  post_state(workspace, thread_id(), *total);
  group_barrier();
  ROLLED for (int distance = s.lines; distance < s.lines * s.sharers; distance *= 2) {
    if (thread_id() >= distance)
      *total = combine(p.scalars, posted_state(workspace + turn, thread_id() - distance), *total);
    turn ^= HALF;
    post_state(workspace + turn, thread_id(), *total);
    group_barrier();
  }
  *total = posted_state(workspace + turn, (s.sharers - 1) * s.lines + share.line);
  return share.sharer == 0 ? identity(p.scalars)
                           : posted_state(workspace + turn, thread_id() - s.lines);
}

// The fold of the totals that the first launch left for a line's earlier splits.
FUNCTION State fold_earlier_splits(Operands p, SliceSchedule s, Share share, unsigned block,
                                   unsigned split, GLOBAL const unsigned* scratch,
                                   LOCAL unsigned* workspace) {
  const unsigned each = (split + s.sharers - 1) / s.sharers;
  const unsigned end = min(share.sharer * each + each, split);
  State total = identity(p.scalars);
  UNROLL_A_LITTLE for (unsigned n = share.sharer * each; n < end; ++n) {
    total = combine(p.scalars, total,
                    load_state(scratch, ((Index)n * s.blocks + block) * s.lines + share.line));
  }
  if (SHARED) scan_sharers(p, s, share, &total, workspace);
  return total;
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void scan_tiles(FIRST_GROUP OPERANDS_PARAMETER, SliceSchedule s, GLOBAL unsigned* scratch,
                MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY uint4 slots[BUFFER_BYTES / SLOT_BYTES] __attribute__((aligned(LINE_BYTES)));
  LOCAL_ARRAY unsigned workspace[SHARED ? 2 * GROUP_SIZE * STATE_WORDS : 1];

  const Buffer buffer = (Buffer)slots;
  const Memory memories[OPERANDS] = {MEMORIES};
  wait_for_previous_kernel();
  const unsigned split = SPLIT ? group_id() / s.blocks : 0;
  const unsigned block = group_id() - split * s.blocks;
  const bool writes = !SPLIT || !s.only_totals;
  const Tile lines = moved_to_tile(first_tile(), p, 1, RANK, 1, block);
  const Share share = share_of(s, thread_id());
  const Coordinate begin = (Coordinate)split * (Coordinate)s.split_length;
  const Coordinate end =
      ALONE ? 1 : lesser(begin + (Coordinate)s.split_length, (Coordinate)s.steps);
  State carry = identity(p.scalars);
  if (SPLIT)
    carry = fold_earlier_splits(p, s, share, block, writes ? split : 0, scratch, workspace);
  ROLLED for (Coordinate step = begin; step < end; ++step) {
    const Tile tile = moved_to_tile(lines, p, 0, 1, 0, step);
    load_tile(p, memories, INPUTS, tile, buffer);
    group_barrier_with_global();
    ROLLED for (int n = thread_id(); ALONE && n < s.lines; n += GROUP_SIZE) {
      const Share whole = {n, 0};
      scan_slice(p, s, memories, buffer, own_slice(p, s, memories, tile, whole), true, carry);
    }
    if (!ALONE) {
      const Slice slice = own_slice(p, s, memories, tile, share);
      State total = identity(p.scalars);
      State start = carry;
      if (SHARED || !writes) total = scan_slice(p, s, memories, buffer, slice, false, start);
      if (SHARED) start = combine(p.scalars, carry, scan_sharers(p, s, share, &total, workspace));
      if (writes) {
        const State own = scan_slice(p, s, memories, buffer, slice, true, start);
        if (!SHARED) total = own;
      }
      carry = combine(p.scalars, carry, total);
    }
    group_barrier_with_global();
    if (writes) store_tile(p, memories, INPUTS, OPERANDS, tile, buffer);
  }
  if (!writes && thread_id() < s.lines)
    store_state(scratch, (Index)group_id() * s.lines + thread_id(), carry);
}
