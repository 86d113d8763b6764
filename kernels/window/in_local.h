// Tiles that use copies in local memory. in_global.h has the same names.

#define TILE_MEMORY LOCAL

FUNCTION void load_run(LOCAL const char* from, int bytes, unsigned* words, int policy) {
  load_local(from, bytes, words);
}

FUNCTION void store_run(LOCAL char* to, int bytes, const unsigned* words, int policy) {
  store_local(to, bytes, words);
}
