// Packs the parts of a chunk.
//
// Constants: PART_BITS; EXPONENT_BITS and MANTISSA_BITS, which are 0 for integers.

enum { CHUNK_PARTS = 8 * CHUNK_BYTES / PART_BITS };

// Part k of `words`, if each has `bits`, which is 64 at most.
FUNCTION u64 field_of(const unsigned* words, int bits, int k) {
  if (bits == 64) return join_words(words[2 * k], words[2 * k + 1]);
  return words[k * bits / 32] >> (k * bits % 32) & ~0U >> ((32 - bits) & 31);
}

// Parts must be put in their order.
FUNCTION void put_part(unsigned* chunk, int k, u64 part) {
  const int w = k * PART_BITS / 32;
  const int shift = k * PART_BITS % 32;
  const unsigned low = (unsigned)part & ~0U >> ((32 - PART_BITS) & 31);
  chunk[w] = shift == 0 ? low : chunk[w] | low << shift;
  if (PART_BITS == 64) chunk[w + 1] = (unsigned)(part >> 32);
}

// The value is in the type's range, and whole if that is an integer.
FUNCTION u64 encoded(Real value) {
  if (EXPONENT_BITS == 0 && PART_BITS < 32) return (unsigned)(int)value;
  if (EXPONENT_BITS == 0) return PART_BITS == 32 || value < 0 ? (u64)(i64)value : (u64)value;
  if (PART_BITS == 64) return bits_of(value);
  if (MANTISSA_BITS == 23) return as_uint((float)value);
  if (PART_BITS == 16 && EXPONENT_BITS == 5) return float_to_half((float)value);
  return narrowed((float)value, EXPONENT_BITS, MANTISSA_BITS) >> ((32 - PART_BITS) & 31);
}

// Parts k and k + 1, for an even k.
FUNCTION void put_reals(unsigned* chunk, int k, Real first, Real second) {
#ifdef ROUNDS_PAIRS
  if (PART_BITS == 16 && EXPONENT_BITS != 0) {
    chunk[k / 2] = round_pair((float)first, (float)second, EXPONENT_BITS == 8);
    return;
  }
#endif
#ifdef ROUNDS_BYTE_PAIRS
  if (PART_BITS == 8 && EXPONENT_BITS != 0) {
    const unsigned pair = round_byte_pair((float)first, (float)second, EXPONENT_BITS == 5);
    chunk[k / 4] = k % 4 == 0 ? pair : chunk[k / 4] | pair << 16;
    return;
  }
#endif
  put_part(chunk, k, encoded(first));
  put_part(chunk, k + 1, encoded(second));
}
