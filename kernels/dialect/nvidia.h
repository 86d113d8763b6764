// NVIDIA's instructions, as inline PTX, which its CUDA and OpenCL compilers both take.

FUNCTION unsigned shuffle_xor(unsigned word, int mask) {
  unsigned result;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(mask));
  return result;
}

// Loads 1, 2 or 4 aligned words that will not be needed again.
FUNCTION void load_words_streaming(GLOBAL const void* from, unsigned* words, int count) {
  if (count == 4) {
    asm volatile("ld.global.cs.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(from));
  } else if (count == 2) {
    asm volatile("ld.global.cs.v2.b32 {%0, %1}, [%2];"
                 : "=r"(words[0]), "=r"(words[1])
                 : "l"(from));
  } else {
    asm volatile("ld.global.cs.b32 %0, [%1];" : "=r"(words[0]) : "l"(from));
  }
}
