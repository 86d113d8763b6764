// The upper half of a float's bits.

FUNCTION float bfloat_to_float(unsigned bits) { return as_float(bits << 16); }

// To the nearest, and ties to even.
FUNCTION unsigned float_to_bfloat(float real) {
#ifdef CONVERTS_TO_BFLOAT
  return as_uint(converted_to_bfloat(real)) >> 16;
#else
  const unsigned bits = as_uint(real);
  return real != real ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#endif
}

FUNCTION float rounded_to_bfloat(float real) {
#ifdef CONVERTS_TO_BFLOAT
  return converted_to_bfloat(real);
#else
  return bfloat_to_float(float_to_bfloat(real));
#endif
}
