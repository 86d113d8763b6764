// Rounds a finite float to a format with fewer bits, in whose range it is: to the nearest, and ties
// to even. The result is at the top of the word. The host compiles this file too.
FUNCTION unsigned narrowed(float real, int exponent_bits, int mantissa_bits) {
  const unsigned magnitude = as_uint(real) & 0x7FFFFFFF;
  const unsigned lost_exponent = (128U - (1U << (exponent_bits - 1))) << 23;
  const int dropped = 23 - mantissa_bits;
  const unsigned normal =
      (magnitude - lost_exponent + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >>
      dropped;
  // The last place of this float is worth one subnormal step, so the addition does the rounding.
  const unsigned anchor = lost_exponent + ((unsigned)(dropped + 1) << 23);
  const unsigned subnormal = as_uint(as_float(magnitude) + as_float(anchor)) - anchor;
  const bool is_subnormal = exponent_bits < 8 && magnitude < lost_exponent + (1U << 23);
  return (as_uint(real) ^ magnitude) | (is_subnormal ? subnormal : normal)
                                           << (31 - exponent_bits - mantissa_bits);
}

// The bits of a double, cut to 13 significant bits, of which the last is set if any were dropped.
// A float holds that exactly, and `narrowed` then gives what one rounding of the double would.
FUNCTION u64 rounded_to_odd(u64 bits) {
  const u64 dropped = ((u64)1 << 40) - 1;
  return (bits | ((bits & dropped) + dropped)) & ~dropped;
}
