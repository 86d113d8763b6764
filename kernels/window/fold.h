// What the kernels that pool and convolve have in common.

FUNCTION Value larger_or_nan(Value a, Value b) {
#ifdef HAS_MAX_OR_NAN
  if (sizeof(Value) == 4) return max_or_nan((float)a, (float)b);
#endif
  return a > b || a != a ? a : b;
}

FUNCTION Value fold_identity(int fold) { return as_float(fold == FOLD_MAX ? 0xFF800000U : 0U); }

FUNCTION Value pool_pair(int fold, Value a, Value b) {
  return fold == FOLD_MAX ? larger_or_nan(a, b) : a + b;
}

// PyTorch's rule: of equal elements the first is a window's largest, and of NaNs the last.
FUNCTION bool replaces(Value later, Value largest) { return (later > largest) | (later != later); }

enum { WEIGHTS_POLICY = POLICY_OF(0), BIAS_POLICY = POLICY_OF(3) };

FUNCTION Value load_at(GLOBAL const char* memory, ImagePlace place, int policy, Index n, Index c,
                       Index h, Index w) {
  return load_element((GLOBAL const Element*)(memory + place.offset + n * place.image +
                                              c * place.channel + h * place.row + w * place.column),
                      policy);
}
