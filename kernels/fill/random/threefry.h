// Threefry4x32-20 (Salmon, Moraes, Dror and Shaw, 2011) turns the counter x into a block. The host
// compiles this file too.

FUNCTION void scramble(unsigned* sum, unsigned* turned, int turn) {
  *sum += *turned;
  *turned = rotated_left(*turned, turn) ^ *sum;
}

FUNCTION void threefry(const unsigned* key, unsigned* x) {
  const unsigned keys[5] = {key[0], key[1], key[2], key[3],
                            key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1BD11BDA};
  const int turns[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                           {6, 20},  {17, 11}, {25, 10}, {18, 20}};
  UNROLL for (int k = 0; k < 4; ++k) x[k] += keys[k];
  UNROLL for (int r = 0; r < 20; ++r) {
    scramble(x, x + (r % 2 == 0 ? 1 : 3), turns[r % 8][0]);
    scramble(x + 2, x + (r % 2 == 0 ? 3 : 1), turns[r % 8][1]);
    if (r % 4 != 3) continue;
    const int injection = r / 4 + 1;
    UNROLL for (int k = 0; k < 4; ++k) x[k] += keys[(injection + k) % 5];
    x[3] += injection;
  }
}
