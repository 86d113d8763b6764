// A tile is a box of a problem's points. A group copies each operand's part of it to or from local
// memory in aligned vectors, whatever the operand's order and alignment. In between, each thread
// walks slices of the tile's lines, one element at a time.
//
// An operand's part is made of rows, which are contiguous in global memory. A row keeps its place
// within 16 bytes, so an element's place in the buffer is still linear in its coordinates.
//
// p.axes count tiles. p.sides has a tile's extents, and the strides in it: in bytes of the buffer
// for an operand that is copied, and otherwise in elements of its own memory. The last tile along
// an axis has an extent of p.last_sides.
//
// A sector that two groups write goes to memory twice. So tiles may overlap along the output's
// rows, by `halo` points, and each then writes from a row's first whole sector to the next tile's.
//
// Constants: GROUP_SIZE, BUFFER_BYTES, RESIDENT_THREADS. IN_PLACE: an output is an input. ALONG:
// the axis of the lines. LENGTH: that of every slice, or 0. POINTS: those that a thread loads
// together. OVERLAP: the axis of the halo, or -1. WIDE has a bit for each axis along which a tile
// has several points. These have a bit for each operand: COPIED; STILL: it has stride 0 along the
// lines; BATCHED: a thread loads BATCH of its slots together. BREAKS_0 to BREAKS_3 have 16 bits for
// each axis, for the operands that start a new row with each step along it.

enum { SLOT_BYTES = 16, SECTOR_BYTES = 32, LINE_BYTES = 128 };

typedef LOCAL char* Buffer;

typedef struct {
  Offsets corner;  // in global memory
  int size[RANK];
  bool is_first;  // along the axis of the halo
  bool is_last;
} Tile;

// For n and a divisor whose product is under 2^31.
FUNCTION int small_quotient(int n, unsigned reciprocal) {
  return (int)high_product(2 * (unsigned)n, reciprocal);
}

FUNCTION bool breaks_rows(int k, int a) {
  return has(a < 2 ? BREAKS_0 : a < 4 ? BREAKS_1 : a < 6 ? BREAKS_2 : BREAKS_3, a % 2 * 16 + k);
}

FUNCTION Tile first_tile(void) {
  Tile tile;
  tile.corner = no_offsets();
  UNROLL for (int a = 0; a < RANK; ++a) tile.size[a] = 1;
  tile.is_first = tile.is_last = true;
  return tile;
}

// Moves to tile n of axes [first, end), which count in their order, but with `fastest` first.
FUNCTION Tile moved_to_tile(Tile tile, Operands p, int first, int end, int fastest, Coordinate n) {
  UNROLL for (int turn = first; turn < end; ++turn) {
    const int a = turn == first ? fastest : turn <= fastest ? turn - 1 : turn;
    const Coordinate rest = turn + 1 < end ? divided(n, p.axes[a]) : 0;
    const Coordinate i = n - rest * (Coordinate)p.axes[a].extent;
    const bool is_last = i + 1 == (Coordinate)p.axes[a].extent;
    const int side = has(WIDE, a) ? (int)p.sides[a].extent : 1;
    tile.corner = moved(tile.corner, p.axes[a], i * (side - (a == OVERLAP ? (int)p.halo : 0)));
    tile.size[a] = has(WIDE, a) && is_last ? (int)p.last_sides[a] : side;
    if (a == OVERLAP) tile.is_first = i == 0, tile.is_last = is_last;
    n = rest;
  }
  return tile;
}

// A point of a tile, by the strides of p.sides.
typedef struct {
  Offsets at;
  bool exists;
} Point;

FUNCTION int low_address(Operands p, const Memory* memories, int k, Coordinate offset) {
  return (int)(u64)address_of(p, memories, k, offset);
}

// A background copy that moves within a line fetches each sector twice.
FUNCTION int place_of_corner(Operands p, const Memory* memories, int k, Tile tile) {
  return p.copies[k].place + (low_address(p, memories, k, tile.corner.of[k]) & (LINE_BYTES - 1));
}

FUNCTION Point corner_of(Operands p, const Memory* memories, Tile tile) {
  Point corner = {tile.corner, true};
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    if (has(COPIED, k)) corner.at.of[k] = place_of_corner(p, memories, k, tile);
  }
  return corner;
}

// Moves to point n of the tile's axes [first, end), but for that of the lines.
FUNCTION Point moved_in_tile(Point point, Operands p, Tile tile, int first, int end, int n) {
  const int axes = WIDE & ~(1 << ALONG) & ((1 << end) - 1);
  UNROLL for (int a = first; a < end; ++a) {
    if (!has(axes, a)) continue;
    const int rest = axes >> a > 1 ? small_quotient(n, (unsigned)p.sides[a].multiplier) : 0;
    const int i = n - rest * (int)p.sides[a].extent;
    point.at = moved(point.at, p.sides[a], i);
    point.exists &= i < tile.size[a];
    n = rest;
  }
  return point;
}

// ---- Copies

typedef struct {
  Coordinate offset;  // of its first element, which may lie before the row
  int place;
  int first;  // the bytes of it that are in the row. It has none unless end > first
  int end;
} Slot;

FUNCTION bool is_output(int k) { return k >= INPUTS || has(TERM_OUTPUTS, k); }

// An output's slots start at a sector, so that one warp writes both of its halves.
FUNCTION Slot slot_of(Operands p, const Memory* memories, int k, Tile tile, int n) {
  int axes = 0;
  int row_bytes = bytes_of(k);
  UNROLL for (int a = 0; a < RANK; ++a) {
    if (breaks_rows(k, a)) axes |= 1 << a;
    if (!breaks_rows(k, a)) row_bytes += (tile.size[a] - 1) * (int)p.sides[a].strides[k];
  }
  int row = axes != 0 ? small_quotient(n, p.copies[k].slots_reciprocal) : 0;
  int start = (n - row * p.copies[k].slots) * SLOT_BYTES;
  Coordinate offset = tile.corner.of[k];
  int place = place_of_corner(p, memories, k, tile);
  bool exists = true;
  UNROLL for (int a = 0; a < RANK; ++a) {
    if (!has(axes, a)) continue;
    const int rest = axes >> a > 1 ? small_quotient(row, (unsigned)p.sides[a].multiplier) : 0;
    const int i = row - rest * (int)p.sides[a].extent;
    offset += i * (Coordinate)p.axes[a].strides[k];
    place += i * (int)p.sides[a].strides[k];
    exists &= i < tile.size[a];
    row = rest;
  }
  const int address = is_output(k) ? low_address(p, memories, k, offset) : place;
  start -= address & ((is_output(k) ? SECTOR_BYTES : SLOT_BYTES) - 1);
  int first = 0;
  if (OVERLAP >= 0 && is_output(k)) {
    const int a = OVERLAP < 0 ? 0 : OVERLAP;
    const int next = row_bytes - (int)p.halo * (int)p.sides[a].strides[k];
    if (!tile.is_first) first = -address & (SECTOR_BYTES - 1);
    if (!tile.is_last) row_bytes = next + (-(address + next) & (SECTOR_BYTES - 1));
  }
  const int shift = bytes_of(k) < 8 ? bytes_of(k) / 2 : bytes_of(k) / 8 + 2;
  const Slot slot = {offset + (start >> shift), place + start, max(first - start, 0),
                     exists ? min(row_bytes - start, SLOT_BYTES) : 0};
  return slot;
}

FUNCTION void load_piece(Buffer to, Memory from, int at, int bytes, int policy) {
#ifdef COPIES_IN_BACKGROUND
  // That instruction does not take a load's hints.
  if (bytes == SLOT_BYTES && !hints_loads(policy))
    return copy_in_background(to + at, from + at, bytes);
#endif
  unsigned words[4];
  load_bytes(from + at, bytes, words, policy);
  store_local(to + at, bytes, words);
}

// It must pass neither end of the operand. In place, other groups write what lies past a row's
// ends.
FUNCTION bool may_load_whole(Operands p, int k, Slot slot) {
  return slot.offset >= (Coordinate)p.copies[k].first &&
         slot.offset <= (Coordinate)p.copies[k].last &&
         (!IN_PLACE || slot.end - slot.first == SLOT_BYTES);
}

// Copies the inputs before `end` to the buffer. A barrier must follow.
FUNCTION void load_tile(Operands p, const Memory* memories, int end, Tile tile, Buffer buffer) {
  bool has_pieces = false;
  UNROLL for (int k = 0; k < end; ++k) {
    if (!has(COPIED, k) || is_output(k)) continue;
    const int batch = has(BATCHED, k) ? BATCH : 1;
    ROLLED for (int n = thread_id(); n < p.copies[k].all_slots; n += batch * GROUP_SIZE) {
      UNROLL for (int b = 0; b < batch; ++b) {
        const Slot slot = slot_of(p, memories, k, tile, n + b * GROUP_SIZE);
        const Memory from = address_of(p, memories, k, slot.offset);
        const bool is_whole = may_load_whole(p, k, slot);
        has_pieces |= (slot.end > 0) & !is_whole;
        if ((slot.end > 0) & is_whole)
          load_piece(buffer + slot.place, from, 0, SLOT_BYTES, POLICY_OF(k));
      }
    }
  }
  UNROLL for (int k = 0; k < end; ++k) {
    if (!has(COPIED, k) || is_output(k) || !has_pieces) continue;
    ROLLED for (int n = thread_id(); n < p.copies[k].all_slots; n += GROUP_SIZE) {
      const Slot slot = slot_of(p, memories, k, tile, n);
      const Memory from = address_of(p, memories, k, slot.offset);
      if (may_load_whole(p, k, slot)) continue;
      ROLLED for (int at = slot.first; at < slot.end; at += bytes_of(k))
          load_piece(buffer + slot.place, from, at, bytes_of(k), POLICY_OF(k));
    }
  }
#ifdef COPIES_IN_BACKGROUND
  finish_copies();
#endif
}

FUNCTION void store_piece(Memory to, Buffer from, int at, int bytes, int policy) {
  unsigned words[4];
  load_local(from + at, bytes, words);
  store_bytes(to + at, bytes, words, policy);
}

// Copies the outputs among operands [first, end) from the buffer, after a barrier.
FUNCTION void store_tile(Operands p, const Memory* memories, int first, int end, Tile tile,
                         Buffer buffer) {
  UNROLL for (int k = first; k < end; ++k) {
    if (!has(COPIED, k) || !is_output(k)) continue;
    ROLLED for (int n = thread_id(); n < p.copies[k].all_slots; n += GROUP_SIZE) {
      const Slot slot = slot_of(p, memories, k, tile, n);
      const Memory to = address_of(p, memories, k, slot.offset);
      if (slot.end - slot.first == SLOT_BYTES) {
        store_piece(to, buffer + slot.place, 0, SLOT_BYTES, POLICY_OF(k));
      } else if (slot.end > slot.first) {
        // The end of a row, in aligned pieces that grow and then shrink.
        int at = slot.first;
        UNROLL for (int step = 0; step < 8; ++step) {
          const int bytes = step < 4 ? 1 << step : 128 >> step;
          if (bytes < bytes_of(k) || (step < 4 && (at & bytes) == 0) || at + bytes > slot.end)
            continue;
          store_piece(to, buffer + slot.place, at, bytes, POLICY_OF(k));
          at += bytes;
        }
      }
    }
  }
}

// ---- Walks

// Some points of a line, `step` apart.
typedef struct {
  Offsets at;
  int step;
  int count;
} Slice;

// Part `part` of the line that starts at a point: every s.parts-th point from that one on.
FUNCTION Slice slice_of(Operands p, SliceSchedule s, Tile tile, Point line, int part) {
  const Slice whole = {line.at, 1, line.exists ? LENGTH : 0};
  if (LENGTH > 0) return whole;
  const int count = small_quotient(tile.size[ALONG] - part + s.parts - 1, s.parts_reciprocal);
  const Slice slice = {moved(line.at, p.sides[ALONG], part), s.parts, line.exists ? count : 0};
  return slice;
}

FUNCTION Offsets point_of(Operands p, Slice slice, int n) {
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    if (!has(STILL, k)) slice.at.of[k] += n * (slice.step * (Coordinate)p.sides[ALONG].strides[k]);
  }
  return slice.at;
}

FUNCTION Slice rest_of(Operands p, Slice slice, int done) {
  slice.at = point_of(p, slice, done);
  slice.count -= done;
  return slice;
}

// Which line a thread has, and which of those that share that line it is.
typedef struct {
  int line;
  int sharer;
} Share;

FUNCTION Share share_of(SliceSchedule s, int n) {
  const int far = small_quotient(n >> s.near_shift, s.lines_reciprocal);
  const Share share = {(n >> s.near_shift) - far * s.lines,
                       (far << s.near_shift) + (n & ((1 << s.near_shift) - 1))};
  return share;
}

FUNCTION Elements read_point(Operands p, const Memory* memories, int first, int end, Buffer buffer,
                             Offsets at) {
  Elements elements;
  UNROLL for (int k = first; k < end; ++k) {
    if (is_output(k)) continue;
    if (has(COPIED, k)) load_local(buffer + (int)at.of[k], bytes_of(k), elements.words[k]);
    if (!has(COPIED, k)) load_element(p, memories, k, at.of[k], elements.words[k]);
  }
  return elements;
}

// Writes the outputs among operands [first, end).
FUNCTION void write_point(Operands p, const Memory* memories, int first, int end, Buffer buffer,
                          Offsets at, Elements elements) {
  UNROLL for (int k = first; k < end; ++k) {
    if (!is_output(k)) continue;
    if (has(COPIED, k)) store_local(buffer + (int)at.of[k], bytes_of(k), elements.words[k]);
    if (!has(COPIED, k)) store_element(p, memories, k, at.of[k], elements.words[k]);
  }
}

// Threads trade states through a workspace that has one for each of them.
FUNCTION void post_state(LOCAL unsigned* workspace, int place, State state) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) workspace[w * GROUP_SIZE + place] = state.words[w];
}

FUNCTION State posted_state(LOCAL const unsigned* workspace, int place) {
  State state;
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) state.words[w] = workspace[w * GROUP_SIZE + place];
  return state;
}
