// A WindowProduct (indices.h). A group multiplies one stage of its tiles, with matmul/'s sums,
// while the next is gathered into the other. The sums leave through local memory, ROUND_ROWS at a
// time, in runs that follow the result's memory: down the rows if STORES_DOWN. If tiles are too
// few, groups split the terms and store their tiles as they are, and add_splits adds those in
// order.

enum {
  ROUND_SUMS = ROUND_ROWS * LINES_B,
  TILE_SUMS = LINES_A * LINES_B,
  SUM_RUN = STORES_DOWN ? ROUND_ROWS : LINES_B,
  SUM_VECTOR = 16 / sizeof(Value),
  SUM_PITCH = SUM_RUN + SUM_VECTOR,
  SLICE_SUMS = ROUND_SUMS / SUM_RUN * SUM_PITCH
};

// Of sum n of a round.
FUNCTION int row_of_sum(unsigned n) { return STORES_DOWN ? n % SUM_RUN : n / SUM_RUN; }
FUNCTION int column_of_sum(unsigned n) { return STORES_DOWN ? n / SUM_RUN : n % SUM_RUN; }

FUNCTION void put_round(LOCAL Value* staged, int round, Share share, const Sums* sums) {
  UNROLL for (int i = 0; i < HELD_A; ++i) {
    const unsigned row = line_of(0, share, i);
    if (ROUND_ROWS < LINES_A && row / ROUND_ROWS != round) continue;
    UNROLL for (int j = 0; j < HELD_B; ++j) {
      const int column = line_of(1, share, j);
      const int own = row - round * ROUND_ROWS;
      staged[share.slice * SLICE_SUMS +
             (STORES_DOWN ? column * SUM_PITCH + own : own * SUM_PITCH + column)] = sums->of[i][j];
    }
  }
}

FUNCTION void add_slices(LOCAL const Value* staged, unsigned n, int width, Value* sums) {
  LOCAL const Value* const first = staged + n / SUM_RUN * SUM_PITCH + n % SUM_RUN;
  UNROLL for (int slice = 0; slice < SLICES; ++slice) {
    UNROLL for (int e = 0; e < width; ++e) {
      const Value part = first[slice * SLICE_SUMS + e];
      sums[e] = slice == 0 ? part : sums[e] + part;
    }
  }
}

// `result` is that of the tile's member.
FUNCTION void store_results(const WindowProduct* p, GLOBAL Element* result, Coordinate row,
                            Entry column, int width, const Value* sums) {
  const bool exists = (row < (Coordinate)p->rows) & (column.down != ABSENT);
  GLOBAL Element* const to = result + (column.other + row * (Coordinate)p->result.row);
  if (width == 1) {
    if (exists) store_element(sums[0], to, POLICY_OF(0));
    return;
  }
  unsigned words[4];
  UNROLL for (int k = 0; 4 * k < width * sizeof(Element); ++k) words[k] = word_of_elements(sums, k);
  if (exists) store_bytes(to, width * sizeof(Element), words, POLICY_OF(0));
}

// A thread has the same place in each of its runs. It reads several before it stores any.
FUNCTION void store_round(const WindowProduct* p, GLOBAL Element* result, Coordinate first_row,
                          LOCAL const Entry* columns, LOCAL const Value* staged, int width) {
  const unsigned own = thread_id() * width;
  const int run_step = GROUP_SIZE * width / SUM_RUN;
  const int runs = ROUND_SUMS / SUM_RUN;
  ROLLED for (int first = 0; first < runs; first += 4 * run_step) {
    Value sums[4][SUM_VECTOR];
    Entry entries[4];
    UNROLL for (int k = 0; k < 4 && k * run_step < runs; ++k) {
      const int run = first + k * run_step;
      add_slices(staged + run * SUM_PITCH, own, width, sums[k]);
      entries[k] = columns[column_of_sum(own) + (STORES_DOWN ? run : 0)];
    }
    UNROLL for (int k = 0; k < 4 && k * run_step < runs; ++k) {
      const int row = row_of_sum(own) + (STORES_DOWN ? 0 : first + k * run_step);
      store_results(p, result, first_row + row, entries[k], width, sums[k]);
    }
  }
}

FUNCTION void store_partials(GLOBAL Value* partials, LOCAL const Value* staged) {
  UNROLL_A_LITTLE for (int k = 0; k < ROUND_SUMS / (GROUP_SIZE * SUM_VECTOR); ++k) {
    const unsigned n = (k * GROUP_SIZE + thread_id()) * SUM_VECTOR;
    Value sums[SUM_VECTOR];
    add_slices(staged, n, SUM_VECTOR, sums);
    unsigned words[4];
    UNROLL for (int e = 0; e < SUM_VECTOR; ++e) to_words(sums[e], words + e * VALUE_WORDS);
    store_plainly(partials + n, 16, words);
  }
}

FUNCTION GLOBAL Element* member_of(GLOBAL char* memory, RowPlace place, Coordinate member) {
  return (GLOBAL Element*)(memory + place.offset) + member * (Coordinate)place.member;
}

// The first slice of the first split starts from the bias.
FUNCTION void start_sums(const WindowProduct* p, Tile tile, GLOBAL char* bias, Share share,
                         Sums* sums) {
  UNROLL for (int i = 0; i < HELD_A; ++i) {
    const Coordinate row = tile.row + line_of(0, share, i);
    Value first = 0;
    if (bias && tile.split == 0 && share.slice == 0 && row < (Coordinate)p->rows)
      first = widen(member_of(bias, p->bias, tile.member)[row * (Coordinate)p->bias.row]);
    UNROLL for (int j = 0; j < HELD_B; ++j) sums->of[i][j] = first;
  }
}

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void multiply_windows(FIRST_GROUP WindowProduct product, TileGrid tile_grid, GLOBAL char* factor,
                      GLOBAL char* windows, GLOBAL char* bias, GLOBAL char* result,
                      GLOBAL char* scratch) {
  LOCAL_ARRAY Value staged[LOCAL_BYTES / sizeof(Value)] __attribute__((aligned(16)));
  LOCAL_ARRAY Entry columns[LINES_B];
  LOCAL_ARRAY Entry terms[2 * DEPTH];
  LOCAL TileValue* const tiles = (LOCAL TileValue*)staged;
  const WindowProduct p[1] = {product};
  const TileGrid grid[1] = {tile_grid};
  const unsigned thread = thread_id();
  const Tile tile = tile_of(p, grid, group_id());
  const Coordinate term_count = (Coordinate)p->terms.extents[0] * (Coordinate)tile.phase.taps[0] *
                                (Coordinate)tile.phase.taps[1];
  const Coordinate term_step = (Coordinate)grid->splits * DEPTH;
  UNROLL for (int first = 0; first < LINES_B; first += GROUP_SIZE) {
    if (first + thread < LINES_B)
      columns[first + thread] = column_entry(p, grid, tile, first + thread);
  }
  Coordinate next = tile.split * DEPTH;  // the first term of the tiles that are gathered next
  if (thread < DEPTH) terms[thread] = term_entry(p, grid, tile, next + thread);
  GLOBAL const Element* const a = member_of(factor, p->factor, tile.member);
  GLOBAL const Element* const b = member_of(windows, p->windows, tile.member);
  Share share = share_of(thread);
  wait_for_previous_kernel();
  Sums sums;
  start_sums(p, tile, bias, share, &sums);
  group_barrier();

  bool gathers;
  unsigned turn = 0;
  do {
    const int stage = turn % 2;
    gathers = next < term_count;
    Fetched fetched[2];
    if (gathers) {
      start_side(p, 0, tile, a, columns, terms + stage * DEPTH, tiles, stage, fetched);
      start_side(p, 1, tile, b, columns, terms + stage * DEPTH, tiles, stage, fetched + 1);
    }
    next += term_step;
    // Warps take turns, so that none falls behind.
    if (next < term_count && thread / DEPTH == turn * ROUNDED_UP(32, DEPTH) % (GROUP_SIZE / DEPTH))
      terms[(1 - stage) * DEPTH + thread % DEPTH] =
          term_entry(p, grid, tile, next + thread % DEPTH);
    share.member = 1 - stage;
    if (turn > 0) multiply_tiles(tiles, share, &sums);
    if (gathers) {
      finish_side(0, tiles, stage, fetched);
      finish_side(1, tiles, stage, fetched + 1);
    }
    finish_copies();
    group_barrier();
    ++turn;
  } while (gathers);

  GLOBAL Element* const own_result = member_of(result, p->result, tile.member);
  GLOBAL Value* const partials =
      (GLOBAL Value*)(scratch + grid->partials) + (Index)group_id() * TILE_SUMS;
  ROLLED for (int round = 0; round < LINES_A / ROUND_ROWS; ++round) {
    put_round(staged, round, share, &sums);
    group_barrier();
    const Coordinate first_row = tile.row + round * ROUND_ROWS;
    if (grid->splits > 1) {
      store_partials(partials + round * ROUND_SUMS, staged);
    } else if (grid->stores_vectors) {
      store_round(p, own_result, first_row, columns, staged, SUM_VECTOR);
    } else {
      store_round(p, own_result, first_row, columns, staged, 1);
    }
    group_barrier();
  }
}

// A group has 2^shift sums of one tile. Each of those has several threads, which share its splits.
KERNEL(GROUP_SIZE)
void add_splits(FIRST_GROUP WindowProduct product, TileGrid tile_grid, int shift,
                GLOBAL char* result, GLOBAL char* scratch) {
  LOCAL_ARRAY Value parts[GROUP_SIZE];
  const WindowProduct p[1] = {product};
  const TileGrid grid[1] = {tile_grid};
  const int thread = thread_id();
  const Index size = grid->row_tiles.value * grid->phases.value * grid->column_tiles.value *
                     grid->members.value * TILE_SUMS;
  const unsigned place = (group_id() << shift) + (thread & ((1 << shift) - 1));
  GLOBAL const Value* const partials = (GLOBAL const Value*)(scratch + grid->partials) + place;
  const Tile tile = tile_of(p, grid, place / TILE_SUMS);
  const Coordinate row =
      tile.row + place % TILE_SUMS / ROUND_SUMS * ROUND_ROWS + row_of_sum(place % ROUND_SUMS);
  const Entry column = column_entry(p, grid, tile, column_of_sum(place % ROUND_SUMS));
  Value sum[1] = {0};
  wait_for_previous_kernel();
  UNROLL_A_LITTLE for (int split = thread >> shift; split < (int)grid->splits;
                       split += GROUP_SIZE >> shift) {
    sum[0] += partials[split * size];
  }
  parts[thread] = sum[0];
  group_barrier();
  if (thread >> shift == 0) {
    ROLLED for (int other = 1 << shift; other < GROUP_SIZE; other += 1 << shift) {
      sum[0] += parts[other + thread];
    }
    store_results(p, member_of(result, p->result, tile.member), row, column, 1, sum);
  }
}
