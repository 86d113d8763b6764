// An engine's block from its number: four Words, as 32-bit words. The host compiles this file too.

enum { BLOCK_WORDS = sizeof(Word) };

FUNCTION void make_block(int engine, RandomKey key, u64 number, unsigned* words) {
  if (BLOCK_WORDS == 8) {
    // NumPy steps its counter before each block.
    Word x[4] = {(Word)(number + 1), (Word)key.salt, 0, 0};
    philox(10, (Word)key.seed, (Word)key.stream, x);
    UNROLL for (int k = 0; k < BLOCK_WORDS; ++k) words[k] = (unsigned)((u64)x[k / 2] >> k % 2 * 32);
    return;
  }
  const u64 upper = key.stream ^ key.salt;
  const unsigned counter[4] = {(unsigned)number, (unsigned)(number >> 32), (unsigned)upper,
                               (unsigned)(upper >> 32)};
  const unsigned seed[4] = {(unsigned)key.seed, (unsigned)(key.seed >> 32), 0, 0};
  if (engine == THREEFRY4X32_20) {
    UNROLL for (int k = 0; k < 4; ++k) words[k] = counter[k];
    threefry(seed, words);
  } else {
    Word x[4] = {counter[0], counter[1], counter[2], counter[3]};
    philox(engine == PHILOX4X32_7 ? 7 : 10, seed[0], seed[1], x);
    UNROLL for (int k = 0; k < 4; ++k) words[k] = (unsigned)x[k];
  }
}
