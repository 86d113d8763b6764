// Assigns rows. Of each run of equal keys only the last row is loaded and stored.
//
// Constants: GROUP_SIZE, BATCH.

KERNEL(GROUP_SIZE)
void assign_rows(FIRST_GROUP SCATTER_PARAMETERS) {
  BEGIN_PROLOGUE;
  wait_for_previous_kernel();
  const Coordinate rows = (Coordinate)s.rows;
  u64 own[BATCH];
  Coordinate row[BATCH];
  Coordinate chunk[BATCH];
  UNROLL for (int c = 0; c < BATCH; ++c) {
    const Coordinate n = ((Coordinate)group_id() * BATCH + c) * GROUP_SIZE + thread_id();
    const Coordinate k = row_of_chunk(s, n);
    chunk[c] = n - k * (Coordinate)s.chunks;
    own[c] = key_at(s, keys, k, rows);
    row[c] = row_at(order, k, rows);
    if (ORDER_BYTES != 0 && key_at(s, keys, k + 1, rows) == own[c]) own[c] = no_key(s);
  }
  Chunks chunks[BATCH];
  UNROLL for (int c = 0; c < BATCH; ++c) {
    const Coordinate place = (row[c] * (Coordinate)s.chunks + chunk[c]) * VECTOR;
    if (own[c] != no_key(s)) load_places(p, memories, place, VECTOR, &chunks[c]);
  }
  UNROLL for (int c = 0; c < BATCH; ++c) {
    if (own[c] == no_key(s)) continue;
    unsigned stored[4];
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      const Elements values = values_in(p, &chunks[c], e);
      put_element(stored, value_bytes(0), e, value_of(&values, 0));
    }
    store_target(s, chunk_of_target(s, target, own[c], chunk[c]), stored);
  }
}
