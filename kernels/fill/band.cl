// Keeps a band of a source or of one value, and sets the rest to 0: eye, tril, triu, diag and full.
// What is not kept is not read.
//
// Constants: GROUP_SIZE, CHUNKS, HAS_SOURCE. IS_CUT: some element is not kept. RISES: along a row
// the index rises by 1, and otherwise it stays.

// One bit for each byte of the chunk at unit i that is in the row and kept.
FUNCTION unsigned kept_bytes(FillWalk walk, BandTerms band, Slot slot, Coordinate i) {
  int first = 0;
  int end = VECTOR;
  if (IS_CUT) {
    const Coordinate index = (Coordinate)walk.starts[INDEX] + slot.row[INDEX] + (RISES ? i : 0);
    const int most = RISES ? VECTOR : 1;
    first = held((Coordinate)band.lowest - index, most) * (RISES ? 1 : VECTOR);
    end = held((Coordinate)band.highest + 1 - index, most) * (RISES ? 1 : VECTOR);
  }
  if (HAS_SOURCE) {
    first = max(first, held(-i, VECTOR));
    end = min(end, held((Coordinate)walk.row_length - i, VECTOR));
  }
  return ((1U << end * UNIT_BYTES) - 1) & ~0U << first * UNIT_BYTES;
}

// Each of four bits becomes a byte.
FUNCTION unsigned byte_mask(unsigned bits) { return ((bits & 15) * 0x204081 & 0x1010101) * 255; }

FUNCTION void load_kept(GLOBAL const char* source, FillWalk walk, Slot slot, Coordinate i,
                        unsigned kept, unsigned* chunk) {
  UNROLL for (int w = 0; w < 4; ++w) chunk[w] = 0;
  const bool aligned = walk.axes[ROW_AXIS].strides[SOURCE] == 1 &&
                       ((head_of(walk, slot, SOURCE) + i) & (VECTOR - 1)) == 0;
  if (kept == 0xFFFF && aligned) {
    load_bytes(source + offset_of(walk, slot, SOURCE, i, true), CHUNK_BYTES, chunk,
               POLICY_OF(SOURCE));
  } else if (kept != 0) {
    UNROLL for (int e = 0; e < VECTOR; ++e) {
      unsigned unit[4] = {0, 0, 0, 0};
      if ((kept >> e * UNIT_BYTES & 1) != 0)
        load_bytes(source + offset_of(walk, slot, SOURCE, i + e, false), UNIT_BYTES, unit,
                   POLICY_OF(SOURCE));
      put_element(chunk, UNIT_BYTES, e, unit);
    }
  }
}

KERNEL(GROUP_SIZE)
void fill_band(FIRST_GROUP FillWalk walk, BandTerms band, GLOBAL char* target,
               GLOBAL const char* source) {
  const Coordinate first = (Coordinate)group_id() * (GROUP_SIZE * CHUNKS) + thread_id();
  Slot slots[CHUNKS];
  Coordinate starts[CHUNKS];
  unsigned chunks[CHUNKS][4];
  UNROLL for (int c = 0; c < CHUNKS; ++c) {
    const Coordinate n = first + c * GROUP_SIZE;
    slots[c] = find_slot(walk, n);
    const int head = ADJACENT ? head_of(walk, slots[c], TARGET) : 0;
    starts[c] =
        n < (Coordinate)walk.slots ? slots[c].number * VECTOR - head : (Coordinate)walk.row_length;
    const unsigned kept = kept_bytes(walk, band, slots[c], starts[c]);
    if (HAS_SOURCE) {
      load_kept(source, walk, slots[c], starts[c], kept, chunks[c]);
    } else {
      UNROLL for (int w = 0; w < 4; ++w) chunks[c][w] = band.value[w] & byte_mask(kept >> 4 * w);
    }
  }
  UNROLL for (int c = 0; c < CHUNKS; ++c)
      store_chunk(target, walk, slots[c], starts[c], true, chunks[c]);
}
