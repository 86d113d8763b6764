// The arithmetic of a scatter. A term is an element as arithmetic has it: 4 or 8 bytes, or two
// reals of that size.
//
// Constants: KIND and COMBINATION, in the order of these.

enum { UNSIGNED_KIND, SIGNED_KIND, BOOLEAN_KIND, REAL_KIND, HALF_KIND, BFLOAT_KIND, COMPLEX_KIND };
enum { ADDS, MULTIPLIES, TAKES_MIN, TAKES_MAX, TAKES_AND, TAKES_OR, TAKES_XOR };

FUNCTION int term_words(void) { return max(value_bytes(0) / 4, 1); }

FUNCTION void widen(const unsigned* element, unsigned* term) {
  UNROLL for (int w = 0; w < term_words(); ++w) term[w] = element[w];
  if (value_bytes(0) >= 4) return;
  const int spare = 8 * (4 - value_bytes(0)) & 31;
  const unsigned bits = element[0] << spare >> spare;
  term[0] = KIND == SIGNED_KIND    ? (unsigned)((int)(bits << spare) >> spare)
            : KIND == BOOLEAN_KIND ? (unsigned)(bits != 0)
            : KIND == HALF_KIND    ? as_uint(half_to_float(bits))
            : KIND == BFLOAT_KIND  ? as_uint(bfloat_to_float(bits))
                                   : bits;
}

FUNCTION void narrow(const unsigned* term, unsigned* element) {
  UNROLL for (int w = 0; w < term_words(); ++w) element[w] = term[w];
  if (KIND == HALF_KIND) element[0] = float_to_half(as_float(term[0]));
  if (KIND == BFLOAT_KIND) element[0] = float_to_bfloat(as_float(term[0]));
}

FUNCTION u64 combined_integers(u64 a, u64 b) {
  const u64 sign = KIND == SIGNED_KIND ? (u64)1 << (32 * min(term_words(), 2) - 1) : 0;
  const bool is_less = (a ^ sign) < (b ^ sign);
  return COMBINATION == ADDS                     ? a + b
         : COMBINATION == MULTIPLIES             ? a * b
         : COMBINATION == TAKES_AND              ? a & b
         : COMBINATION == TAKES_OR               ? a | b
         : COMBINATION == TAKES_XOR              ? a ^ b
         : is_less == (COMBINATION == TAKES_MIN) ? a
                                                 : b;
}

FUNCTION Real combined_reals(Real a, Real b) {
  return COMBINATION == ADDS         ? a + b
         : COMBINATION == MULTIPLIES ? a * b
         : COMBINATION == TAKES_MIN  ? real_min(a, b)
                                     : real_max(a, b);
}

FUNCTION void combine_terms(unsigned* total, const unsigned* later) {
  enum { PART = sizeof(Real) / 4 };
  if (KIND <= BOOLEAN_KIND) {
    const bool is_long = term_words() == 2;
    const u64 result = combined_integers(join_words(total[0], is_long ? total[1] : 0),
                                         join_words(later[0], is_long ? later[1] : 0));
    total[0] = (unsigned)result;
    if (is_long) total[1] = (unsigned)(result >> 32);
    return;
  }
  const Real a = real_from_words(total);
  const Real c = real_from_words(later);
  if (KIND != COMPLEX_KIND) {
    real_to_words(combined_reals(a, c), total);
    return;
  }
  const Real b = real_from_words(total + PART);
  const Real d = real_from_words(later + PART);
  real_to_words(COMBINATION == ADDS ? a + c : a * c - b * d, total);
  real_to_words(COMBINATION == ADDS ? b + d : a * d + b * c, total + PART);
}
