// result[member, row, column] = the sum over the terms of a[member, row, term] * b[member, column,
// term], where a and b are the two outputs of an expression. The result is contiguous.
//
// A group takes tiles of a and b through local memory (tiles.h), and fetches the next pair while it
// multiplies. Each thread keeps a block of sums in registers. The host shapes the tile to the
// problem: threads that a thin result leaves over take further members, or SLICES of the terms.
// Sums leave through local memory, where the slices are added and the stores become coalesced.
// If tiles are too few, groups split the terms too, and add_splits adds their partial sums in
// order.

enum {
  TILE_ROWS = MEMBERS * LINES_A,
  FITTING_ROWS = LOCAL_VALUES / (SLICES * LINES_B),
  ROWS_AT_ONCE = FITTING_ROWS < TILE_ROWS ? FITTING_ROWS : TILE_ROWS,
  SUMS_AT_ONCE = ROWS_AT_ONCE * LINES_B
};

FUNCTION void store_result(Operands p, const Memory* memories, Index place, Value sum) {
  unsigned words[4];
  to_words(sum, words);
  if (bytes_of(RESULT) == 2) {
    const float real = as_float(words[0]);
    words[0] = IS_BF16_PRODUCT ? float_to_bfloat(real) : float_to_half(real);
  }
  store_bytes(memories[RESULT] + p.starts[RESULT] + place * bytes_of(RESULT), bytes_of(RESULT),
              words, POLICY_OF(RESULT));
}

// The rows of a tile's members are counted together. Local memory has room for some of them.
FUNCTION void put_sum(LOCAL Value* staged, int first_row, Share share, int row, int column,
                      Value sum) {
  const unsigned place = share.member * LINES_A + row - first_row;
  if (row < LINES_A && column < LINES_B && (ROWS_AT_ONCE == TILE_ROWS || place < ROWS_AT_ONCE))
    staged[share.slice * SUMS_AT_ONCE + place * LINES_B + column] = sum;
}

FUNCTION void put_sums(LOCAL Value* staged, int first_row, Share share, const Sums* sums) {
  UNROLL for (int i = 0; i < HELD_A; ++i) {
    UNROLL for (int j = 0; j < HELD_B; ++j) {
      const int row = line_of(0, share, i);
      const int column = line_of(1, share, j);
      put_sum(staged, first_row, share, row, column, sums->of[i][j]);
      if (IS_MIRRORED && share.places[0] != share.places[1])
        put_sum(staged, first_row, share, column, row, sums->of[i][j]);
    }
  }
}

// `wanted` is the corner before the tile was moved back.
FUNCTION void store_sums(Operands p, const Memory* memories, TiledProduct t, Corner corner,
                         Corner wanted, Index split, int first_row, LOCAL const Value* staged) {
  // Only a tile of whole matrices has several members.
  const int repeated_rows =
      MEMBERS > 1 ? (wanted.member - corner.member) * LINES_A : wanted.lines[0] - corner.lines[0];
  const int repeated_columns = MEMBERS > 1 ? 0 : wanted.lines[1] - corner.lines[1];
  const Index first = ((split * t.members + corner.member) * t.rows + corner.lines[0]) * t.columns +
                      corner.lines[1];
  UNROLL_A_LITTLE for (unsigned n = thread_id(); n < SUMS_AT_ONCE; n += GROUP_SIZE) {
    Value sum = staged[n];
    UNROLL_A_LITTLE for (int slice = 1; slice < SLICES; ++slice) {
      sum = add(sum, staged[slice * SUMS_AT_ONCE + n]);
    }
    const int row = first_row + n / LINES_B;
    const int column = n % LINES_B;
    const Index place = first + (MEMBERS > 1 ? first_row * LINES_B + n : row * t.columns + column);
    if (row < repeated_rows || column < repeated_columns ||
        (TILE_ROWS % ROWS_AT_ONCE != 0 && row >= TILE_ROWS))
      continue;
    if (!IS_DEEP || t.splits == 1) {
      store_result(p, memories, place, sum);
    } else {
      ((GLOBAL Value*)memories[PARTIALS])[place] = sum;
    }
  }
}

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void multiply_matrices(FIRST_GROUP OPERANDS_PARAMETER, TiledProduct t, MEMORY_PARAMETERS) {
  LOCAL_ARRAY Value tiles[LOCAL_VALUES] __attribute__((aligned(16)));
  READ_OPERANDS;
  const Memory memories[OPERANDS] = {MEMORIES};
  unsigned group = group_id();
  Corner wanted;
  wanted.lines[1] = MEMBERS > 1 ? 0 : (Coordinate)(group % (unsigned)t.column_tiles) * LINES_B;
  if (MEMBERS == 1) group /= (unsigned)t.column_tiles;
  const unsigned split = IS_DEEP ? group % (unsigned)t.splits : 0;
  if (IS_DEEP) group /= (unsigned)t.splits;
  wanted.lines[0] = MEMBERS > 1 ? 0 : (Coordinate)(group % (unsigned)t.row_tiles) * LINES_A;
  if (MEMBERS == 1) group /= (unsigned)t.row_tiles;
  wanted.member = (Coordinate)group * MEMBERS;
  wanted.term = (Coordinate)split * DEPTH;
  Corner corner = wanted;
  if (MEMBERS > 1) {
    corner.member = lesser(wanted.member, t.members - MEMBERS);
  } else {
    corner.lines[0] = lesser(wanted.lines[0], t.rows - LINES_A);
    corner.lines[1] = lesser(wanted.lines[1], t.columns - LINES_B);
  }

  const Share share = share_of(thread_id());
  const bool has_share = share.member < MEMBERS;
  Sums sums;
  UNROLL for (int i = 0; i < HELD_A; ++i) {
    UNROLL for (int j = 0; j < HELD_B; ++j) sums.of[i][j] = from_real(0);
  }
  Fetched fetched;
  wait_for_previous_kernel();
  fetch_tiles(p, memories, corner, &fetched);
  do {
    store_tiles(p, memories, corner, &fetched, tiles);
    corner.term += (Coordinate)t.splits * DEPTH;
    if (IS_DEEP && corner.term < p.axes[0].extent) fetch_tiles(p, memories, corner, &fetched);
    group_barrier();
    if (has_share) multiply_tiles(tiles, share, &sums);
    group_barrier();
  } while (IS_DEEP && corner.term < p.axes[0].extent);

  ROLLED for (int first_row = 0; first_row < TILE_ROWS; first_row += ROWS_AT_ONCE) {
    if (has_share) put_sums(tiles, first_row, share, &sums);
    group_barrier();
    store_sums(p, memories, t, corner, wanted, split, first_row, tiles);
    if (ROWS_AT_ONCE < TILE_ROWS) group_barrier();
  }
}

// A group has 2^shift results. Each of those has several threads, which share its splits.
KERNEL(GROUP_SIZE)
void add_splits(FIRST_GROUP OPERANDS_PARAMETER, TiledProduct t, int shift, MEMORY_PARAMETERS) {
  LOCAL_ARRAY Value sums[GROUP_SIZE];
  READ_OPERANDS;
  const Memory memories[OPERANDS] = {MEMORIES};
  const int thread = thread_id();
  const Index size = t.members * t.rows * t.columns;
  const Index place = ((Index)group_id() << shift) + (thread & ((1 << shift) - 1));
  GLOBAL const Value* const partials =
      (GLOBAL const Value*)memories[PARTIALS] + (place < size ? place : 0);
  Value sum = from_real(0);
  wait_for_previous_kernel();
  UNROLL_A_LITTLE for (int split = thread >> shift; split < t.splits;
                       split += GROUP_SIZE >> shift) {
    sum = add(sum, partials[split * size]);
  }
  sums[thread] = sum;
  group_barrier();
  if (thread >> shift == 0 && place < size) {
    for (int other = 1 << shift; other < GROUP_SIZE; other += 1 << shift)
      sum = add(sum, sums[other + thread]);
    store_result(p, memories, place, sum);
  }
}
