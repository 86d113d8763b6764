// Draws become integers. The host compiles this file too.

// Every field of 64 bits of draws at once. A field's carry does not reach the next.
FUNCTION u64 shifted_fields(RandomTerms t, u64 draws) {
  const u64 offsets = draws >> (int)t.shift & t.count;
  return ((offsets & ~t.tops) + (t.low & ~t.tops)) ^ ((offsets ^ t.low) & t.tops);
}

// floor(count * draw / 2^bits), for a count under 2^32 and a draw of up to 64 bits.
FUNCTION unsigned short_offset(unsigned count, u64 draw, int bits) {
  if (bits <= 32) return high_product((unsigned)draw << ((32 - bits) & 31), count);
  return (unsigned)(((draw >> 32) * count + high_product((unsigned)draw, count)) >> 32);
}

// The same for any count, and a draw of 128 bits.
FUNCTION u64 long_offset(u64 count, u64 low, u64 high) {
  const u64 middle = high * count;
  return long_high_product(high, count) + (middle + long_high_product(low, count) < middle ? 1 : 0);
}
