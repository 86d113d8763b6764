// Arithmetic on a complex Value. real.h has the same functions.

// A built-in pair, as Mesa's compiler crashes on a struct. Its own * is not the complex product.
typedef RealPair Value;

FUNCTION Value from_parts(Real re, Real im) {
  Value value;
  value.x = re;
  value.y = im;
  return value;
}

FUNCTION Value from_real(Real re) { return from_parts(re, 0); }
FUNCTION bool is_zero(Value a) { return a.x == 0 && a.y == 0; }
FUNCTION bool is_one(Value a) { return a.x == 1 && a.y == 0; }
FUNCTION Real real_of(Value a) { return a.x; }
FUNCTION Value scale(Real factor, Value a) { return from_parts(factor * a.x, factor * a.y); }
FUNCTION Value conjugate_if(bool wanted, Value a) { return from_parts(a.x, wanted ? -a.y : a.y); }
FUNCTION Value scale_imaginary(Real factor, Value a) { return from_parts(a.x, factor * a.y); }
FUNCTION Value add(Value a, Value b) { return from_parts(a.x + b.x, a.y + b.y); }

FUNCTION Value multiply(Value a, Value b) {
  return from_parts(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

FUNCTION Value multiply_add(Value a, Value b, Value sum) {
  const Real re = a.x * b.x + sum.x;
  const Real im = a.x * b.y + sum.y;
  return from_parts(re - a.y * b.y, a.y * b.x + im);
}

// Smith's method, which does not square the parts and so does not overflow early.
FUNCTION Value reciprocal(Value a) {
  const bool re_is_larger = fabs(a.x) >= fabs(a.y);
  const Real large = re_is_larger ? a.x : a.y;
  const Real small = re_is_larger ? a.y : a.x;
  const Real ratio = small / large;
  const Real inverse = 1 / (large + small * ratio);
  return re_is_larger ? from_parts(inverse, -ratio * inverse)
                      : from_parts(ratio * inverse, -inverse);
}

FUNCTION Real largest_part(Value a) { return fmax(fabs(a.x), fabs(a.y)); }

// Smith's method again, after a scaling that keeps its sums in the normal range.
FUNCTION Value divide(Value a, Value b) {
  const Real factor = largest_part(b) < LEAST_MODERATE                         ? (Real)0x1p60f
                      : fmax(largest_part(a), largest_part(b)) > MOST_MODERATE ? (Real)0.25f
                                                                               : 1;
  // Multiplying both by a power of i puts the divisor's larger part first.
  const bool turns = fabs(b.x) < fabs(b.y);
  a = scale(factor, turns ? from_parts(a.y, -a.x) : a);
  b = scale(factor, turns ? from_parts(b.y, -b.x) : b);
  const Real ratio = b.y / b.x;
  const Real divisor = b.x + b.y * ratio;
  return from_parts((a.x + a.y * ratio) / divisor, (a.y - a.x * ratio) / divisor);
}

FUNCTION Value from_words(const unsigned* words) {
  return from_parts(real_from_words(words), real_from_words(words + sizeof(Real) / 4));
}

FUNCTION void to_words(Value a, unsigned* words) {
  real_to_words(a.x, words);
  real_to_words(a.y, words + sizeof(Real) / 4);
}

// C++ and Fortran align a complex number only as its parts, so operands go through these two.
FUNCTION Value load(GLOBAL const Value* from) {
  if (ALIGNMENT == sizeof(Value)) return *from;
  return from_parts(((GLOBAL const Real*)from)[0], ((GLOBAL const Real*)from)[1]);
}

// The host cannot check the alignment of a table's pointers, so it is tested here. That costs less
// than two stores to each sector.
FUNCTION void store(Value a, GLOBAL Value* to) {
  if (ALIGNMENT == sizeof(Value) || (HAS_TABLES && ((Index)to & (sizeof(Value) - 1)) == 0)) {
    *to = a;
  } else {
    ((GLOBAL Real*)to)[0] = a.x;
    ((GLOBAL Real*)to)[1] = a.y;
  }
}
