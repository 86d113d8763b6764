// The chunks of a random fill.
//
// Constants: ENGINE, METHOD, and the DRAW_BITS that one part takes.

typedef struct {
  RandomKey key;
  RandomTerms values;
} Terms;

enum {
  DRAW_WORDS = 4 * DRAW_BITS / PART_BITS,
  IS_REAL = PART_BITS == REAL_BITS && MANTISSA_BITS + 1 == PRECISION
};

FUNCTION void draw_for_chunk(RandomKey key, u64 number, unsigned* draws) {
  if ((int)DRAW_WORDS >= (int)BLOCK_WORDS) {
    const int blocks = DRAW_WORDS / BLOCK_WORDS;
    UNROLL for (int b = 0; b < blocks; ++b)
        make_block(ENGINE, key, number * blocks + b, draws + b * BLOCK_WORDS);
    return;
  }
  enum { SHARES = (BLOCK_WORDS + DRAW_WORDS - 1) / DRAW_WORDS };
  unsigned block[BLOCK_WORDS];
  make_block(ENGINE, key, number / SHARES, block);
  UNROLL for (int w = 0; w < BLOCK_WORDS; ++w) {
    if (w < DRAW_WORDS || w / DRAW_WORDS == (int)(number % SHARES))
      draws[w % DRAW_WORDS] = block[w];
  }
}

FUNCTION u64 offset_in_range(RandomTerms t, const unsigned* draws, int k) {
  if (DRAW_BITS == 128)
    return long_offset(t.count, field_of(draws, 64, 2 * k), field_of(draws, 64, 2 * k + 1));
  if (PART_BITS == 64) return long_high_product(field_of(draws, 64, k), t.count);
  return short_offset((unsigned)t.count, field_of(draws, DRAW_BITS, k), DRAW_BITS);
}

// Parts k and k + 1, for an even k.
FUNCTION void put_pair(RandomTerms t, const unsigned* draws, int k, unsigned* chunk) {
  Real reals[2];
  if (METHOD == METHOD_NORMAL || METHOD == METHOD_ROUNDED_NORMAL) {
    normal_pair(t, (Bits)field_of(draws, DRAW_BITS, k), (Bits)field_of(draws, DRAW_BITS, k + 1),
                reals, reals + 1);
  }
  UNROLL for (int e = 0; e < 2; ++e) {
    if (METHOD == METHOD_UNIFORM) {
      reals[e] = uniform_real(t, (Bits)field_of(draws, DRAW_BITS, k + e), DRAW_BITS);
    } else if (METHOD == METHOD_INTEGERS) {
      reals[e] = multiple_of_step(t, (Bits)offset_in_range(t, draws, k + e));
    } else {
      if (METHOD == METHOD_ROUNDED_NORMAL) reals[e] = rounded_to_step(t, reals[e]);
      if (!IS_REAL) reals[e] = held_in_type(t, reals[e]);
    }
  }
  put_reals(chunk, k, reals[0], reals[1]);
}

FUNCTION void make_chunk(Terms terms, u64 number, unsigned* chunk) {
  const RandomTerms t = terms.values;
  unsigned draws[DRAW_WORDS];
  draw_for_chunk(terms.key, number, draws);
  if (METHOD == METHOD_FIELDS) {
    UNROLL for (int k = 0; k < 2; ++k) {
      const u64 fields = shifted_fields(t, field_of(draws, 64, k));
      chunk[2 * k] = (unsigned)fields;
      chunk[2 * k + 1] = (unsigned)(fields >> 32);
    }
  } else if (METHOD == METHOD_BERNOULLI) {
    enum { PARTS = DRAW_BITS == 16 ? 2 : 1 };
    UNROLL for (int k = 0; k < CHUNK_PARTS; ++k)
        put_part(chunk, k, k % PARTS == 0 && draws[k / PARTS] <= (unsigned)t.count ? t.low : 0);
  } else if (METHOD == METHOD_INTEGERS && EXPONENT_BITS == 0) {
    UNROLL for (int k = 0; k < CHUNK_PARTS; ++k)
        put_part(chunk, k, t.low + offset_in_range(t, draws, k));
  } else {
    UNROLL for (int k = 0; k < CHUNK_PARTS; k += 2) put_pair(t, draws, k, chunk);
  }
}
