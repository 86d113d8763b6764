// An element of a random matrix, from the first two halves of 64 bits of its block. The host
// compiles this file too.

FUNCTION Real matrix_part(RandomTerms t, int method, u64 draw) {
  if (method == METHOD_INTEGERS) return multiple_of_step(t, (Bits)long_high_product(draw, t.count));
  return uniform_real(t, (Bits)(draw >> (64 - REAL_BITS)), REAL_BITS);
}

FUNCTION void matrix_element(MatrixTerms t, bool on_diagonal, u64 first, u64 second, Real* real,
                             Real* imaginary) {
  if (!on_diagonal) {
    *real = matrix_part(t.off_diagonal, t.method, first);
    *imaginary = matrix_part(t.off_diagonal, t.method, second);
  } else {
    const Bits angle = (Bits)(second >> (64 - REAL_BITS));
    *real = matrix_part(t.diagonal, t.method, first);
    *imaginary =
        t.diagonal_rule == DIAGONAL_AS_DRAWN ? matrix_part(t.diagonal, t.method, second) : 0;
    if (t.diagonal_rule == DIAGONAL_ANY_SIGN && (angle & 2) != 0) *real = -*real;
    if (t.diagonal_rule == DIAGONAL_ANY_PHASE) {
      Real cosine;
      Real sine;
      turn(angle, real, &cosine, &sine);
      *imaginary = *real * sine;
      *real = *real * cosine;
    }
  }
  // 0 stays 0, so that conjugating twice changes no bit.
  if ((on_diagonal ? t.conjugates_diagonal : t.conjugates_off_diagonal) != 0)
    *imaginary = *imaginary == 0 ? 0 : -*imaginary;
}
