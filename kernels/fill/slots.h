// Finds a slot's row, and stores its chunk.
//
// Constants: RANK, ROW_AXIS, UNIT_BYTES, and ADJACENT: along a row the target has stride 1.

enum { VECTOR = CHUNK_BYTES / UNIT_BYTES };

typedef struct {
  Coordinate number;              // in its row
  Coordinate row[FILL_OPERANDS];  // the offsets of the row's first unit
} Slot;

FUNCTION int held(Coordinate n, int most) {
  return (int)min(max(n, (Coordinate)0), (Coordinate)most);
}

FUNCTION Slot find_slot(FillWalk walk, Coordinate n) {
  Slot slot;
  UNROLL for (int k = 0; k < FILL_OPERANDS; ++k) slot.row[k] = 0;
  UNROLL for (int a = 0; a < RANK; ++a) {
    const FillAxis axis = walk.axes[a];
    const Coordinate rest =
        a + 1 < RANK ? quotient(n, axis.extent, axis.multiplier, axis.shift) : 0;
    const Coordinate place = n - rest * (Coordinate)axis.extent;
    if (a == ROW_AXIS) slot.number = place;
    UNROLL for (int k = 0; k < FILL_OPERANDS; ++k) {
      if (a != ROW_AXIS) slot.row[k] += place * (Coordinate)axis.strides[k];
    }
    n = rest;
  }
  return slot;
}

// How many units the row of operand k starts after a multiple of VECTOR.
FUNCTION int head_of(FillWalk walk, Slot slot, int k) {
  return (int)(((Coordinate)walk.heads[k] + slot.row[k]) & (VECTOR - 1));
}

// In bytes, of unit i of the row.
FUNCTION Index offset_of(FillWalk walk, Slot slot, int k, Coordinate i, bool adjacent) {
  const Coordinate step = adjacent ? 1 : (Coordinate)walk.axes[ROW_AXIS].strides[k];
  return walk.starts[k] + (Index)(slot.row[k] + i * step) * UNIT_BYTES;
}

FUNCTION void store_unit(GLOBAL char* to, const unsigned* chunk, int e) {
  // By selection, as an array with a varying subscript would go to memory.
  const bool is_high = e * UNIT_BYTES >= 8;
  const u64 bits = join_words(is_high ? chunk[2] : chunk[0], is_high ? chunk[3] : chunk[1]) >>
                   8 * (e * UNIT_BYTES % 8);
  const unsigned unit[4] = {(unsigned)bits, (unsigned)(bits >> 32), chunk[2], chunk[3]};
  store_bytes(to, UNIT_BYTES, unit, POLICY_OF(TARGET));
}

// Stores those of units i to i + VECTOR - 1 that the row has.
FUNCTION void store_chunk(GLOBAL char* target, FillWalk walk, Slot slot, Coordinate i, bool aligned,
                          const unsigned* chunk) {
  const bool is_whole = i >= 0 && i + VECTOR <= (Coordinate)walk.row_length;
  GLOBAL char* const to = target + offset_of(walk, slot, TARGET, i, ADJACENT);
  const Index step = (ADJACENT ? 1 : walk.axes[ROW_AXIS].strides[TARGET]) * UNIT_BYTES;
  if (is_whole && !ADJACENT) {
    UNROLL for (int e = 0; e < VECTOR; ++e) store_unit(to + e * step, chunk, e);
  } else if (is_whole && aligned) {
    store_bytes(to, CHUNK_BYTES, chunk, POLICY_OF(TARGET));
  } else {
    const int end = held((Coordinate)walk.row_length - i, VECTOR);
    ROLLED for (int e = held(-i, VECTOR); e < end; ++e) store_unit(to + e * step, chunk, e);
  }
}
