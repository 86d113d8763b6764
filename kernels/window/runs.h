// Moves runs of adjacent elements. A run's size is a power of two, and it is aligned to that size
// or to 16 bytes.

enum { ELEMENT_BYTES = sizeof(Element) };

FUNCTION void load_run(GLOBAL const char* from, int count, unsigned* words) {
  const int bytes = count * ELEMENT_BYTES;
  UNROLL for (int k = 0; k < bytes; k += 16) {
    load_bytes(from + k, min(bytes, 16), words + k / 4, X_POLICY);
  }
}

FUNCTION void store_run(const Value* values, int count, GLOBAL char* to) {
  const int bytes = count * ELEMENT_BYTES;
  const Value twice[2] = {values[0], values[0]};
  UNROLL for (int k = 0; k < bytes; k += 16) {
    unsigned words[4];
    UNROLL for (int w = 0; w < 4; ++w) {
      if (4 * w < bytes) words[w] = word_of_elements(bytes == 2 ? twice : values, k / 4 + w);
    }
    store_bytes(to + k, min(bytes, 16), words, Y_POLICY);
  }
}
