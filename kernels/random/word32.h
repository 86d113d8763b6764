// Philox4x32's word. word64.h has the same names. The host compiles this file too.

typedef unsigned Word;

FUNCTION Word multiplier(int k) { return k == 0 ? 0xD2511F53 : 0xCD9E8D57; }
FUNCTION Word key_step(int k) { return k == 0 ? 0x9E3779B9 : 0xBB67AE85; }

FUNCTION Word wide_product(Word a, Word b, Word* high) {
  const u64 product = (u64)a * b;
  *high = (Word)(product >> 32);
  return (Word)product;
}
