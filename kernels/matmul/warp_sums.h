// Multiplies tiles with NVIDIA's matrix instructions: f64 from sm_90 on, and f16 and bf16, whose
// values a tf32 holds exactly, from sm_80 on. With warp_shares.h, it has thread_sums.h's functions.
//
// An instruction takes 4 terms. Lane 4g + t gives term t of rows g and g + 8 and of column g.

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
