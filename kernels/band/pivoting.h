// The arithmetic of Gaussian elimination with partial pivoting.

// LAPACK's measure of a candidate for a pivot.
FUNCTION Real pivot_size(Value a) { return fabs(real_of(a)) + fabs(imaginary_of(a)); }

// entry - multiplier * top. A real product is rounded, or the multiplier's own rounding error would
// remain where LAPACK finds a pivot of exactly 0.
FUNCTION Value eliminated(Value entry, Value multiplier, Value top) {
  if (IS_COMPLEX) return subtract_product(entry, multiplier, top);
  return from_real(real_of(entry) - unfused_product(real_of(multiplier), real_of(top)));
}

FUNCTION Value not_a_number(void) { return from_real(as_float(0x7FC00000U)); }
