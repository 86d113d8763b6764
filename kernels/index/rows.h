// Finds the rows of a scatter, and moves chunks of its target.
//
// Constants: KEY_BYTES; ORDER_BYTES, or 0 if there is no order; and UNIT, the bytes of the target
// that are moved at once: a chunk, an element, or a part of a complex one.

#define SCATTER_PARAMETERS                                                                  \
  OPERANDS_PARAMETER, ScatterSchedule s, GLOBAL const char *keys, GLOBAL const char *order, \
      GLOBAL char *target, GLOBAL char *scratch, MEMORY_PARAMETERS

FUNCTION u64 integer_at(GLOBAL const char* integers, int bytes, Coordinate k) {
  return bytes == 4 ? ((GLOBAL const unsigned*)integers)[k] : ((GLOBAL const u64*)integers)[k];
}

FUNCTION u64 no_key(ScatterSchedule s) {
  return KEY_BYTES == 4 ? (unsigned)s.key_limit : (u64)s.key_limit;
}

FUNCTION u64 key_at(ScatterSchedule s, GLOBAL const char* keys, Coordinate k, Coordinate end) {
  return k < end ? integer_at(keys, KEY_BYTES, k) : no_key(s);
}

FUNCTION Coordinate row_at(GLOBAL const char* order, Coordinate k, Coordinate end) {
  return k >= end ? 0 : ORDER_BYTES == 0 ? k : (Coordinate)integer_at(order, ORDER_BYTES, k);
}

FUNCTION Coordinate row_of_chunk(ScatterSchedule s, Coordinate n) {
  return quotient(n, s.chunks, s.multiplier, s.shift);
}

FUNCTION GLOBAL char* chunk_of_target(ScatterSchedule s, GLOBAL char* target, u64 key,
                                      Coordinate chunk) {
  return target + s.start + (Index)key * s.key_stride + chunk * VECTOR * s.stride;
}

FUNCTION Index offset_of_unit(ScatterSchedule s, int u) {
  return u * UNIT / value_bytes(0) * s.stride + u * UNIT % value_bytes(0);
}

FUNCTION void load_target(ScatterSchedule s, GLOBAL const char* from, unsigned* chunk) {
  UNROLL for (int u = 0; u * UNIT < VECTOR * value_bytes(0); ++u) {
    unsigned unit[4];
    load_plainly(from + offset_of_unit(s, u), UNIT, unit);
    put_element(chunk, UNIT, u, unit);
  }
}

FUNCTION void store_target(ScatterSchedule s, GLOBAL char* to, const unsigned* chunk) {
  UNROLL for (int u = 0; u * UNIT < VECTOR * value_bytes(0); ++u) {
    unsigned unit[4];
    take_element(chunk, UNIT, u, unit);
    store_plainly(to + offset_of_unit(s, u), UNIT, unit);
  }
}
