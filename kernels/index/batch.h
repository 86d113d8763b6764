// Constants: BATCH, the chunks that a thread has in flight.

// Loads a prologue's chunks at place, place + step, ... Unless all are whole, those that start past
// `size` get the values of other places.
FUNCTION void load_batch(Operands p, const Memory* memories, Coordinate place, int step,
                         Coordinate size, bool are_whole, Chunks* chunks) {
  if (are_whole) {
    UNROLL for (int c = 0; c < BATCH; ++c)
        load_places(p, memories, place + c * step, VECTOR, &chunks[c]);
  } else {
    UNROLL for (int c = 0; c < BATCH; ++c) {
      const Coordinate first = place + c * step < size ? place + c * step : 0;
      load_places(p, memories, first, (int)lesser(size - first, VECTOR), &chunks[c]);
    }
  }
}
