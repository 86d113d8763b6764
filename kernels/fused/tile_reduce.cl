// A reduction by tiles, for short or unaligned axes. The first KEPT_RANK axes are kept, and the
// lines run along one of the others. s.lines counts a tile's outputs.
//
// If ALONE, a tile has all the terms of its outputs, and each output has one thread. Otherwise a
// thread keeps one state through the tiles of a split, as in reduce.cl.
//
// Constants: KEPT_RANK, ALONE, ONE_SLICE: a thread has one slice of an output in each tile.

FUNCTION State term_at(Operands p, const Memory* memories, Buffer buffer, Offsets at) {
  Elements written;
  const State state =
      term_and_outputs(p.scalars, read_point(p, memories, 0, TERM_INPUTS, buffer, at), &written);
  write_point(p, memories, 0, TERM_INPUTS, buffer, at, written);
  return state;
}

FUNCTION State extend_with_points(Operands p, const Memory* memories, Buffer buffer, State run,
                                  Slice* slice, int count) {
  UNROLL for (int n = 0; n < count; ++n) run =
      extended(p, run, term_at(p, memories, buffer, point_of(p, *slice, n)));
  *slice = rest_of(p, *slice, count);
  return run;
}

// It has a point.
FUNCTION State fold_slice(Operands p, const Memory* memories, Buffer buffer, Slice slice) {
  State run = term_at(p, memories, buffer, slice.at);
  slice = rest_of(p, slice, 1);
  if (LENGTH > 0)
    return closed(p, extend_with_points(p, memories, buffer, run, &slice, LENGTH - 1));
  ROLLED while (slice.count >= POINTS) run =
      extend_with_points(p, memories, buffer, run, &slice, POINTS);
  UNROLL for (int count = POINTS / 2; count > 0; count /= 2) {
    if (slice.count >= count) run = extend_with_points(p, memories, buffer, run, &slice, count);
  }
  return closed(p, run);
}

// Adds a sharer's slices of an output to `state`.
FUNCTION State fold_slices(Operands p, SliceSchedule s, const Memory* memories, Buffer buffer,
                           Tile tile, Point output, int sharer, State state) {
  ROLLED for (int n = sharer; n < (ONE_SLICE && ALONE ? 1 : s.slices); n += s.sharers) {
    const int line = LENGTH > 0 ? n : small_quotient(n, s.parts_reciprocal);
    const Slice slice = slice_of(p, s, tile, moved_in_tile(output, p, tile, KEPT_RANK, RANK, line),
                                 n - line * s.parts);
    if (slice.count > 0) state = combine(p.scalars, state, fold_slice(p, memories, buffer, slice));
    if (ONE_SLICE) break;
  }
  return state;
}

FUNCTION Point output_of(Operands p, const Memory* memories, Tile tile, int n) {
  return moved_in_tile(corner_of(p, memories, tile), p, tile, 0, KEPT_RANK, n);
}

// Gives thread n the fold of the states of output n's sharers.
FUNCTION State fold_sharers(Operands p, SliceSchedule s, Share share, State state,
                            LOCAL unsigned* workspace) {
  enum { RADIX = 4 };
  if (share.sharer < s.sharers) post_state(workspace, share.sharer * s.lines + share.line, state);
  group_barrier();
  state = posted_state(workspace, thread_id() < s.sharers * s.lines ? thread_id() : 0);
  ROLLED for (int left = s.sharers; left > 1; left = (left + RADIX - 1) / RADIX) {
    const int kept = (left + RADIX - 1) / RADIX * s.lines;
    if (thread_id() < kept) {
      ROLLED for (int n = thread_id() + kept; n < left * s.lines; n += kept) state =
          combine(p.scalars, state, posted_state(workspace, n));
    }
    group_barrier();
    if (thread_id() < kept) post_state(workspace, thread_id(), state);
    group_barrier();
  }
  return state;
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void fold_tiles(FIRST_GROUP OPERANDS_PARAMETER, SliceSchedule s, GLOBAL unsigned* scratch,
                MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY uint4 slots[BUFFER_BYTES / SLOT_BYTES] __attribute__((aligned(LINE_BYTES)));

  const Buffer buffer = (Buffer)slots;
  const Memory memories[OPERANDS] = {MEMORIES};
  const unsigned split = ALONE ? 0 : group_id() / s.blocks;
  const unsigned block = group_id() - split * s.blocks;
  const Tile outputs = moved_to_tile(first_tile(), p, 0, KEPT_RANK, 0, block);
  const Share share = share_of(s, thread_id());
  const Coordinate begin = (Coordinate)split * (Coordinate)s.split_length;
  const Coordinate end =
      ALONE ? 1 : lesser(begin + (Coordinate)s.split_length, (Coordinate)s.steps);
  wait_for_previous_kernel();
  let_next_kernel_start();
  State state = identity(p.scalars);
  ROLLED for (Coordinate step = begin; step < end; ++step) {
    const Tile tile = moved_to_tile(outputs, p, KEPT_RANK, RANK, KEPT_RANK, step);
    load_tile(p, memories, TERM_INPUTS, tile, buffer);
    group_barrier_with_global();
    ROLLED for (int n = thread_id(); ALONE && n < s.lines; n += GROUP_SIZE) {
      const Point output = output_of(p, memories, tile, n);
      if (output.exists)
        finish_point(p, memories, fold_slices(p, s, memories, buffer, tile, output, 0, state),
                     output.at);
    }
    if (!ALONE && share.sharer < s.sharers) {
      state = fold_slices(p, s, memories, buffer, tile, output_of(p, memories, tile, share.line),
                          share.sharer, state);
    }
    if (!ALONE || TERM_OUTPUTS != 0) group_barrier();
    store_tile(p, memories, 0, TERM_INPUTS, tile, buffer);
  }
  if (ALONE) return;
  if (TERM_OUTPUTS != 0) group_barrier();
  state = fold_sharers(p, s, share, state, (LOCAL unsigned*)slots);
  const Point output = output_of(p, memories, outputs, thread_id());
  if (thread_id() >= s.lines || !output.exists) return;
  if (s.splits == 1) {
    finish_point(p, memories, state, output.at);
  } else {
    store_state(scratch, (Index)group_id() * s.lines + thread_id(), state);
  }
}

KERNEL(GROUP_SIZE)
void fold_tile_splits(FIRST_GROUP OPERANDS_PARAMETER, SliceSchedule s, GLOBAL unsigned* scratch,
                      MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned workspace[GROUP_SIZE * STATE_WORDS];

  const Memory memories[OPERANDS] = {MEMORIES};
  const Role role = role_of_thread(s.finish_shift, true);
  const Coordinate n = (Coordinate)group_id() * role.folds + role.fold;
  const Coordinate block = n / s.lines;
  const Point output =
      output_of(p, memories, moved_to_tile(first_tile(), p, 0, KEPT_RANK, 0, block),
                (int)(n - block * s.lines));
  const unsigned splits = block < s.blocks && output.exists ? s.splits : 0;
  wait_for_previous_kernel();
  const State total =
      fold_splits_of(p, role, scratch, n, splits, (Index)s.blocks * s.lines, workspace);
  if (role.place == 0 && splits > 0) finish_point(p, memories, total, output.at);
}
