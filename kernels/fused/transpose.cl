// A map whose outputs run along axis 0, while some inputs run along axis 1. A group reads its tile
// of those with coalesced loads, and transposes ("turns") it in local memory. It is faster than
// tile_map.cl on large aligned planes, and takes inputs of any strides.
//
// A point is a square of VECTOR elements on each side, so that short types move as whole words.
//
// Constants: GROUP_SIZE, TILE_WIDTH (along axis 0), TILE_HEIGHT, TURNED (a bit for each of those
// inputs), and TURNED_WORDS (in one element of them all).

enum {
  POINTS = TILE_WIDTH * TILE_HEIGHT / GROUP_SIZE,
  PITCH = TILE_HEIGHT + (TILE_WIDTH < 32 ? 32 / TILE_WIDTH : 1),  // against bank conflicts
};

typedef struct {
  int x;
  int y;
} Point;

// The thread's r-th point, with x or y the faster.
FUNCTION Point point_of_thread(int r, bool x_is_faster) {
  const unsigned side = x_is_faster ? TILE_WIDTH : TILE_HEIGHT;
  const int fast = thread_id() % side + r * GROUP_SIZE % side;
  const int slow = thread_id() / side + r * GROUP_SIZE / side;
  const Point point = {x_is_faster ? fast : slow, x_is_faster ? slow : fast};
  return point;
}

FUNCTION bool is_inside(Point point, Point size) { return point.x < size.x && point.y < size.y; }

FUNCTION Offsets offsets_of(Operands p, Offsets corner, Point point) {
  return moved(moved(corner, p.axes[0], point.x * VECTOR), p.axes[1], point.y * VECTOR);
}

// A point's elements, in chunks along axis 0.
typedef struct {
  Chunks rows[VECTOR];
} Square;

// A turned input's chunks run along axis 1, until `turn` has them.
FUNCTION void load_square(Operands p, const Memory* memories, int k, Offsets at, Square* square) {
  UNROLL for (int v = 0; v < VECTOR; ++v) {
    if (VECTOR > 1 && has(TURNED, k)) {
      load_bytes(address_of(p, memories, k, moved(at, p.axes[0], v).of[k]), VECTOR * bytes_of(k),
                 square->rows[v].words[k], POLICY_OF(k));
    } else {
      load_chunks(p, memories, k, k + 1, moved(at, p.axes[1], v), p.axes[0], VECTOR,
                  &square->rows[v]);
    }
  }
}

FUNCTION void turn(Square* square, int k) {
  const Square given = *square;
  UNROLL for (int n = 0; n < VECTOR * VECTOR; ++n) {
    unsigned element[4];
    take_element(given.rows[n % VECTOR].words[k], bytes_of(k), n / VECTOR, element);
    put_element(square->rows[n / VECTOR].words[k], bytes_of(k), n % VECTOR, element);
  }
}

// Copies the turned inputs' squares to the tile, or back.
FUNCTION void pass_through(LOCAL unsigned* tile, Point point, Square* square, bool to_tile) {
  int place = point.x * PITCH + point.y;
  UNROLL for (int k = 0; k < INPUTS; ++k) {
    if (!has(TURNED, k)) continue;
    if (VECTOR > 1 && to_tile) turn(square, k);
    UNROLL for (int v = 0; v < VECTOR; ++v) {
      UNROLL for (int w = 0; 4 * w < bytes_of(k); ++w) {
        if (to_tile) tile[place] = square->rows[v].words[k][w];
        if (!to_tile) square->rows[v].words[k][w] = tile[place];
        place += TILE_WIDTH * PITCH;
      }
    }
  }
}

RESIDENT_KERNEL(GROUP_SIZE, 1024 / GROUP_SIZE)
void map_squares(FIRST_GROUP OPERANDS_PARAMETER, TransposeSchedule s, MEMORY_PARAMETERS) {
  READ_OPERANDS;
  LOCAL_ARRAY unsigned tile[TURNED_WORDS * VECTOR * TILE_WIDTH * PITCH];

  const Memory memories[OPERANDS] = {MEMORIES};
  const Coordinate row = divided(group_id(), p.axes[0]);
  const Coordinate plane = RANK > 2 ? divided(row, p.axes[1]) : 0;
  const Coordinate left =
      ((Coordinate)group_id() - row * (Coordinate)p.axes[0].extent) * TILE_WIDTH;
  const Coordinate top = (row - plane * (Coordinate)p.axes[1].extent) * TILE_HEIGHT;
  const Offsets corner =
      moved_to_point(moved(moved(no_offsets(), p.axes[0], left * VECTOR), p.axes[1], top * VECTOR),
                     p, 2, RANK, plane);
  const Point size = {(int)lesser((Coordinate)s.width - left, TILE_WIDTH),
                      (int)lesser((Coordinate)s.height - top, TILE_HEIGHT)};

  Square squares[POINTS];
  UNROLL for (int r = 0; r < POINTS; ++r) {
    UNROLL for (int k = 0; k < INPUTS; ++k) {
      const Point point = point_of_thread(r, !has(TURNED, k));
      UNROLL for (int w = 0; w < 4 * VECTOR; ++w) squares[r].rows[w / 4].words[k][w % 4] = 0;
      if (is_inside(point, size))
        load_square(p, memories, k, offsets_of(p, corner, point), &squares[r]);
    }
  }
  UNROLL for (int r = 0; r < POINTS; ++r)
      pass_through(tile, point_of_thread(r, false), &squares[r], true);
  group_barrier_with_global();  // a turned input may be an output
  UNROLL for (int r = 0; r < POINTS; ++r) {
    const Point point = point_of_thread(r, true);
    pass_through(tile, point, &squares[r], false);
    if (!is_inside(point, size)) continue;
    UNROLL for (int v = 0; v < VECTOR; ++v) {
      Chunks* const chunks = &squares[r].rows[v];
      UNROLL for (int e = 0; e < VECTOR; ++e)
          finish_in_chunks(p, identity(p.scalars), p.axes[0], e, chunks);
      store_chunks(p, memories, moved(offsets_of(p, corner, point), p.axes[1], v), p.axes[0],
                   VECTOR, chunks);
    }
  }
}
