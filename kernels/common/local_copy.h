// Copies 4, 8 or 16 aligned bytes to local memory, by the time that finish_copies returns.

#ifdef COPIES_IN_BACKGROUND
#define UNROLL_COPIES _Pragma("unroll (IS_NARROW ? 4 : 1)")
#else
#define UNROLL_COPIES UNROLL_A_LITTLE

FUNCTION void finish_copies(void) {}
#endif

FUNCTION void start_copy(LOCAL void* to, GLOBAL const void* from, int bytes, int policy) {
#ifdef COPIES_IN_BACKGROUND
  // That instruction does not take a load's hints.
  if (!hints_loads(policy)) {
    copy_in_background(to, from, bytes);
    return;
  }
#endif
  unsigned words[4];
  load_bytes(from, bytes, words, read_once(policy));
  UNROLL for (int k = 0; k < bytes / 4; ++k)((LOCAL unsigned*)to)[k] = words[k];
}
