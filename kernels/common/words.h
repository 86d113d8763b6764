// Elements of any type as words. A chunk is up to 16 bytes of them, packed as in memory.

// Element e of a chunk, to the start of `element`. A short one has other bits above it.
FUNCTION void take_element(const unsigned* chunk, int bytes, int e, unsigned* element) {
  UNROLL for (int w = 0; 4 * w < bytes; ++w) {
    element[w] = chunk[e * bytes / 4 + w] >> 8 * (e * bytes % 4);
  }
}

// Elements must be put in their order.
FUNCTION void put_element(unsigned* chunk, int bytes, int e, const unsigned* element) {
  const int shift = 8 * (e * bytes % 4);
  UNROLL for (int w = 0; 4 * w < bytes; ++w) {
    unsigned* const word = chunk + e * bytes / 4 + w;
    *word = shift == 0 ? element[w] : (*word & ((1U << shift) - 1)) | element[w] << shift;
  }
}
