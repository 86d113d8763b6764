// The chunks of arange and linspace.
//
// Constants: PARTS in an element. IS_EXACT: start and step are integers, and so is the type.

typedef SequenceTerms Terms;

FUNCTION u64 sequence_part(Terms t, u64 first, int k) {
  const int part = k % PARTS;
  if (IS_EXACT) return t.start[0] + (first + k) * t.step[0];
  const Real point = point_on_line(t.start[part], t.step[part], t.scale, (i64)first, k / PARTS);
  if (EXPONENT_BITS == 0) return encoded(floor(point));
  const bool rounds_twice = REAL_BITS == 64 && MANTISSA_BITS < 23;
  return encoded(rounds_twice ? real_from(rounded_to_odd(bits_of(point))) : point);
}

FUNCTION void make_chunk(Terms t, u64 number, unsigned* chunk) {
  const u64 first = number * (CHUNK_PARTS / PARTS);
  const bool has_last = t.last_index - first < CHUNK_PARTS / PARTS;
  if (PART_BITS <= 16 && !IS_EXACT && !has_last) {
    // A narrow type has few values, so in a long sequence most chunks repeat a single one.
    const u64 part = sequence_part(t, first, 0);
    if (part == sequence_part(t, first, CHUNK_PARTS - 1)) {
      UNROLL for (int k = 0; k < CHUNK_PARTS; ++k) put_part(chunk, k, part);
      return;
    }
  }
  UNROLL for (int k = 0; k < CHUNK_PARTS; ++k) {
    const bool is_last = has_last && (int)(t.last_index - first) == k / PARTS;
    put_part(chunk, k, is_last ? t.last[k % PARTS] : sequence_part(t, first, k));
  }
}
