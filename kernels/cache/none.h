// For a device with no cache hints, and for a program that asks for none.

FUNCTION void load_bytes(GLOBAL const void* from, int bytes, unsigned* words, int policy) {
  load_plainly(from, bytes, words);
}

FUNCTION void store_bytes(GLOBAL void* to, int bytes, const unsigned* words, int policy) {
  store_plainly(to, bytes, words);
}
