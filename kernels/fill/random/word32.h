// Philox4x32's word. word64.h has the same names. The host compiles this file too.

typedef unsigned Word;

FUNCTION Word multiplier(int k) { return k == 0 ? 0xD2511F53 : 0xCD9E8D57; }
FUNCTION Word key_step(int k) { return k == 0 ? 0x9E3779B9 : 0xBB67AE85; }

FUNCTION Word wide_product(Word a, Word b, Word* high) {
  *high = high_product(a, b);
  return a * b;
}
