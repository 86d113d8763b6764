// Multiplies tiles with NVIDIA's matrix instructions: f64 from sm_90 on, and f16 and bf16, whose
// values a tf32 holds exactly, from sm_80 on. thread_sums.h has the same functions.
//
// An instruction takes 4 terms of 16 rows and 8 columns. Lane 4g + t gives term t of rows g and
// g + 8 and of column g, and gets those rows' sums in columns 2t and 2t + 1.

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

FUNCTION void multiply_tiles(LOCAL const Value* tiles, Share share, Sums* sums) {
  const unsigned lane = thread_id() & 31;
  UNROLL_A_LITTLE for (int step = 0; step < DEPTH / (STEP * SLICES); ++step) {
    const int term = (step * SLICES + share.slice) * STEP + lane % 4;
    Value a[HELD_A];
    UNROLL for (int i = 0; i < HELD_A; ++i) {
      a[i] = tiles[local_index(0, share.member, line_of(0, share, i), term)];
    }
    UNROLL for (int j = 0; j < HELD_B; j += 2) {
      const Value b = tiles[local_index(1, share.member, share.places[1] + 4 * j + lane / 4, term)];
      UNROLL for (int i = 0; i < HELD_A; i += 2) {
        multiply_add_in_warp(a + i, b, sums->of[i] + j, sums->of[i + 1] + j);
      }
    }
  }
}
