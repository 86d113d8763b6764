// What the band solves' kernels share.

#define BAND_MEMORIES                                                                            \
  GLOBAL char *lower, GLOBAL char *diagonal, GLOBAL char *upper, GLOBAL char *b, GLOBAL char *x, \
      GLOBAL char *status

// Sets each operand's offset for a member, from one of its right sides on.
FUNCTION void locate(BandSystems systems, Index member, Index side, Index* at) {
  UNROLL for (int k = 0; k < BAND_OPERANDS; ++k) {
    at[k] = systems.operands[k].offset + (k >= BAND_B ? side * systems.operands[k].across : 0);
  }
  UNROLL for (int axis = 0; axis < BAND_AXES; ++axis) {
    if (axis < systems.rank) {
      const Index rest = axis + 1 < systems.rank ? member / systems.extents[axis] : 0;
      const Index index = member - rest * systems.extents[axis];
      UNROLL for (int k = 0; k < BAND_OPERANDS; ++k) at[k] +=
          index * systems.operands[k].strides[axis];
      member = rest;
    }
  }
}

FUNCTION Value value_at(GLOBAL const char* address, int operand) {
  return load_value((GLOBAL const Value*)address, POLICY_OF(operand));
}

FUNCTION void set_solution(GLOBAL char* address, Value value) {
  store_value(value, (GLOBAL Value*)address, POLICY_OF(BAND_X));
}

// That of A(i, i + k), from the places of row i in the three parts of the band.
FUNCTION GLOBAL const char* band_address(BandSystems systems, GLOBAL const char* lower,
                                         GLOBAL const char* diagonal, GLOBAL const char* upper,
                                         int k) {
  const Index across =
      k < 0 ? -systems.operands[BAND_LOWER].across : systems.operands[BAND_UPPER].across;
  return (k < 0 ? lower : k > 0 ? upper : diagonal) + k * across;
}

// c - a * b.
FUNCTION Value subtract_product(Value c, Value a, Value b) {
  return multiply_add(scale(-1, a), b, c);
}

FUNCTION Real imaginary_of(Value a) {
  unsigned words[VALUE_WORDS];
  to_words(a, words);
  return IS_COMPLEX ? real_from_words(words + VALUE_WORDS / 2) : 0;
}
