// Philox4x64's word. word32.h has the same names. The host compiles this file too.

typedef u64 Word;

FUNCTION Word multiplier(int k) { return k == 0 ? 0xD2E7470EE14C6C93 : 0xCA5A826395121157; }
FUNCTION Word key_step(int k) { return k == 0 ? 0x9E3779B97F4A7C15 : 0xBB67AE8584CAA73B; }

FUNCTION Word wide_product(Word a, Word b, Word* high) {
  *high = long_high_product(a, b);
  return a * b;
}
