// Moves elements of any type as words. A chunk is up to 16 bytes of them, packed as in memory.

// Between aligned memory and the start of `words`.
FUNCTION void load_bytes(GLOBAL const char* from, int bytes, unsigned* words) {
  if (bytes == 16) {
    const uint4 loaded = *(GLOBAL const uint4*)from;
    words[0] = loaded.x, words[1] = loaded.y, words[2] = loaded.z, words[3] = loaded.w;
  } else if (bytes == 8) {
    const uint2 loaded = *(GLOBAL const uint2*)from;
    words[0] = loaded.x, words[1] = loaded.y;
  } else {
    words[0] = bytes == 4   ? *(GLOBAL const unsigned*)from
               : bytes == 2 ? *(GLOBAL const u16*)from
                            : *(GLOBAL const u8*)from;
  }
}

FUNCTION void store_bytes(GLOBAL char* to, int bytes, const unsigned* words) {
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
    *(GLOBAL u16*)to = (u16)words[0];
  } else {
    *(GLOBAL u8*)to = (u8)words[0];
  }
}

// Element e of a chunk, to the start of `element`. A short one has other bits above it.
FUNCTION void take_element(const unsigned* chunk, int bytes, int e, unsigned* element) {
  UNROLL for (int w = 0; 4 * w < bytes; ++w) {
    element[w] = chunk[e * bytes / 4 + w] >> 8 * (e * bytes % 4);
  }
}

// Elements must be put in their order.
FUNCTION void put_element(unsigned* chunk, int bytes, int e, const unsigned* element) {
  const int shift = 8 * (e * bytes % 4);
  UNROLL for (int w = 0; 4 * w < bytes; ++w) {
    unsigned* const word = chunk + e * bytes / 4 + w;
    *word = shift == 0 ? element[w] : (*word & ((1U << shift) - 1)) | element[w] << shift;
  }
}
