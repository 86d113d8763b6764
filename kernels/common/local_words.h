// Moves 1, 2, 4, 8 or 16 aligned bytes of local memory, to or from the start of `words`.

FUNCTION void load_local(LOCAL const char* from, int bytes, unsigned* words) {
  if (bytes == 16) {
    const uint4 read = *(LOCAL const uint4*)from;
    words[0] = read.x, words[1] = read.y, words[2] = read.z, words[3] = read.w;
  } else if (bytes == 8) {
    const uint2 read = *(LOCAL const uint2*)from;
    words[0] = read.x, words[1] = read.y;
  } else {
    words[0] = bytes == 4   ? *(LOCAL const unsigned*)from
               : bytes == 2 ? *(LOCAL const unsigned short*)from
                            : *(LOCAL const unsigned char*)from;
  }
}

FUNCTION void store_local(LOCAL char* to, int bytes, const unsigned* words) {
  if (bytes == 16) {
    uint4 written;
    written.x = words[0], written.y = words[1], written.z = words[2], written.w = words[3];
    *(LOCAL uint4*)to = written;
  } else if (bytes == 8) {
    uint2 written;
    written.x = words[0], written.y = words[1];
    *(LOCAL uint2*)to = written;
  } else if (bytes == 4) {
    *(LOCAL unsigned*)to = words[0];
  } else if (bytes == 2) {
    *(LOCAL unsigned short*)to = (unsigned short)words[0];
  } else {
    *(LOCAL unsigned char*)to = (unsigned char)words[0];
  }
}
