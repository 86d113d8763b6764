// A map whose operands all run the same way. A thread has CHUNKS chunks of VECTOR elements.
//
// Constants: GROUP_SIZE, CHUNKS.

// Where chunk n starts: its place in its row, and its offsets.
FUNCTION Coordinate find_chunk(Operands p, MapSchedule s, Coordinate n, Offsets* at) {
  const Coordinate row = RANK > 1 ? divided(n, p.axes[0]) : 0;
  const Coordinate i = (n - row * (Coordinate)p.axes[0].extent) * VECTOR - (Coordinate)s.head;
  *at = moved_to_point(moved(no_offsets(), p.axes[0], i), p, 1, RANK, row);
  return i;
}

FUNCTION bool is_whole(MapSchedule s, Coordinate i) {
  return i >= 0 && (VECTOR == 1 || i + VECTOR <= (Coordinate)s.row_length);
}

KERNEL(GROUP_SIZE)
void map_chunks(FIRST_GROUP OPERANDS_PARAMETER, MapSchedule s, MEMORY_PARAMETERS) {
  READ_OPERANDS;
  wait_for_previous_kernel();
  const Memory memories[OPERANDS] = {MEMORIES};
  const Coordinate first = (Coordinate)group_id() * (GROUP_SIZE * CHUNKS) + thread_id();
  Offsets at[CHUNKS];
  bool whole[CHUNKS];
  bool has_part = false;
  Chunks chunks[CHUNKS];
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    const Coordinate n = first + c * GROUP_SIZE;
    const bool exists = n < (Coordinate)s.chunks;
    whole[c] = is_whole(s, find_chunk(p, s, exists ? n : 0, &at[c])) && exists;
    has_part |= exists && !whole[c];
    if (whole[c]) load_chunks(p, memories, 0, INPUTS, at[c], p.axes[0], VECTOR, &chunks[c]);
  }
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    if (!whole[c]) continue;
    UNROLL for (int e = 0; e < VECTOR; ++e)
        finish_in_chunks(p, identity(p.scalars), p.axes[0], e, &chunks[c]);
    if (ADDRESSES == 0) store_chunks(p, memories, at[c], p.axes[0], VECTOR, &chunks[c]);
  }
  // The compiler would not move an expression's own loads before an earlier chunk's stores.
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    if (ADDRESSES != 0 && whole[c]) store_chunks(p, memories, at[c], p.axes[0], VECTOR, &chunks[c]);
  }
  if (VECTOR == 1 || !has_part) return;

  // The ends of rows, one element at a time.
  ROLLED for (int k = 0; k < CHUNKS * VECTOR; ++k) {
    const Coordinate n = first + k / VECTOR * GROUP_SIZE;
    if (n >= (Coordinate)s.chunks) return;
    Offsets start;
    const Coordinate i = find_chunk(p, s, n, &start);
    const int e = k % VECTOR;
    if (!is_whole(s, i) && i + e >= 0 && i + e < (Coordinate)s.row_length) {
      finish_point(p, memories, identity(p.scalars), moved(start, p.axes[0], e));
    }
  }
}
