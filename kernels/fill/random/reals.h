// Draws become reals. The host compiles this file too.
//
// Every device must give the same bits. So there are only conversions, products, fma and rint,
// which all round alike, and no product is added except by fma, so a compiler finds nothing to
// fuse.

// 2^-n.
FUNCTION Real halved(int n) {
  const Bits one = bits_of((Real)1);
  return real_from(one - ((Bits)n << (PRECISION - 1)));
}

// The draw has `bits`, of which at most PRECISION count.
FUNCTION Real uniform_real(RandomTerms t, Bits draw, int bits) {
  const int used = bits < PRECISION ? bits : PRECISION;
  const Real fraction = (Real)(SignedBits)(draw >> (bits - used)) * real_from(t.step);
  return fmin(fma(fraction, real_from(t.spread), real_from(t.origin)), real_from(t.most));
}

FUNCTION Real multiple_of_step(RandomTerms t, Bits offset) {
  return (Real)(SignedBits)((Bits)t.low + offset) * real_from(t.step);
}

// -2 ln(u), for u above 0 and up to 1.
FUNCTION Real minus_two_log(Real u) {
  const SignedBits exponent = (SignedBits)(bits_of(u) - root_of_half()) >> (PRECISION - 1);
  const Real f = real_from(bits_of(u) - ((Bits)exponent << (PRECISION - 1))) - 1;
  Real series = log_term(0);
  UNROLL for (int k = 1; k < LOG_TERMS; ++k) series = fma(series, f, log_term(k));
  return fma((Real)(int)exponent, minus_two_log_two(), series * f);
}

// By Newton's steps on the inverse root, and a last one on the root.
FUNCTION Real square_root(Real x) {
  const Real minus_half = x * (Real)-0.5F;
  Real inverse = real_from(inverse_root_seed() - (bits_of(x) >> 1));
  UNROLL for (int k = 0; k < ROOT_STEPS; ++k) inverse =
      inverse * fma(minus_half * inverse, inverse, (Real)1.5F);
  const Real root = x * inverse;
  return fma(fma(-root, root, x), inverse * (Real)0.5F, root);
}

// A point of a circle, as `length` times (cosine, sine). The draw's bit 1 rotates it by pi, its bit
// 0 swaps the two, and the rest give an angle within pi/4 of 0.
FUNCTION void turn(Bits draw, Real* length, Real* cosine, Real* sine) {
  const Real x = (Real)(SignedBits)((draw & ~(Bits)3) | 2) * halved(REAL_BITS - 1);
  const Real square = x * x;
  Real odd = sine_term(0);
  UNROLL for (int k = 1; k < SINE_TERMS; ++k) odd = fma(odd, square, sine_term(k));
  odd = odd * x;
  Real even = cosine_term(0);
  UNROLL for (int k = 1; k < COSINE_TERMS; ++k) even = fma(even, square, cosine_term(k));
  *length = real_from(bits_of(*length) ^ (draw >> 1 << (REAL_BITS - 1)));
  *cosine = (draw & 1) != 0 ? odd : even;
  *sine = (draw & 1) != 0 ? even : odd;
}

// Box and Muller's transform.
FUNCTION void normal_pair(RandomTerms t, Bits radius_draw, Bits angle_draw, Real* first,
                          Real* second) {
  const Real u = fma((Real)radius_draw, halved(REAL_BITS), halved(REAL_BITS + 1));
  Real length = square_root(minus_two_log(u)) * real_from(t.spread);
  Real cosine;
  Real sine;
  turn(angle_draw, &length, &cosine, &sine);
  *first = fma(length, cosine, real_from(t.origin));
  *second = fma(length, sine, real_from(t.origin));
}

// Adding 0 turns -0 into 0.
FUNCTION Real rounded_to_step(RandomTerms t, Real value) {
  return fma(rint(value * real_from(t.steps_in_one)), real_from(t.step), (Real)0);
}

// By comparisons, because devices disagree on the larger of 0 and -0.
FUNCTION Real held_in_type(RandomTerms t, Real value) {
  const Real raised = value < real_from(t.least) ? real_from(t.least) : value;
  return raised > real_from(t.most) ? real_from(t.most) : raised;
}
