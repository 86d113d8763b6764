// As tiles.cl, for dense planes whose rows are short or not aligned. A group's tiles make a box:
// several whole planes, whole rows of one, or part of a plane's only row. So what it reads and
// writes of each array is contiguous, and passes through local memory in vectors of 16 bytes.
//
// Constants: those of tiles.cl. X_BYTES, Y_BYTES and WRITTEN_BYTES are the buffers'. If
// one tile spans a row, X_WIDTH and Y_WIDTH are the images' columns, and otherwise 0.

enum {
  BUFFER_BYTES = X_BYTES + Y_BYTES + WRITTEN_BYTES,
  LOCAL_BYTES = BUFFER_BYTES > 4 * WORKSPACE_VALUES ? BUFFER_BYTES : 4 * WORKSPACE_VALUES,
};

// What a box has of one array. Bytes `first` to `end` from `line` have the same places in a buffer.
typedef struct {
  Index line;
  int first;
  int end;
  int origin;  // the place there of the first element of the box's first plane
} Stretch;

// The box begins at element (h, w) of y. Each of its tiles has `rows` x `columns` elements, from
// `above` and `left` of its block.
FUNCTION Stretch stretch_of(TileArguments a, Share share, GLOBAL const char* memory,
                            PlanePlace place, bool is_y, unsigned n, int h, int w, int above,
                            int left, int rows, int columns) {
  const int down = is_y ? 1 : STRIDE_DOWN;
  const int across = is_y ? 1 : STRIDE_ACROSS;
  const int bottom = min(place.rows, (h + (a.box_down - 1) * ROWS) * down - above + rows);
  const int right =
      min(place.columns, (w + ((int)a.box_across.value - 1) * COLUMNS) * across - left + columns);
  const int top = max(0, h * down - above);
  const int start = top * place.row + max(0, w * across - left) * ELEMENT_BYTES;
  const int end =
      (share.bundles - 1) * (int)place.channel + (bottom - 1) * place.row + right * ELEMENT_BYTES;
  const Index offset = plane_offset(place, n, share.first_bundle) + start;
  Stretch stretch;
  stretch.first = (int)((Index)memory + offset) & (LINE_BYTES - 1);
  stretch.line = offset - stretch.first;
  stretch.origin = stretch.first - start;
  stretch.end = top < bottom && start < end ? stretch.origin + end : 0;
  return stretch;
}

// Whether this thread's vector, of the group's that follow byte `turn`, is from `first` to `end`.
FUNCTION bool has_vector(int turn, int first, int end) {
  return (turn > LINE_BYTES || first - 16 * thread_id() <= turn) && end - 16 * thread_id() > turn;
}

// The element that this thread moves, of those that are not in the vectors from `first` to `end`.
// It has none if this is not under the stretch's end.
FUNCTION int loose_element(Stretch stretch, int first, int end) {
  const int leading = stretch.first + thread_id() * ELEMENT_BYTES;
  return leading < first ? leading : leading - max(first, stretch.first) + max(first, end);
}

// Vectors may reach past the stretch, but not past the array.
FUNCTION void start_loading(GLOBAL const char* memory, PlanePlace place, Stretch stretch,
                            LOCAL char* buffer, int bytes, int policy) {
  GLOBAL const char* const line = memory + stretch.line;
  int first = stretch.first & ~15;
  int end = (stretch.end + 15) & ~15;
  if (stretch.line + first < place.offset) first += 16;
  if (stretch.line + end > place.offset + place.bytes) end -= 16;
  const int own = 16 * thread_id();
  UNROLL for (int turn = 0; turn < BUFFER_BYTES; turn += 16 * GROUP_SIZE) {
    if (turn < bytes && has_vector(turn, first, end)) {
      start_copy(buffer + own + turn, line + own + turn, 16, policy);
    }
  }
  const int loose = loose_element(stretch, first, end);
  if (loose < stretch.end) {
    unsigned word;
    load_bytes(line + loose, ELEMENT_BYTES, &word, policy);
    store_run(buffer + loose, ELEMENT_BYTES, &word, policy);
  }
}

FUNCTION void store_stretch(LOCAL const char* buffer, Stretch stretch, GLOBAL char* memory) {
  GLOBAL char* const line = memory + stretch.line;
  const int first = (stretch.first + 15) & ~15;
  const int end = stretch.end & ~15;
  const int own = 16 * thread_id();
  unsigned words[4];
  UNROLL for (int turn = 0; turn < WRITTEN_BYTES; turn += 16 * GROUP_SIZE) {
    if (has_vector(turn, first, end)) {
      load_run(buffer + own + turn, 16, words, WRITTEN_POLICY);
      store_bytes(line + own + turn, 16, words, WRITTEN_POLICY);
    }
  }
  const int loose = loose_element(stretch, first, end);
  if (loose < stretch.end) {
    load_run(buffer + loose, ELEMENT_BYTES, words, WRITTEN_POLICY);
    store_bytes(line + loose, ELEMENT_BYTES, words, WRITTEN_POLICY);
  }
}

FUNCTION int block_in(Stretch stretch, PlanePlace place, bool is_y, Share share, int h, int w) {
  return stretch.origin + share.bundle * (int)place.channel + tile_offset(place, is_y, h, w);
}

FUNCTION PlanePlace with_width(PlanePlace place, int columns) {
  place.columns = columns;
  place.row = columns * ELEMENT_BYTES;
  return place;
}

KERNEL(GROUP_SIZE)
void compute_tiles(FIRST_GROUP TileArguments a, GLOBAL const char* x, GLOBAL const char* y,
                   GLOBAL const char* weights, GLOBAL const char* bias, GLOBAL char* written,
                   GLOBAL char* extra) {
  LOCAL_ARRAY uint4 buffers[(LOCAL_BYTES + 15) / 16] __attribute__((aligned(LINE_BYTES)));
  LOCAL char* const x_buffer = (LOCAL char*)buffers;
  LOCAL char* const y_buffer = x_buffer + X_BYTES;
  LOCAL char* const written_buffer = y_buffer + Y_BYTES;
  if (X_WIDTH > 0) {
    a.x = with_width(a.x, X_WIDTH);
    a.y = with_width(a.y, Y_WIDTH);
    a.written = with_width(a.written, IS_FORWARD ? Y_WIDTH : X_WIDTH);
    a.box_across.value = 1;
  }
  const Share share = share_of(a, group_id());
  unsigned row_in_box = share.member;
  const int column_in_box = X_WIDTH > 0 ? 0 : take_digit(&row_in_box, a.box_across);
  wait_for_previous_kernel();
  Filter filter[1];
  start_filter(a, share, weights, bias, filter);
  const unsigned end = min(a.items, (share.slice + 1) * a.steps);
  ROLLED for (unsigned item = share.slice * a.steps; item < end; ++item) {
    unsigned n = item;
    const int left =
        X_WIDTH > 0 ? 0 : take_digit(&n, a.items_across) * (int)a.box_across.value * COLUMNS;
    const int top = take_digit(&n, a.items_down) * a.box_down * ROWS;
    const Stretch of_x =
        stretch_of(a, share, x, a.x, false, n, top, left, X_ABOVE, X_LEFT, X_ROWS, X_COLUMNS);
    const Stretch of_y =
        stretch_of(a, share, y, a.y, true, n, top, left, Y_ABOVE, Y_LEFT, Y_ROWS, Y_COLUMNS);
    if (READS_X) start_loading(x, a.x, of_x, x_buffer, X_BYTES, X_POLICY);
    if (!IS_FORWARD) start_loading(y, a.y, of_y, y_buffer, Y_BYTES, Y_POLICY);
    const Stretch of_written = stretch_of(a, share, written, a.written, IS_FORWARD, n, top, left, 0,
                                          0, WRITTEN_ROWS, WRITTEN_COLUMNS);
    finish_copies();
    group_barrier();
    const int h = top + (int)row_in_box * ROWS;
    const int w = left + column_in_box * COLUMNS;
    if (share.is_active) {
      compute_tile(a, h, w, x_buffer + block_in(of_x, a.x, false, share, h, w),
                   y_buffer + block_in(of_y, a.y, true, share, h, w),
                   written_buffer + block_in(of_written, a.written, IS_FORWARD, share, h, w),
                   extra + plane_offset(a.indices, n, share.first_bundle + share.bundle), filter);
    }
    group_barrier();
    if (WRITES_IMAGES) store_stretch(written_buffer, of_written, written);
  }
  if (SUMS_WEIGHTS) {
    group_barrier();
    store_partials(a, share, filter, (LOCAL Value*)buffers, (GLOBAL Value*)extra);
  }
}
