// Cache policies as PTX. An asm statement takes only literal text, hence the macros.

#define LOAD_WITH(hint)                                                                      \
  if (bytes == 16) {                                                                         \
    asm volatile("ld.global" hint ".v4.b32 {%0, %1, %2, %3}, [%4];"                          \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
                 : "l"(from)                                                                 \
                 : "memory");                                                                \
  } else if (bytes == 8) {                                                                   \
    asm volatile("ld.global" hint ".v2.b32 {%0, %1}, [%2];"                                  \
                 : "=r"(words[0]), "=r"(words[1])                                            \
                 : "l"(from)                                                                 \
                 : "memory");                                                                \
  } else if (bytes == 4) {                                                                   \
    asm volatile("ld.global" hint ".b32 %0, [%1];" : "=r"(words[0]) : "l"(from) : "memory"); \
  } else if (bytes == 2) {                                                                   \
    asm volatile("ld.global" hint ".u16 %0, [%1];" : "=r"(words[0]) : "l"(from) : "memory"); \
  } else {                                                                                   \
    asm volatile("ld.global" hint ".u8 %0, [%1];" : "=r"(words[0]) : "l"(from) : "memory");  \
  }

#define STORE_WITH(hint)                                                                      \
  if (bytes == 16) {                                                                          \
    asm volatile("st.global" hint ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), \
                 "r"(words[1]), "r"(words[2]), "r"(words[3])                                  \
                 : "memory");                                                                 \
  } else if (bytes == 8) {                                                                    \
    asm volatile("st.global" hint ".v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]),         \
                 "r"(words[1])                                                                \
                 : "memory");                                                                 \
  } else if (bytes == 4) {                                                                    \
    asm volatile("st.global" hint ".b32 [%0], %1;" ::"l"(to), "r"(words[0]) : "memory");      \
  } else if (bytes == 2) {                                                                    \
    asm volatile("st.global" hint ".u16 [%0], %1;" ::"l"(to), "r"(words[0]) : "memory");      \
  } else {                                                                                    \
    asm volatile("st.global" hint ".u8 [%0], %1;" ::"l"(to), "r"(words[0]) : "memory");       \
  }

FUNCTION void load_bytes(GLOBAL const void* from, int bytes, unsigned* words, int policy) {
  if (policy == CACHE_STREAMING) {
    LOAD_WITH(".cs")
  } else if (policy == CACHE_BYPASS_L1) {
    LOAD_WITH(".cg")
#if NVIDIA_ARCHITECTURE >= 700
  } else if (policy == CACHE_KEEP) {
    LOAD_WITH(".L1::evict_last")
#endif
  } else {
    load_plainly(from, bytes, words);
  }
}

FUNCTION void store_bytes(GLOBAL void* to, int bytes, const unsigned* words, int policy) {
  if (policy == CACHE_STREAMING) {
    STORE_WITH(".cs")
  } else if (policy == CACHE_BYPASS_L1) {
    STORE_WITH(".cg")
  } else if (policy == CACHE_WRITE_THROUGH) {
    STORE_WITH(".wt")
#if NVIDIA_ARCHITECTURE >= 700
  } else if (policy == CACHE_KEEP) {
    STORE_WITH(".L1::evict_last")
#endif
  } else {
    store_plainly(to, bytes, words);
  }
}
