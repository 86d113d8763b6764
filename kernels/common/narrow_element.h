// A matrix of f16, or of bf16 if IS_BF16, with arithmetic in f32. wide_element.h has the same
// names.

typedef unsigned short Element;

FUNCTION Value widen(unsigned bits) {
  return IS_BF16 ? bfloat_to_float(bits) : half_to_float(bits);
}
FUNCTION unsigned narrow(Value value) {
  return IS_BF16 ? float_to_bfloat(value) : float_to_half(value);
}

FUNCTION Value load_element(GLOBAL const Element* from, int policy) {
  unsigned bits;
  load_bytes(from, 2, &bits, policy);
  return widen(bits);
}

FUNCTION void store_element(Value value, GLOBAL Element* to, int policy) {
  const unsigned bits = narrow(value);
  store_bytes(to, 2, &bits, policy);
}

FUNCTION Value element_in_words(const unsigned* words, int k) {
  return widen(words[k / 2] >> (k % 2 * 16) & 0xFFFF);
}

// Word k of `values` as adjacent elements.
FUNCTION unsigned word_of_elements(const Value* values, int k) {
#ifdef ROUNDS_PAIRS
  return round_pair(values[2 * k], values[2 * k + 1], IS_BF16);
#else
  return narrow(values[2 * k]) | narrow(values[2 * k + 1]) << 16;
#endif
}

FUNCTION Value load_once(GLOBAL const Element* from) { return load_element(from, A_POLICY); }
