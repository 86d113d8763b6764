// The shares of NVIDIA's matrix instructions. Of 16 rows and 8 columns, lane 4g + t has the sums of
// rows g and g + 8 in columns 2t and 2t + 1.

enum {
  IS_MIRRORED = 0,
  WARP_ROWS = 8 * HELD_A,
  WARP_COLUMNS = 4 * HELD_B,
  WARPS_ACROSS = ROUNDED_UP(LINES_B, WARP_COLUMNS),
  SLICE_WARPS = ROUNDED_UP(LINES_A, WARP_ROWS) * WARPS_ACROSS
};

// Its places are the first lines of its warp.
FUNCTION Share share_of(unsigned thread) {
  const unsigned warp = thread / 32;
  Share share;
  share.member = warp / (SLICE_WARPS * SLICES);
  share.slice = warp / SLICE_WARPS % SLICES;
  share.places[0] = warp % SLICE_WARPS / WARPS_ACROSS * WARP_ROWS;
  share.places[1] = warp % WARPS_ACROSS * WARP_COLUMNS;
  return share;
}

FUNCTION int line_of(int side, Share share, int held) {
  const unsigned lane = thread_id() & 31;
  return share.places[side] +
         (side == 0 ? 8 * held + lane / 4 : held / 2 * 8 + lane % 4 * 2 + held % 2);
}
