// Multiplies tiles with each thread's own arithmetic. warp_sums.h has the same functions.

typedef Value TileValue;

#define THREADS_ALONG(side) ROUNDED_UP(OF(side, LINES), OF(side, HELD))

// Of a symmetric product, only a triangle of the shares is computed.
enum {
  IS_MIRRORED = IS_SYMMETRIC,
  SLICE_THREADS = IS_MIRRORED ? THREADS_ALONG(0) * (THREADS_ALONG(0) + 1) / 2
                              : THREADS_ALONG(0) * THREADS_ALONG(1)
};

FUNCTION Share share_of(unsigned thread) {
  Share share;
  share.member = thread / (SLICE_THREADS * SLICES);
  share.slice = thread / SLICE_THREADS % SLICES;
  const unsigned place = thread % SLICE_THREADS;
  // Four neighbours make a square. NVIDIA's local memory then serves both sides' vectors to half a
  // warp at a time, and not to a quarter.
  if (!IS_MIRRORED && THREADS_ALONG(0) % 2 == 0 && THREADS_ALONG(1) % 2 == 0) {
    share.places[0] = place / (2 * THREADS_ALONG(1)) * 2 + place % 2;
    share.places[1] = place / 2 % THREADS_ALONG(1);
    return share;
  }
  unsigned row = IS_MIRRORED ? 0 : place / THREADS_ALONG(1);
  UNROLL for (int next = 1; IS_MIRRORED && next < THREADS_ALONG(0); ++next) {
    row += place >= next * (next + 1) / 2;
  }
  share.places[0] = row;
  share.places[1] = place - (IS_MIRRORED ? row * (row + 1) / 2 : row * THREADS_ALONG(1));
  return share;
}

// Neighbouring threads read neighbouring runs, or neighbouring vectors of one run.
FUNCTION int line_of(int side, Share share, int held) {
  const int in_vector = 16 / sizeof(Value);
  const int together = OF(side, ALONG_DEPTH)             ? 1
                       : OF(side, HELD) % in_vector == 0 ? in_vector
                                                         : OF(side, HELD);
  return (held / together * THREADS_ALONG(side) + share.places[side]) * together + held % together;
}

// A constant, from the first element of any share. It becomes part of the load's instruction.
FUNCTION int distance_to(int side, int held, int term) {
  const Share first = {0, 0, {0, 0}};
  return local_index(side, 0, line_of(side, first, held), term) - OF(side, START);
}

// STEP terms are taken together, so that the compiler reads a run along the depth in vectors.
FUNCTION void multiply_tiles(LOCAL const Value* tiles, Share share, Sums* sums) {
  LOCAL const Value* const own_a =
      tiles + local_index(0, share.member, line_of(0, share, 0), share.slice * STEP);
  LOCAL const Value* const own_b =
      tiles + local_index(1, share.member, line_of(1, share, 0), share.slice * STEP);
  UNROLL_A_LITTLE for (int first = 0; first < DEPTH; first += STEP * SLICES) {
    Value a[HELD_A][STEP];
    Value b[HELD_B][STEP];
    UNROLL for (int k = 0; k < STEP; ++k) {
      UNROLL for (int i = 0; i < HELD_A; ++i) a[i][k] = own_a[distance_to(0, i, first + k)];
      UNROLL for (int j = 0; j < HELD_B; ++j) b[j][k] = own_b[distance_to(1, j, first + k)];
    }
    UNROLL for (int k = 0; k < STEP; ++k) {
      UNROLL for (int i = 0; i < HELD_A; ++i) {
        UNROLL for (int j = 0; j < HELD_B; ++j) {
          sums->of[i][j] = multiply_add(a[i][k], b[j][k], sums->of[i][j]);
        }
      }
    }
  }
}
