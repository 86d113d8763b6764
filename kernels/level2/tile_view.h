// A tile in its own coordinates, which are small enough for 32-bit arithmetic.

typedef struct {
  Index origin;         // of the tile's first row in its first column
  Coordinate pitch;     // from the first column to the second
  Coordinate diagonal;  // the row where it meets the first column
  int curve;
  int rows;
  int columns;
  int first;  // column c holds rows [first + c, end + c) of the tile
  int end;
} TileView;

FUNCTION TileView view_of_tile(Shape shape, Tile tile) {
  const Coordinate far = 1 << 20;
  TileView view;
  view.origin = column_start(shape, tile.column) + tile.row;
  view.pitch = shape.pitch + shape.curve * tile.column;
  view.diagonal = tile.column - tile.row;
  view.curve = (int)shape.curve;
  view.rows = (int)tile.rows;
  view.columns = (int)tile.columns;
  view.first = (int)later(view.diagonal - shape.above, -far);
  view.end = (int)earlier(view.diagonal + shape.below + 1, far);
  return view;
}

FUNCTION Index column_offset(TileView view, int c) {
  return (Index)c * view.pitch + view.curve * (c * (c - 1) >> 1);
}

// The distance from column c to the next.
FUNCTION Coordinate column_step(TileView view, int c) { return view.pitch + view.curve * c; }

// Only the last comparison depends on r, so a column costs one comparison for each element.
FUNCTION bool holds(TileView view, int r, int c) {
  const int first = max(view.first + c, 0);
  const int height = c < view.columns ? max(min(view.end + c, view.rows) - first, 0) : 0;
  return (unsigned)(r - first) < (unsigned)height;
}

FUNCTION bool holds_block(TileView view, int r, int rows, int c, int columns) {
  return r + rows <= view.rows && c >= r + rows - view.end &&
         c + columns <= min(view.columns, r - view.first + 1);
}

// Whether the block may hold any element.
FUNCTION bool meets_block(TileView view, int r, int rows, int c, int columns) {
  return r < min(view.rows, view.end + c + columns - 1) && r + rows > view.first + c &&
         c < view.columns;
}

// A launch has fewer than 2^32 slots, and a 32-bit division is much the faster.
FUNCTION Tile tile_of_slot(Tiling tiling, unsigned slot) {
  const unsigned per_pair = (unsigned)tiling.slots_per_pair;
  return tile_in_slot(tiling, slot / per_pair, slot % per_pair);
}
