// A map by tiles, for operands that run along different axes, or whose rows are short or unaligned.
//
// Constants: FASTEST: the axis along which the tiles of consecutive groups lie.

FUNCTION Slice map_points(Operands p, const Memory* memories, Buffer buffer, Slice slice,
                          int count) {
  Elements points[POINTS];
  UNROLL for (int n = 0; n < count; ++n) points[n] =
      read_point(p, memories, 0, INPUTS, buffer, point_of(p, slice, n));
  UNROLL for (int n = 0; n < count; ++n) points[n] =
      finish(p.scalars, identity(p.scalars), points[n]);
  UNROLL for (int n = 0; n < count; ++n)
      write_point(p, memories, INPUTS, OPERANDS, buffer, point_of(p, slice, n), points[n]);
  return rest_of(p, slice, count);
}

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_THREADS / GROUP_SIZE)
void map_tiles(FIRST_GROUP OPERANDS_PARAMETER, SliceSchedule s, MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY uint4 slots[BUFFER_BYTES / SLOT_BYTES] __attribute__((aligned(LINE_BYTES)));

  const Buffer buffer = (Buffer)slots;
  const Memory memories[OPERANDS] = {MEMORIES};
  const Tile tile = moved_to_tile(first_tile(), p, 0, RANK, FASTEST, group_id());
  wait_for_previous_kernel();
  load_tile(p, memories, INPUTS, tile, buffer);
  group_barrier_with_global();  // an input may be an output
  ROLLED for (int n = thread_id(); n < s.lines * s.sharers; n += GROUP_SIZE) {
    const Share share = share_of(s, n);
    const Point line = moved_in_tile(corner_of(p, memories, tile), p, tile, 0, RANK, share.line);
    Slice slice = slice_of(p, s, tile, line, share.sharer);
    ROLLED while (slice.count >= POINTS) slice = map_points(p, memories, buffer, slice, POINTS);
    ROLLED while (POINTS > 1 && slice.count > 0) slice = map_points(p, memories, buffer, slice, 1);
  }
  group_barrier_with_global();
  store_tile(p, memories, INPUTS, OPERANDS, tile, buffer);
}
