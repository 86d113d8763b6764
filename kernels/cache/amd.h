// Cache policies as Clang's builtins, which hipRTC and AMD's OpenCL compiler both take.
//
// No builtin only passes L1 by, or only writes through. A relaxed atomic access of a wide enough
// scope is a plain instruction with just those cache bits, though of at most 8 bytes.

typedef unsigned TwoWords __attribute__((ext_vector_type(2)));
typedef unsigned FourWords __attribute__((ext_vector_type(4)));

enum { RELAXED = 0, DEVICE_SCOPE = 4, SYSTEM_SCOPE = 5 };

FUNCTION void load_nontemporal(GLOBAL const void* from, int bytes, unsigned* words) {
  if (bytes == 16) {
    const FourWords loaded = __builtin_nontemporal_load((GLOBAL const FourWords*)from);
    UNROLL for (int k = 0; k < 4; ++k) words[k] = loaded[k];
  } else if (bytes == 8) {
    const TwoWords loaded = __builtin_nontemporal_load((GLOBAL const TwoWords*)from);
    UNROLL for (int k = 0; k < 2; ++k) words[k] = loaded[k];
  } else if (bytes == 4) {
    words[0] = __builtin_nontemporal_load((GLOBAL const unsigned*)from);
  } else if (bytes == 2) {
    words[0] = __builtin_nontemporal_load((GLOBAL const unsigned short*)from);
  } else {
    words[0] = __builtin_nontemporal_load((GLOBAL const unsigned char*)from);
  }
}

FUNCTION void store_nontemporal(GLOBAL void* to, int bytes, const unsigned* words) {
  if (bytes == 16) {
    const FourWords stored = {words[0], words[1], words[2], words[3]};
    __builtin_nontemporal_store(stored, (GLOBAL FourWords*)to);
  } else if (bytes == 8) {
    const TwoWords stored = {words[0], words[1]};
    __builtin_nontemporal_store(stored, (GLOBAL TwoWords*)to);
  } else if (bytes == 4) {
    __builtin_nontemporal_store(words[0], (GLOBAL unsigned*)to);
  } else if (bytes == 2) {
    __builtin_nontemporal_store((unsigned short)words[0], (GLOBAL unsigned short*)to);
  } else {
    __builtin_nontemporal_store((unsigned char)words[0], (GLOBAL unsigned char*)to);
  }
}

FUNCTION void load_past_l1(GLOBAL const void* from, int bytes, unsigned* words) {
  if (bytes >= 8) {
    UNROLL for (int k = 0; k < bytes / 8; ++k) {
      const unsigned long pair =
          __hip_atomic_load((GLOBAL const unsigned long*)from + k, RELAXED, DEVICE_SCOPE);
      words[2 * k] = (unsigned)pair, words[2 * k + 1] = (unsigned)(pair >> 32);
    }
  } else if (bytes == 4) {
    words[0] = __hip_atomic_load((GLOBAL const unsigned*)from, RELAXED, DEVICE_SCOPE);
  } else if (bytes == 2) {
    words[0] = __hip_atomic_load((GLOBAL const unsigned short*)from, RELAXED, DEVICE_SCOPE);
  } else {
    words[0] = __hip_atomic_load((GLOBAL const unsigned char*)from, RELAXED, DEVICE_SCOPE);
  }
}

FUNCTION void store_through(GLOBAL void* to, int bytes, const unsigned* words) {
  if (bytes >= 8) {
    UNROLL for (int k = 0; k < bytes / 8; ++k) {
      const unsigned long pair = words[2 * k] | (unsigned long)words[2 * k + 1] << 32;
      __hip_atomic_store((GLOBAL unsigned long*)to + k, pair, RELAXED, SYSTEM_SCOPE);
    }
  } else if (bytes == 4) {
    __hip_atomic_store((GLOBAL unsigned*)to, words[0], RELAXED, SYSTEM_SCOPE);
  } else if (bytes == 2) {
    __hip_atomic_store((GLOBAL unsigned short*)to, (unsigned short)words[0], RELAXED, SYSTEM_SCOPE);
  } else {
    __hip_atomic_store((GLOBAL unsigned char*)to, (unsigned char)words[0], RELAXED, SYSTEM_SCOPE);
  }
}

FUNCTION void load_bytes(GLOBAL const void* from, int bytes, unsigned* words, int policy) {
  if (policy == CACHE_STREAMING) {
    load_nontemporal(from, bytes, words);
  } else if (policy == CACHE_BYPASS_L1) {
    load_past_l1(from, bytes, words);
  } else {
    load_plainly(from, bytes, words);
  }
}

FUNCTION void store_bytes(GLOBAL void* to, int bytes, const unsigned* words, int policy) {
  if (policy == CACHE_STREAMING) {
    store_nontemporal(to, bytes, words);
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__GFX12__)
  } else if (policy == CACHE_WRITE_THROUGH) {
    store_through(to, bytes, words);
#endif
  } else {
    store_plainly(to, bytes, words);
  }
}
