// What the kernels that pool and convolve have in common.

#ifndef HAS_MAX_OR_NAN
FUNCTION float max_or_nan(float a, float b) { return a > b || a != a ? a : b; }
#endif

FUNCTION Value fold_identity(int fold) { return as_float(fold == FOLD_MAX ? 0xFF800000U : 0U); }

FUNCTION Value pool_pair(int fold, Value a, Value b) {
  return fold == FOLD_MAX ? max_or_nan(a, b) : a + b;
}

enum { WEIGHTS_POLICY = POLICY_OF(0), BIAS_POLICY = POLICY_OF(3) };

FUNCTION Value load_at(GLOBAL const char* memory, ImagePlace place, int policy, Index n, Index c,
                       Index h, Index w) {
  return load_element((GLOBAL const Element*)(memory + place.offset + n * place.image +
                                              c * place.channel + h * place.row + w * place.column),
                      policy);
}
