// The last step of every product.

// `stored` is not used for a unit diagonal.
FUNCTION Value diagonal_product(Index rule, Value stored, Value x) {
  if (rule == DIAGONAL_UNIT) return x;
  if (rule == DIAGONAL_REAL) return scale(real_of(stored), x);
  return multiply(conjugate_if(rule == DIAGONAL_CONJUGATE, stored), x);
}

// A complex 1 would turn an infinity into NaN.
FUNCTION Value scaled_by(Value beta, Value old) {
  return IS_COMPLEX && is_one(beta) ? old : multiply(beta, old);
}

// beta * y[i], which does not read y if beta is 0.
FUNCTION Value scaled_output(Value beta, GLOBAL const char* y, Place place, Index i) {
  return is_zero(beta) ? zero() : scaled_by(beta, vector_get(y, place, Y_POLICY, i));
}

FUNCTION Value add_scaled(Value alpha, Value sum, Value scaled_y) {
  return is_zero(alpha) ? scaled_y : multiply_add(alpha, sum, scaled_y);
}

enum { PARTIALS_IN_FLIGHT = 8 };

// Every `slices`-th of `count` partial sums, `step` apart, from the first.
FUNCTION Value add_slice(GLOBAL const Value* first, Index step, int count, int slices) {
  Value sum = zero();
  ROLLED for (; count > 0; count -= PARTIALS_IN_FLIGHT * slices) {
    Value partials[PARTIALS_IN_FLIGHT];
    UNROLL for (int k = 0; k < PARTIALS_IN_FLIGHT; ++k) {
      partials[k] = k * slices < count ? *first : zero();
      first += step * slices;
    }
    UNROLL for (int k = 0; k < PARTIALS_IN_FLIGHT; ++k) sum = add(sum, partials[k]);
  }
  return sum;
}
