// How a conversion reads its source. The host compiles this file too.
//
// Element (i, j) of the target is S(j, i) if transposed, else S(i, j), and conjugated if conjugate.
// S(i, j) is the first of these that applies:
//   the diagonal's rule, if i = j and there is one
//   the element itself, if the source's shape references it
//   the element (j, i), plain or conjugated, if there is a mirror and the shape references that
//   zero

typedef struct {
  Index transposed;
  Index conjugate;
  Index mirror;    // SUM_*
  Index diagonal;  // DIAGONAL_*, but never DIAGONAL_CONJUGATE
} ConversionTerms;
