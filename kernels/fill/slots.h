// Finds a slot's row, and stores its chunk.
//
// Constants: RANK, ROW_AXIS, UNIT_BYTES, and ADJACENT: along a row the target has stride 1.

enum { VECTOR = CHUNK_BYTES / UNIT_BYTES };

typedef struct {
  Coordinate number;              // in its row
  Coordinate row[FILL_OPERANDS];  // the offsets of the row's first unit
} Slot;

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

// Stores those of units i to i + VECTOR - 1 that the row has.
FUNCTION void store_chunk(GLOBAL char* target, FillWalk walk, Slot slot, Coordinate i, bool aligned,
                          const unsigned* chunk) {
  const Coordinate length = (Coordinate)walk.row_length;
  if (ADJACENT && aligned && i >= 0 && i + VECTOR <= length) {
    store_bytes(target + offset_of(walk, slot, TARGET, i, true), CHUNK_BYTES, chunk);
    return;
  }
  UNROLL for (int e = 0; e < VECTOR; ++e) {
    unsigned unit[4];
    take_element(chunk, UNIT_BYTES, e, unit);
    if (i + e >= 0 && i + e < length)
      store_bytes(target + offset_of(walk, slot, TARGET, i + e, ADJACENT), UNIT_BYTES, unit);
  }
}
