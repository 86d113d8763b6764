// Tiles that use copies in local memory. in_global.h has the same names.

#define TILE_MEMORY LOCAL

FUNCTION void load_run(LOCAL const char* from, int bytes, unsigned* words, int policy) {
  if (bytes == 16) {
    const uint4 run = *(LOCAL const uint4*)from;
    words[0] = run.x, words[1] = run.y, words[2] = run.z, words[3] = run.w;
  } else if (bytes == 8) {
    const uint2 run = *(LOCAL const uint2*)from;
    words[0] = run.x, words[1] = run.y;
  } else {
    words[0] = bytes == 4 ? *(LOCAL const unsigned*)from : *(LOCAL const unsigned short*)from;
  }
}

FUNCTION void store_run(LOCAL char* to, int bytes, const unsigned* words, int policy) {
  if (bytes == 16) {
    uint4 run;
    run.x = words[0], run.y = words[1], run.z = words[2], run.w = words[3];
    *(LOCAL uint4*)to = run;
  } else if (bytes == 8) {
    uint2 run;
    run.x = words[0], run.y = words[1];
    *(LOCAL uint2*)to = run;
  } else if (bytes == 4) {
    *(LOCAL unsigned*)to = words[0];
  } else {
    *(LOCAL unsigned short*)to = (unsigned short)words[0];
  }
}
