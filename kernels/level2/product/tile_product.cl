// y = alpha * (R x + C'x + D x) + beta * y, reading each element of the matrix once.
//
// sum_tiles gives each tile to a group, which leaves the tile's row sums and column sums in
// scratch. add_partials adds them in a fixed order, so no atomics are needed.
//
// conj(a) * x = conj(a * conj(x)): a conjugate sum conjugates x going in and its total coming out,
// and the inner loop has one form.
//
// Constants: ROW_SUMS, COLUMN_SUMS, WARPS_DOWN, WARPS_ACROSS, ROWS_PER_LANE, COLUMNS_PER_STEP,
// RESIDENT_GROUPS, MAX_TILE_COLUMNS, OUTPUTS_PER_GROUP, SLICES; UNIT_STEPS: of x and y; and
// SHARED_DIAGONAL: the rule for a diagonal that the shape of a mirrored product includes, and that
// only the row sums take.

enum {
  GROUP_SIZE = WARPS_DOWN * WARPS_ACROSS * WARP_SIZE,
  WARP_ROWS = WARP_SIZE * ROWS_PER_LANE,
  TILE_ROWS = WARPS_DOWN * WARP_ROWS,
  GROUP_STEP = WARPS_ACROSS * COLUMNS_PER_STEP,
  ROW_SUMS_SIZE = ROW_SUMS ? WARPS_ACROSS * TILE_ROWS : 1,
  WORKSPACE_SIZE = WARP_WORKSPACE_PER_THREAD * GROUP_SIZE * COLUMNS_PER_STEP,
};

// A lane's share of one step: rows row, row + WARP_SIZE, ... of COLUMNS_PER_STEP columns from
// column c, in the tile's coordinates. `a` is at `row` of column 0. A `whole` step needs no tests.
FUNCTION void multiply_step(ProductArguments p, TileView view, bool whole, int row, int c,
                            GLOBAL const Element* a, GLOBAL char* x, const Value* x_of_row,
                            Value* row_sums, Value* column_sums) {
  Value elements[COLUMNS_PER_STEP][ROWS_PER_LANE];
  Value x_of_column[COLUMNS_PER_STEP];

  // All the loads come first, so that they are in flight together.
  GLOBAL const Element* column = a + column_offset(view, c);
  x = vector_from(x, p.x, c);
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      const bool present = whole || holds(view, row + r * WARP_SIZE, c + k);
      elements[k][r] = present ? load_once(column + r * WARP_SIZE) : zero();
    }
    x_of_column[k] =
        ROW_SUMS && (whole || c + k < view.columns) ? vector_get(x, p.x, X_POLICY, 0) : zero();
    column += column_step(view, c + k);
    x = vector_from(x, p.x, 1);
  }

  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    const Value x_j = conjugate_if(p.terms.rows == SUM_CONJUGATE, x_of_column[k]);
    column_sums[k] = zero();
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      // An absent element is skipped, not taken as 0: x may hold an infinity.
      const bool present = whole || holds(view, row + r * WARP_SIZE, c + k);
      const bool is_shared =
          SHARED_DIAGONAL && !whole && row + r * WARP_SIZE == (int)view.diagonal + c + k;
      const Value element = is_shared && SHARED_DIAGONAL == DIAGONAL_REAL
                                ? from_real(real_of(elements[k][r]))
                                : elements[k][r];
      if (ROW_SUMS && present) row_sums[r] = multiply_add(element, x_j, row_sums[r]);
      if (COLUMN_SUMS && present && !is_shared) {
        column_sums[k] = multiply_add(element, x_of_row[r], column_sums[k]);
      }
    }
  }
}

// Sums are stored with their padding: a cache must fetch the rest of a partly written sector.
FUNCTION int padded(int length, int step) { return (length + step - 1) & -step; }

// Adds `count` arrays of local memory, `pitch` apart, and stores the first `length` totals.
FUNCTION void store_totals(LOCAL const Value* sums, int count, int pitch, int length,
                           GLOBAL Value* totals) {
  ROLLED for (int k = thread_id(); k < length; k += GROUP_SIZE) {
    Value total = sums[k];
    UNROLL for (int t = 1; t < count; ++t) total = add(total, sums[t * pitch + k]);
    totals[k] = total;
  }
}

// Each warp keeps to its own rows of the tile, and takes its turn along the columns.
RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void sum_tiles(FIRST_GROUP ProductArguments p, TileSchedule s, GLOBAL char* a_memory,
               GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
               GLOBAL char* beta_memory, GLOBAL Value* scratch) {
  LOCAL_ARRAY Value warp_row_sums[ROW_SUMS_SIZE > WORKSPACE_SIZE ? ROW_SUMS_SIZE : WORKSPACE_SIZE];
  LOCAL_ARRAY Value warp_column_sums[COLUMN_SUMS ? WARPS_DOWN * MAX_TILE_COLUMNS : 1];
  LOCAL Value* const workspace = warp_row_sums;  // which are not needed until the end

  if (UNIT_STEPS) p.x.step = p.y.step = 1;
  let_next_kernel_start();
  const unsigned member = p.members > 1 ? group_id() / s.slots : 0;
  const unsigned slot = group_id() - member * s.slots;
  const Tile tile = tile_of_slot(s.tiling, slot);
  if (tile.rows == 0 || is_zero(load_scalar(alpha_memory, p.alpha, member))) return;

  const TileView view = view_of_tile(p.shape, tile);
  const int down = thread_id() / WARP_SIZE % WARPS_DOWN;
  const int across = thread_id() / WARP_SIZE / WARPS_DOWN;
  const int top = down * WARP_ROWS;
  const int row = top + thread_id() % WARP_SIZE;
  const int diagonal = (int)view.diagonal;
  GLOBAL const Element* const a = matrix_at(a_memory, p.a, member) + view.origin + row;
  GLOBAL char* const x = member_at(x_memory, p.x, member);
  GLOBAL const char* const x_by_row = vector_from(x, p.x, s.row_shift + tile.row);
  GLOBAL char* const x_by_column = vector_from(x, p.x, s.column_shift + tile.column);

  Value x_of_row[ROWS_PER_LANE];
  Value row_sums[ROWS_PER_LANE];
  UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
    const int i = min(row + r * WARP_SIZE, view.rows - 1);
    const Value x_i = COLUMN_SUMS ? vector_get(x_by_row, p.x, X_POLICY, i) : zero();
    x_of_row[r] = conjugate_if(p.terms.columns == SUM_CONJUGATE, x_i);
    row_sums[r] = zero();
  }

  ROLLED for (int step = 0; step < view.columns; step += GROUP_STEP) {
    const int c = step + across * COLUMNS_PER_STEP;
    Value sums[COLUMNS_PER_STEP];
    const bool meets_diagonal =
        SHARED_DIAGONAL && diagonal + c < top + WARP_ROWS && diagonal + c + COLUMNS_PER_STEP > top;
    if (holds_block(view, top, WARP_ROWS, c, COLUMNS_PER_STEP) && !meets_diagonal) {
      multiply_step(p, view, true, row, c, a, x_by_column, x_of_row, row_sums, sums);
    } else if (meets_block(view, top, WARP_ROWS, c, COLUMNS_PER_STEP)) {
      multiply_step(p, view, false, row, c, a, x_by_column, x_of_row, row_sums, sums);
    } else {
      UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) sums[k] = zero();
    }
    if (COLUMN_SUMS) {
      warp_sums(sums, COLUMNS_PER_STEP, warp_column_sums + down * MAX_TILE_COLUMNS + c, workspace);
    }
  }

  UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
    if (ROW_SUMS) warp_row_sums[across * TILE_ROWS + row + r * WARP_SIZE] = row_sums[r];
  }
  group_barrier();
  GLOBAL Value* const partials = scratch + member * s.partials.size;
  if (ROW_SUMS) {
    store_totals(warp_row_sums, WARPS_ACROSS, TILE_ROWS, padded(view.rows, TILE_ALIGNMENT),
                 partials + row_sums_of_tile(s.partials, tile));
  }
  if (COLUMN_SUMS) {
    store_totals(warp_column_sums, WARPS_DOWN, MAX_TILE_COLUMNS, padded(view.columns, GROUP_STEP),
                 partials + column_sums_of_slot(s.tiling, s.partials, slot));
  }
  // PoCL miscompiles a kernel that can return before a barrier, unless it also ends in one.
  if (!WARPS_MAY_DIVERGE) group_barrier();
}

enum {
  FINISH_GROUP_SIZE = OUTPUTS_PER_GROUP * SLICES,
  ROW_SLICES = ROW_SUMS * SLICES / (ROW_SUMS + COLUMN_SUMS),
  SLICES_PER_SERIES = SLICES / (ROW_SUMS + COLUMN_SUMS),
};

// SLICES threads share the partial sums of each output. All that needs no partial sum is done
// before the wait, while sum_tiles is still running.
KERNEL(FINISH_GROUP_SIZE)
void add_partials(FIRST_GROUP ProductArguments p, TileSchedule s, GLOBAL char* a_memory,
                  GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                  GLOBAL char* beta_memory, GLOBAL Value* scratch) {
  LOCAL_ARRAY Value slice_sums[FINISH_GROUP_SIZE];

  const unsigned member = group_id() / s.finishing_groups;
  const int slice = thread_id() / OUTPUTS_PER_GROUP;
  const Index i = (Index)(group_id() % s.finishing_groups) * OUTPUTS_PER_GROUP +
                  thread_id() % OUTPUTS_PER_GROUP;
  const bool writes = slice == 0 && i < p.outputs;
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);

  Value sum = zero();
  if (writes && !is_zero(alpha) && p.terms.diagonal != DIAGONAL_NONE) {
    GLOBAL const Element* const stored =
        matrix_at(a_memory, p.a, member) + column_start(p.shape, i) + i;
    sum = diagonal_product(
        p.terms.diagonal,
        p.terms.diagonal == DIAGONAL_UNIT ? zero() : load_element(stored, A_POLICY),
        vector_get(member_at(x_memory, p.x, member), p.x, X_POLICY, i));
  }
  const Value scaled_y =
      writes ? scaled_output(load_scalar(beta_memory, p.beta, member), y, p.y, i) : zero();

  const bool by_rows = slice < ROW_SLICES;
  const Index own = i - (by_rows ? s.row_shift : s.column_shift);
  const bool has_sums = own >= 0 && own < (by_rows ? p.shape.rows : p.shape.columns);
  const Coordinate k = has_sums ? own : 0;
  const Series series =
      by_rows ? row_series(s.tiling, s.partials, k, k) : column_series(s.tiling, s.partials, k);
  const int skipped = slice % SLICES_PER_SERIES;
  const int count = has_sums && !is_zero(alpha) ? (int)series.count - skipped : 0;
  const bool conjugate = (by_rows ? p.terms.rows : p.terms.columns) == SUM_CONJUGATE;
  GLOBAL const Value* const first =
      scratch + member * s.partials.size + series.start + skipped * series.step;

  wait_for_previous_kernel();
  sum = add(sum, conjugate_if(conjugate, add_slice(first, series.step, count, SLICES_PER_SERIES)));
  slice_sums[thread_id()] = sum;
  group_barrier();

  if (!writes) return;
  UNROLL for (int other = 1; other < SLICES; ++other) {
    sum = add(sum, slice_sums[other * OUTPUTS_PER_GROUP + thread_id()]);
  }
  vector_set(y, p.y, Y_POLICY, i, add_scaled(alpha, sum, scaled_y));
}
