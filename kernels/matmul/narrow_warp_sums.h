// As warp_sums.h, for tiles that hold f16 or bf16 as they are. An instruction takes 16 terms.

typedef unsigned short TileValue;

// The address of the run of 8 values that a lane names, in the first square of its share.
FUNCTION unsigned first_run(LOCAL const TileValue* tiles, int side, Share share) {
  const int lane = thread_id() & 31;
  const int line =
      share.places[side] + (lane >> (3 + side) & 1) * 8 + (OF(side, ALONG_DEPTH) ? lane % 8 : 0);
  const int term =
      share.slice * STEP + (lane >> (4 - side) & 1) * 8 + (OF(side, ALONG_DEPTH) ? 0 : lane % 8);
  return local_address(tiles + local_index(side, share.member, line, term));
}

// A lane's part of 16 lines by 16 terms, in quarters. Side 0 has both halves of the lines for each
// half of the terms, and side 1 the other way round.
FUNCTION void load_square(unsigned run, int side, int line, int term, unsigned* words) {
  run += 2 * (local_index(side, 0, line, term) - OF(side, START));
  if (OF(side, ALONG_DEPTH)) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(run));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(run));
  }
}

#define MULTIPLY_ADD_AS(type)                                                         \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

FUNCTION void multiply_add_in_warp(const unsigned* a, const unsigned* b, float* upper,
                                   float* lower) {
  if (IS_BF16) {
    MULTIPLY_ADD_AS("bf16");
  } else {
    MULTIPLY_ADD_AS("f16");
  }
}

FUNCTION void multiply_tiles(LOCAL const TileValue* tiles, Share share, Sums* sums) {
  const unsigned own_a = first_run(tiles, 0, share);
  const unsigned own_b = first_run(tiles, 1, share);
  UNROLL for (int term = 0; term < DEPTH; term += STEP * SLICES) {
    unsigned a[HELD_A / 2][4];
    UNROLL for (int i = 0; i < HELD_A; i += 2) load_square(own_a, 0, 8 * i, term, a[i / 2]);
    UNROLL for (int j = 0; j < HELD_B; j += 4) {
      unsigned b[4];
      load_square(own_b, 1, 4 * j, term, b);
      UNROLL for (int i = 0; i < HELD_A; i += 2) {
        multiply_add_in_warp(a[i / 2], b, sums->of[i] + j, sums->of[i + 1] + j);
        multiply_add_in_warp(a[i / 2], b + 2, sums->of[i] + j + 2, sums->of[i + 1] + j + 2);
      }
    }
  }
}
