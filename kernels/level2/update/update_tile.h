// One tile of a rank update.
//
// Constants: GROUP_SIZE, THREADS_DOWN, ROWS_PER_THREAD, COLUMNS_PER_STEP, RESIDENT_GROUPS;
// UNIT_STEPS: of x and y; and ACROSS_FIRST: neighbouring groups have the same rows of a rectangle.

enum { WARP_ROWS = WARP_SIZE * ROWS_PER_THREAD };

FUNCTION Tile tile_of_group(Tiling tiling, unsigned group) {
  const unsigned panels = (unsigned)tiling.panels;
  return ACROSS_FIRST ? tile_in_slot(tiling, group % panels, group / panels)
                      : tile_of_slot(tiling, group);
}

// Rows row, row + WARP_SIZE, ... of COLUMNS_PER_STEP columns from column c, in the tile's
// coordinates. A `whole` step needs no tests.
FUNCTION void update_step(UpdateArguments p, TileView view, bool whole, int row, int c,
                          int diagonal, Value alpha, GLOBAL Value* a, GLOBAL const char* x,
                          GLOBAL const char* y, const Value* x_i, const Value* y_i) {
  Value old[COLUMNS_PER_STEP][ROWS_PER_THREAD];
  GLOBAL Value* column[COLUMNS_PER_STEP];
  Value x_j[COLUMNS_PER_STEP];
  Value y_j[COLUMNS_PER_STEP];
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    column[k] = k == 0 ? a + column_offset(view, c) : column[k - 1] + column_step(view, c + k - 1);
    UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
      const bool present = whole || holds(view, row + r * WARP_SIZE, c + k);
      old[k][r] = present ? load_value(column[k] + r * WARP_SIZE, A_POLICY) : zero();
    }
    const int j = min(c + k, view.columns - 1);
    y_j[k] = vector_get(y, p.y, Y_POLICY, j);
    x_j[k] = RANK == 2 ? vector_get(x, p.x, X_POLICY, j) : zero();
  }
  keep_loads_first();
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    const Value first = column_factor(p, alpha, false, y_j[k]);
    const Value second = column_factor(p, alpha, true, x_j[k]);
    UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
      const int i = row + r * WARP_SIZE;
      const Value value =
          updated(p, old[k][r], x_i[r], first, y_i[r], second, i == diagonal + c + k);
      if (whole || holds(view, i, c + k)) store_value(value, column[k] + r * WARP_SIZE, A_POLICY);
    }
  }
}

// Each warp takes one step.
FUNCTION void update_tile(UpdateArguments p, unsigned member, Tile tile, GLOBAL char* a_memory,
                          GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  if (UNIT_STEPS) p.x.step = p.y.step = 1;
  const Value alpha = load_alpha(p, alpha_memory, member);
  if (tile.rows == 0 || is_zero(alpha)) return;

  const TileView view = view_of_tile(p.shape, tile);
  const int top = thread_id() % THREADS_DOWN / WARP_SIZE * WARP_ROWS;
  const int row = top + thread_id() % WARP_SIZE;
  const int c = thread_id() / THREADS_DOWN * COLUMNS_PER_STEP;
  if (!meets_block(view, top, WARP_ROWS, c, COLUMNS_PER_STEP)) return;
  const int diagonal = (int)later(earlier(view.diagonal, 1 << 20), -(1 << 20));
  GLOBAL Value* const a = matrix_at(a_memory, p.a, member) + view.origin + row;
  GLOBAL char* const x = member_at(x_memory, p.x, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);

  GLOBAL const char* const x_by_column = vector_from(x, p.x, tile.column);
  GLOBAL const char* const y_by_column = vector_from(y, p.y, tile.column);
  Value x_i[ROWS_PER_THREAD];
  Value y_i[ROWS_PER_THREAD];
  UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
    const int i = min(row + r * WARP_SIZE, view.rows - 1);
    x_i[r] = vector_get(vector_from(x, p.x, tile.row), p.x, X_POLICY, i);
    y_i[r] = RANK == 2 ? vector_get(vector_from(y, p.y, tile.row), p.y, Y_POLICY, i) : zero();
  }

  if (holds_block(view, top, WARP_ROWS, c, COLUMNS_PER_STEP)) {
    update_step(p, view, true, row, c, diagonal, alpha, a, x_by_column, y_by_column, x_i, y_i);
  } else {
    update_step(p, view, false, row, c, diagonal, alpha, a, x_by_column, y_by_column, x_i, y_i);
  }
}
