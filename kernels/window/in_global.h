// Tiles that use the arrays themselves. in_local.h has the same names.

#define TILE_MEMORY GLOBAL

FUNCTION void load_run(GLOBAL const char* from, int bytes, unsigned* words, int policy) {
  load_bytes(from, bytes, words, policy);
}

FUNCTION void store_run(GLOBAL char* to, int bytes, const unsigned* words, int policy) {
  store_bytes(to, bytes, words, policy);
}
