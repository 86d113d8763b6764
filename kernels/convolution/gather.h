// Gathers the tiles of a WindowProduct into local memory: side 0 from the factor, and side 1 from
// the windows. The digits of each column and term are found once for a group, and kept in tables.
//
// Neighbouring threads load neighbouring vectors of WIDTH elements, along the terms if the side
// READS_DEPTH, else along the lines. There are two stages, which shares.h knows as members.

// A Move, for one column or term.
typedef struct {
  Coordinate other;
  Coordinate down;
  Coordinate across;
  Coordinate windows;
} __attribute__((aligned(16))) Entry;

// As the `down` of what does not exist. With any other added, it is still outside the image.
#define ABSENT (-((Coordinate)1 << (8 * sizeof(Coordinate) - 2)))

// What a group works on.
typedef struct {
  Coordinate member;
  Coordinate row;
  Coordinate column;
  Coordinate split;
  Phase phase;
} Tile;

// Kernels pass their arguments as arrays of one.
FUNCTION Tile tile_of(const WindowProduct* p, const TileGrid* grid, Coordinate number) {
  Tile tile;
  tile.row = take_digit(&number, grid->row_tiles) * LINES_A;
  const Coordinate phase = take_digit(&number, grid->phases);
  tile.column = take_digit(&number, grid->column_tiles) * LINES_B;
  tile.member = take_digit(&number, grid->members);
  tile.split = number;
  tile.phase = p->first_phase;
  if (phase != 0) tile.phase = phase_of(p->directions[0], p->directions[1], phase);
  return tile;
}

FUNCTION Entry moved(Entry entry, Move move, Coordinate steps) {
  entry.windows += steps * (Coordinate)move.windows;
  entry.other += steps * (Coordinate)move.other;
  entry.down += steps * (Coordinate)move.down;
  entry.across += steps * (Coordinate)move.across;
  return entry;
}

FUNCTION Entry entry_at(Entry entry, const Digits* digits, Coordinate first, Coordinate second,
                        Coordinate third, bool exists) {
  entry = moved(entry, digits->moves[0], first);
  entry = moved(entry, digits->moves[1], second);
  entry = moved(entry, digits->moves[2], exists ? third : 0);
  if (!exists) entry.down = ABSENT;
  return entry;
}

FUNCTION Entry column_entry(const WindowProduct* p, const TileGrid* grid, Tile tile, int column) {
  Coordinate rest = tile.column + column;
  const Coordinate first = take_digit(&rest, grid->column_digits[0]);
  const Coordinate second = take_digit(&rest, grid->column_digits[1]);
  const Entry none = {0, 0, 0, 0};
  return entry_at(moved(none, tile.phase.origin, 1), &p->columns, first, second, rest,
                  first < (Coordinate)tile.phase.columns[0] &&
                      second < (Coordinate)tile.phase.columns[1] &&
                      rest < (Coordinate)p->columns.extents[2]);
}

FUNCTION Entry term_entry(const WindowProduct* p, const TileGrid* grid, Tile tile,
                          Coordinate term) {
  const Coordinate first = take_digit(&term, grid->term_digits[0]);
  Radix radix = grid->term_digits[1];
  if ((Coordinate)tile.phase.taps[0] != (Coordinate)radix.value) radix = grid->fewer_taps;
  const Coordinate second = take_digit(&term, radix);
  const Entry origin = {(Coordinate)tile.phase.factor, 0, 0, 0};
  return entry_at(origin, &p->terms, first, second, term, term < (Coordinate)tile.phase.taps[1]);
}

// A thread has the same place along each of its runs, which are RUN_STEP apart.
#define RUN_VECTORS(side) ((OF(side, READS_DEPTH) ? DEPTH : OF(side, LINES)) / OF(side, WIDTH))
#define RUNS(side) (OF(side, READS_DEPTH) ? OF(side, LINES) : DEPTH)
#define RUN_STEP(side) (GROUP_SIZE / RUN_VECTORS(side))
#define LOADS(side) ROUNDED_UP(RUNS(side), RUN_STEP(side))
#define VECTOR_BYTES(side) (OF(side, WIDTH) * (int)sizeof(Element))

enum { MOST_LOADS = LOADS(0) > LOADS(1) ? LOADS(0) : LOADS(1), LOADS_AT_ONCE = 4 };

#ifdef COPIES_IN_BACKGROUND
// Such a copy needs no registers, but can neither widen a vector nor turn it.
#define IS_COPIED(side)                                               \
  (sizeof(TileValue) == sizeof(Element) && VECTOR_BYTES(side) >= 4 && \
   (OF(side, WIDTH) == 1 || OF(side, READS_DEPTH) == OF(side, ALONG_DEPTH)))

#define COPY_OR_CLEAR(caching, bytes)                                                    \
  asm volatile("{ .reg .pred clears; setp.eq.u32 clears, %2, 0; cp.async." caching       \
               ".shared.global.L2::128B [%0], [%1], " bytes ", clears; }" ::"r"(target), \
               "l"(from), "r"((unsigned)exists))

// The matrix instructions outrun L2, so their windows, which overlap, are kept in L1 too.
FUNCTION void copy_or_clear(LOCAL TileValue* to, int distance, GLOBAL const void* from, int bytes,
                            bool is_reread, bool exists) {
  const unsigned target = local_address(to) + distance * (int)sizeof(TileValue);
  if (bytes == 16 && is_reread) {
    COPY_OR_CLEAR("ca", "16");
  } else if (bytes == 16) {
    COPY_OR_CLEAR("cg", "16");
  } else if (bytes == 8) {
    COPY_OR_CLEAR("ca", "8");
  } else {
    COPY_OR_CLEAR("ca", "4");
  }
}

// The compiler would otherwise add the parts of an address again for each load.
FUNCTION GLOBAL const Element* as_one_value(GLOBAL const Element* pointer) {
  size_t address = (size_t)pointer;
  asm("" : "+l"(address));
  return (GLOBAL const Element*)global_pointer(address);
}
#else
#define IS_COPIED(side) false
#define as_one_value(pointer) (pointer)

FUNCTION void copy_or_clear(LOCAL TileValue* to, int distance, GLOBAL const void* from, int bytes,
                            bool is_reread, bool exists) {}
#endif

typedef struct {
  unsigned words[MOST_LOADS][4];
} Fetched;

FUNCTION int first_run_of(int side) { return (unsigned)thread_id() / RUN_VECTORS(side); }

FUNCTION int place_in_run(int side) {
  return (unsigned)thread_id() % RUN_VECTORS(side) * OF(side, WIDTH);
}

FUNCTION bool has_runs(int side) {
  return RUNS(side) >= RUN_STEP(side) || first_run_of(side) < RUNS(side);
}

FUNCTION int index_in_runs(int side, int stage, int run, int place) {
  return OF(side, READS_DEPTH) ? local_index(side, stage, run, place)
                               : local_index(side, stage, place, run);
}

// In local memory, from a thread's first element.
FUNCTION int distance_of(int side, int load, int element) {
  return index_in_runs(side, 0, load * RUN_STEP(side), element) - OF(side, START);
}

// A row of the factor, in the form of a term.
FUNCTION Entry row_entry(const WindowProduct* p, Coordinate row) {
  const Entry entry = {row * (Coordinate)p->factor.row, row < (Coordinate)p->rows ? 0 : ABSENT, 0,
                       0};
  return entry;
}

// `source` is that of the tile's member.
FUNCTION void start_side(const WindowProduct* p, int side, Tile tile, GLOBAL const Element* source,
                         LOCAL const Entry* columns, LOCAL const Entry* terms,
                         LOCAL TileValue* tiles, int stage, Fetched* fetched) {
  if (!has_runs(side)) return;
  const int run = first_run_of(side);
  const int place = place_in_run(side);
  const Entry own = OF(side, READS_DEPTH) ? terms[place]
                    : side == 0           ? row_entry(p, tile.row + place)
                                          : columns[place];
  LOCAL const Entry* const runs = (OF(side, READS_DEPTH) ? columns : terms) + run;
  GLOBAL const Element* const first = as_one_value(source + (side == 0 ? own.other : own.windows));
  LOCAL TileValue* const to = tiles + index_in_runs(side, stage, run, place);
  // A read of the tables cannot pass a copy, so several are made first.
  UNROLL for (int done = 0; done < LOADS(side); done += LOADS_AT_ONCE) {
    Entry entries[LOADS_AT_ONCE];
    UNROLL for (int k = 0; k < LOADS_AT_ONCE && done + k < LOADS(side); ++k) {
      const int further = (done + k) * RUN_STEP(side);
      entries[k] =
          side == 0 && READS_DEPTH_A ? row_entry(p, tile.row + run + further) : runs[further];
    }
    UNROLL for (int k = 0; k < LOADS_AT_ONCE && done + k < LOADS(side); ++k) {
      const Entry entry = entries[k];
      GLOBAL const Element* const from = first + (side == 0 ? entry.other : entry.windows);
      const bool exists = side == 0 ? (own.down != ABSENT) & (entry.down != ABSENT)
                                    : is_within(own.down + entry.down, p->height) &
                                          is_within(own.across + entry.across, p->width);
      if (IS_COPIED(side)) {
        copy_or_clear(to, distance_of(side, done + k, 0), from, VECTOR_BYTES(side),
                      side == 1 && IS_NARROW, exists);
      } else {
        unsigned* const words = fetched->words[done + k];
        words[0] = words[1] = words[2] = words[3] = 0;
        if (exists) load_plainly(from, VECTOR_BYTES(side), words);
      }
    }
  }
}

FUNCTION void finish_side(int side, LOCAL TileValue* tiles, int stage, const Fetched* fetched) {
  if (IS_COPIED(side) || !has_runs(side)) return;
  LOCAL TileValue* const to =
      tiles + index_in_runs(side, stage, first_run_of(side), place_in_run(side));
  UNROLL for (int load = 0; load < LOADS(side); ++load) {
    const unsigned* const words = fetched->words[load];
    UNROLL for (int e = 0; e < OF(side, WIDTH); ++e) {
      to[distance_of(side, load, e)] =
          sizeof(TileValue) == 2 ? (TileValue)words[0] : (TileValue)element_in_words(words, e);
    }
  }
}
