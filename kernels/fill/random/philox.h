// Philox4xW (Salmon, Moraes, Dror and Shaw, 2011) turns the counter x into a block. The host
// compiles this file too, with a Word that may be a vector.

FUNCTION void philox(int rounds, Word key0, Word key1, Word* x) {
  UNROLL for (int r = 0; r < rounds; ++r) {
    Word high0;
    Word high1;
    const Word low0 = wide_product(x[0], multiplier(0), &high0);
    const Word low1 = wide_product(x[2], multiplier(1), &high1);
    x[0] = high1 ^ (x[1] ^ key0);
    x[1] = low1;
    x[2] = high0 ^ (x[3] ^ key1);
    x[3] = low0;
    key0 = key0 + key_step(0);
    key1 = key1 + key_step(1);
  }
}
