// The band solves' constants and rounding in double precision. f32.h has the same names.

#define LEAST_SQUARE 0x1p-1020
#define LEAST_PIVOT_SQUARE 0x1p-914
#define NOISE_SQUARE 0x1p-92

FUNCTION Real unfused_product(Real a, Real b) { return rounded_double_product(a, b); }

FUNCTION Real rough_inverse_root(Real a) {
#ifdef HAS_ROUGH_INVERSE_ROOT
  return rough_double_inverse_root(a);
#else
  // As rough as that, so that any device tests what is built on it.
  return join_double(0, high_word(rsqrt(a)));
#endif
}
