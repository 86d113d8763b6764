// Brings the tiles of a product's two factors to local memory. Side 0 is a, whose lines are rows,
// and side 1 is b, whose lines are columns. A side's elements are that output of the expression.
// The axes are the depth, which is summed, then the lines, and then the batch.
//
// A tile has DEPTH terms of LINES lines of MEMBERS members. It keeps the order of global memory, in
// runs that lie ALONG_DEPTH or along the lines, so a vector of WIDTH elements moves as a whole.
// A thread first fetches its vectors to registers, and later computes and stores their values.
//
// A tile that would cross an edge is moved back, so loads need no bounds: the terms that it repeats
// are set to 0, and the sums that it repeats are dropped. Only if one tile has all the terms, it
// may be PADDED with more.
//
// With one bit for each operand: USED by a side; all of a PLAIN side; FETCHED ahead, and not when
// it is needed; loaded IN_VECTORS; the same for every term, or line. If IS_SYMMETRIC, side 0's tile
// serves both.

enum { RESULT = INPUTS, PARTIALS = INPUTS + 1 };

#define RUN_VECTORS(side) ((OF(side, ALONG_DEPTH) ? DEPTH : OF(side, LINES)) / OF(side, WIDTH))
#define MEMBER_RUNS(side) (OF(side, ALONG_DEPTH) ? OF(side, LINES) : DEPTH)
#define RUNS_AT_ONCE(side) (GROUP_SIZE / RUN_VECTORS(side))
#define LOADS(side) ROUNDED_UP(MEMBERS* MEMBER_RUNS(side), RUNS_AT_ONCE(side))

typedef struct {
  Chunks of[2][LOADS(0) > LOADS(1) ? LOADS(0) : LOADS(1)];
} Fetched;

// Where a group's tiles start.
typedef struct {
  Coordinate member;
  Coordinate lines[2];
  Coordinate term;
} Corner;

// A vector's place in its tile.
typedef struct {
  int member;
  int line;
  int term;
  bool exists;
} Place;

// The expression would round a narrow input that it only passes on.
FUNCTION Value value_of(Operands p, int side, Elements inputs) {
  Elements values = finish(p.scalars, identity(p.scalars), inputs);
  unsigned* const words = values.words[INPUTS + side];
  if (bytes_of(RESULT) != 2) return from_words(words);
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(PLAIN & OF(side, USED), k)) words[0] = inputs.words[k][0];
  }
  return from_real(IS_BF16_PRODUCT ? bfloat_to_float(words[0]) : half_to_float(words[0] & 0xFFFF));
}

// A thread has the same place in each of its runs. One that does not exist is still in the tile.
FUNCTION Place place_of(int side, int load) {
  const unsigned at_once = RUNS_AT_ONCE(side);
  const unsigned runs = MEMBER_RUNS(side);
  const unsigned own = (unsigned)thread_id() / RUN_VECTORS(side);
  const bool is_idle = GROUP_SIZE % RUN_VECTORS(side) != 0 && own >= at_once;
  const unsigned first = min(own, GROUP_SIZE % RUN_VECTORS(side) != 0 ? at_once - 1 : ~0U);
  const bool is_past =
      (load + 1) * at_once > MEMBERS * runs && first + load * at_once >= MEMBERS * runs;
  // Dividing the two parts of a run's number apart leaves one division for all of a thread's loads.
  const unsigned rest =
      MEMBERS == 1 ? first + load * at_once : first % runs + load * at_once % runs;
  const bool carries = MEMBERS > 1 && load * at_once % runs != 0 && rest >= runs;
  const int across = is_past ? 0 : carries ? rest - runs : rest;
  const int along = (unsigned)thread_id() % RUN_VECTORS(side) * OF(side, WIDTH);
  Place place;
  place.member = MEMBERS == 1 || is_past ? 0 : first / runs + load * at_once / runs + carries;
  place.line = OF(side, ALONG_DEPTH) ? across : along;
  place.term = OF(side, ALONG_DEPTH) ? along : across;
  place.exists = !is_idle && !is_past;
  return place;
}

// Axis 0 or 1, whose strides of 0 the compiler knows. It then loads such an element only once.
FUNCTION Axis axis_of(Operands p, int number) {
  Axis axis = p.axes[number];
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (has(number == 0 ? SAME_FOR_TERMS : SAME_FOR_LINES, k)) axis.strides[k] = 0;
  }
  return axis;
}

FUNCTION Axis run_axis(Operands p, int side) { return axis_of(p, OF(side, ALONG_DEPTH) ? 0 : 1); }

// The tile's first term, which is before the corner's if the tile has been moved back.
FUNCTION Coordinate first_term(Operands p, Corner corner) {
  return IS_DEEP ? lesser(corner.term, p.axes[0].extent - DEPTH) : 0;
}

// Loads the operands of a set.
FUNCTION void load_vector(Operands p, const Memory* memories, int side, int set, Corner corner,
                          Place place, Chunks* chunks) {
  const int width = OF(side, WIDTH);
  const Coordinate last_term = p.axes[0].extent - (OF(side, ALONG_DEPTH) ? width : 1);
  Offsets at = moved_to_point(no_offsets(), p, 2, RANK, corner.member + place.member);
  at = moved(moved(at, axis_of(p, 1), corner.lines[side]), axis_of(p, 0), first_term(p, corner));
  at = moved(at, axis_of(p, 1), place.line);
  at = moved(at, axis_of(p, 0), IS_PADDED ? lesser(place.term, last_term) : place.term);
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (!has(set & OF(side, USED), k)) continue;
    if (width == 1 || is_index(k)) {
      load_element(p, memories, k, at.of[k], chunks->words[k]);
    } else if (has(IN_VECTORS, k)) {
      load_bytes(address_of(p, memories, k, at.of[k]), width * bytes_of(k), chunks->words[k],
                 POLICY_OF(k));
    } else {
      UNROLL for (int e = 0; e < width; ++e) {
        unsigned element[4];
        load_element(p, memories, k, moved(at, run_axis(p, side), e).of[k], element);
        put_element(chunks->words[k], bytes_of(k), e, element);
      }
    }
  }
}

FUNCTION void fetch_side(Operands p, const Memory* memories, int side, Corner corner,
                         Fetched* fetched) {
  UNROLL for (int load = 0; load < LOADS(side); ++load) {
    load_vector(p, memories, side, FETCHED, corner, place_of(side, load), &fetched->of[side][load]);
  }
}

FUNCTION void store_side(Operands p, const Memory* memories, int side, Corner corner,
                         const Fetched* fetched, LOCAL Value* tiles) {
  UNROLL for (int load = 0; load < LOADS(side); ++load) {
    const Place place = place_of(side, load);
    Chunks chunks = fetched->of[side][load];
    load_vector(p, memories, side, ~FETCHED, corner, place, &chunks);
    LOCAL Value* const to = tiles + local_index(side, place.member, place.line, place.term);
    UNROLL for (int e = 0; e < OF(side, WIDTH); ++e) {
      const Value value = value_of(p, side, elements_of(&chunks, 0, INPUTS, run_axis(p, side), e));
      if (place.exists) to[e] = value;
    }
  }
  const int repeated = IS_DEEP ? corner.term - first_term(p, corner) : 0;
  ROLLED for (int load = 0; (IS_PADDED || repeated > 0) && load < LOADS(side); ++load) {
    const Place place = place_of(side, load);
    const bool is_extra = IS_PADDED ? place.term >= p.axes[0].extent : place.term < repeated;
    UNROLL for (int e = 0; e < OF(side, WIDTH); ++e) {
      if (place.exists && is_extra)
        tiles[local_index(side, place.member, place.line, place.term) + e] = from_real(0);
    }
  }
}

FUNCTION void fetch_tiles(Operands p, const Memory* memories, Corner corner, Fetched* fetched) {
  fetch_side(p, memories, 0, corner, fetched);
  if (!IS_SYMMETRIC) fetch_side(p, memories, 1, corner, fetched);
}

FUNCTION void store_tiles(Operands p, const Memory* memories, Corner corner, const Fetched* fetched,
                          LOCAL Value* tiles) {
  store_side(p, memories, 0, corner, fetched, tiles);
  if (!IS_SYMMETRIC) store_side(p, memories, 1, corner, fetched, tiles);
}
