// CachePolicy as numbers, and moves with none. Each other file of this folder defines load_bytes
// and store_bytes for one kind of device.
//
// They move 1, 2, 4, 8 or 16 aligned bytes, to or from the start of `words`. A policy is always a
// constant, so only its own branch is compiled.

enum { CACHE_DEFAULT, CACHE_STREAMING, CACHE_BYPASS_L1, CACHE_WRITE_THROUGH, CACHE_KEEP };

#define POLICY_OF(operand) ((int)(POLICIES >> 4 * (operand) & 15))

FUNCTION bool hints_loads(int policy) {
  return policy != CACHE_DEFAULT && policy != CACHE_WRITE_THROUGH;
}

FUNCTION void load_plainly(GLOBAL const void* from, int bytes, unsigned* words) {
  if (bytes == 16) {
    const uint4 loaded = *(GLOBAL const uint4*)from;
    words[0] = loaded.x, words[1] = loaded.y, words[2] = loaded.z, words[3] = loaded.w;
  } else if (bytes == 8) {
    const uint2 loaded = *(GLOBAL const uint2*)from;
    words[0] = loaded.x, words[1] = loaded.y;
  } else {
    words[0] = bytes == 4   ? *(GLOBAL const unsigned*)from
               : bytes == 2 ? *(GLOBAL const unsigned short*)from
                            : *(GLOBAL const unsigned char*)from;
  }
}

FUNCTION void store_plainly(GLOBAL void* to, int bytes, const unsigned* words) {
  if (bytes == 16) {
    uint4 stored;
    stored.x = words[0], stored.y = words[1], stored.z = words[2], stored.w = words[3];
    *(GLOBAL uint4*)to = stored;
  } else if (bytes == 8) {
    uint2 stored;
    stored.x = words[0], stored.y = words[1];
    *(GLOBAL uint2*)to = stored;
  } else if (bytes == 4) {
    *(GLOBAL unsigned*)to = words[0];
  } else if (bytes == 2) {
    *(GLOBAL unsigned short*)to = (unsigned short)words[0];
  } else {
    *(GLOBAL unsigned char*)to = (unsigned char)words[0];
  }
}
