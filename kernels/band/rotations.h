// Eliminates unknowns from up to four equations by Givens rotations.

// An equation has three pairs of unknowns, on its left, in its middle and on its right.
enum { LEFT = 0, MIDDLE = 2, RIGHT = 4, CONSTANT = 6, TERMS = 7 };

FUNCTION Real squared(Value a) {
  return IS_COMPLEX ? real_of(a) * real_of(a) + imaginary_of(a) * imaginary_of(a)
                    : real_of(a) * real_of(a);
}

// Clears a column from the equations after `first` and before `end`, and scales equation `first`
// to have 1 there. `filled` has a bit for each term of an equation that may not be 0; it is known
// at compile time, and spares the products with 0. Gives false unless the pivot's square is finite
// and above `least`.
FUNCTION bool eliminate(Value* equations, int* filled, int first, int end, int column, Real least) {
  Value* const top = equations + first * TERMS;
  Value pivot = top[column];
  Real square = squared(pivot);
  Real inverse = 0;
  filled[first] &= ~(1 << column);
  UNROLL for (int row = 1; row < 4; ++row) {
    if (row > first && row < end) {
      Value* const other = equations + row * TERMS;
      square += squared(other[column]);
      // A rough root only scales the rotation a little, so it need not wait for the last one's
      // pivot. Two negligible entries get the identity.
      const bool is_tiny = square < LEAST_SQUARE;
      inverse = rough_inverse_root(is_tiny ? (Real)1 : square);
      const Value cosine = is_tiny ? from_real(1) : scale(inverse, pivot);
      const Value sine = scale(inverse, other[column]);
      pivot = from_real((squared(pivot) + squared(other[column])) * inverse);
      filled[row] &= ~(1 << column);
      UNROLL for (int k = 0; k < TERMS; ++k) {
        const bool in_top = (filled[first] >> k & 1) != 0;
        const bool in_other = (filled[row] >> k & 1) != 0;
        if (in_top && in_other) {
          const Value old = top[k];
          top[k] = multiply_add(conjugate_if(true, sine), other[k],
                                multiply(conjugate_if(true, cosine), old));
          other[k] = subtract_product(multiply(cosine, other[k]), sine, old);
        } else if (in_top) {
          other[k] = multiply(scale(-1, sine), top[k]);
          top[k] = multiply(conjugate_if(true, cosine), top[k]);
        } else if (in_other) {
          top[k] = multiply(conjugate_if(true, sine), other[k]);
          other[k] = multiply(cosine, other[k]);
        }
      }
      filled[first] = filled[row] = filled[first] | filled[row];
    }
  }
  // 1 / pivot = inverse / (1 - error), by its series.
  const Real error = 1 - real_of(pivot) * inverse;
  inverse += inverse * error * (1 + error * (1 + error));
  UNROLL for (int k = 0; k < TERMS; ++k) {
    if ((filled[first] >> k & 1) != 0)
      top[k] = end == first + 1 ? divide(top[k], pivot) : scale(inverse, top[k]);
  }
  return square > least && square < MOST_MODERATE;
}

// The least square of a pivot that is clearly not 0, after `rows` rows of this size.
FUNCTION Real least_square(Real size, Index rows) {
  return fmax(NOISE_SQUARE * (Real)rows * size * size, LEAST_PIVOT_SQUARE);
}
