// Any other OpenCL device: no cache hints, and shuffles only where an extension has them.

#if defined(SUB_GROUP_WIDTH) && defined(cl_khr_subgroup_shuffle)
FUNCTION unsigned shuffle_xor(unsigned word, int mask) { return sub_group_shuffle_xor(word, mask); }
#elif defined(SUB_GROUP_WIDTH)
FUNCTION unsigned shuffle_xor(unsigned word, int mask) {
  return intel_sub_group_shuffle_xor(word, mask);
}
#endif

// Loads 1, 2 or 4 aligned words that will not be needed again.
FUNCTION void load_words_streaming(GLOBAL const void* from, unsigned* words, int count) {
  if (count == 4) {
    vstore4(*(GLOBAL const uint4*)from, 0, words);
  } else if (count == 2) {
    vstore2(*(GLOBAL const uint2*)from, 0, words);
  } else {
    words[0] = *(GLOBAL const unsigned*)from;
  }
}
