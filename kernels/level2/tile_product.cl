// y = alpha * (R x + C'x + D x) + beta * y, reading each element of the matrix once.
//
// sum_tiles gives each tile to a group, which leaves the tile's row sums and column sums in
// scratch. add_partials adds them in a fixed order, so no atomics are needed.
//
// conj(a) * x = conj(a * conj(x)): a conjugate sum conjugates x going in and its total coming out,
// and the inner loop has one form.
//
// Constants: ROW_SUMS, COLUMN_SUMS, TEAMS_DOWN, TEAMS_ACROSS, ROWS_PER_LANE, COLUMNS_PER_STEP,
// RESIDENT_GROUPS, MAX_TILE_COLUMNS, OUTPUTS_PER_GROUP, SLICES.

enum {
  GROUP_SIZE = TEAMS_DOWN * TEAMS_ACROSS * LANES,
  TEAM_ROWS = LANES * ROWS_PER_LANE,
  TILE_ROWS = TEAMS_DOWN * TEAM_ROWS,
  GROUP_STEP = TEAMS_ACROSS * COLUMNS_PER_STEP,
  ROW_SUMS_SIZE = ROW_SUMS ? TEAMS_ACROSS * TILE_ROWS : 1,
  WORKSPACE_SIZE = TEAM_WORKSPACE_PER_THREAD * GROUP_SIZE * COLUMNS_PER_STEP,
};

// A lane's share of one step: rows row, row + LANES, ... of COLUMNS_PER_STEP columns from column c,
// in the tile's coordinates. `a` is at `row` of column 0. A `whole` step needs no tests.
FUNCTION void multiply_step(ProductArguments p, TileView view, bool whole, int row, int c,
                            GLOBAL const Value* a, GLOBAL const Value* x, const Value* x_of_row,
                            Value* row_sums, Value* column_sums) {
  Value elements[COLUMNS_PER_STEP][ROWS_PER_LANE];
  Value x_of_column[COLUMNS_PER_STEP];

  // All the loads come first, so that they are in flight together.
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    GLOBAL const Value* const column = a + column_offset(view, c + k);
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      const bool present = whole || holds(view, row + r * LANES, c + k);
      elements[k][r] = present ? load_streaming(column + r * LANES) : zero();
    }
    const int j = whole ? c + k : min(c + k, view.columns - 1);
    x_of_column[k] = ROW_SUMS ? load(x + j * p.x.step) : zero();
  }

  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    const Value x_j = conjugate_if(p.terms.rows == SUM_CONJUGATE, x_of_column[k]);
    column_sums[k] = zero();
    UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
      // An absent element is skipped, not taken as 0: x may hold an infinity.
      const bool present = whole || holds(view, row + r * LANES, c + k);
      const Value element = elements[k][r];
      if (ROW_SUMS && present) row_sums[r] = multiply_add(element, x_j, row_sums[r]);
      if (COLUMN_SUMS && present) {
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

// Each team keeps to its own rows of the tile, and takes its turn along the columns.
RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void sum_tiles(ProductArguments p, GLOBAL char* a_memory, GLOBAL char* x_memory,
               GLOBAL char* alpha_memory, GLOBAL Value* scratch) {
  LOCAL_ARRAY Value team_row_sums[ROW_SUMS_SIZE > WORKSPACE_SIZE ? ROW_SUMS_SIZE : WORKSPACE_SIZE];
  LOCAL_ARRAY Value team_column_sums[COLUMN_SUMS ? TEAMS_DOWN * MAX_TILE_COLUMNS : 1];
  LOCAL Value* const workspace = team_row_sums;  // which are not needed until the end

  let_next_kernel_start();
  const unsigned slots_per_pair = (unsigned)p.tiling.slots_per_pair;
  const Tile tile =
      tile_in_slot(p.tiling, group_id() / slots_per_pair, group_id() % slots_per_pair);
  if (tile.rows == 0 || is_zero(load_scalar(alpha_memory, p.alpha))) return;

  const TileView view = view_of_tile(p.tiling.shape, tile);
  const int down = thread_id() / LANES % TEAMS_DOWN;
  const int across = thread_id() / LANES / TEAMS_DOWN;
  const int top = down * TEAM_ROWS;
  const int row = top + thread_id() % LANES;
  GLOBAL const Value* const a = values_at(a_memory, p.a_offset) + view.origin + row;
  GLOBAL const Value* const x = values_at(x_memory, p.x.offset);
  GLOBAL const Value* const x_by_row = x + tile.row * p.x.step;
  GLOBAL const Value* const x_by_column = x + tile.column * p.x.step;

  Value x_of_row[ROWS_PER_LANE];
  Value row_sums[ROWS_PER_LANE];
  UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
    const int i = min(row + r * LANES, view.rows - 1);
    const Value x_i = COLUMN_SUMS ? load(x_by_row + i * p.x.step) : zero();
    x_of_row[r] = conjugate_if(p.terms.columns == SUM_CONJUGATE, x_i);
    row_sums[r] = zero();
  }

  ROLLED for (int step = 0; step < view.columns; step += GROUP_STEP) {
    const int c = step + across * COLUMNS_PER_STEP;
    Value sums[COLUMNS_PER_STEP];
    if (holds_block(view, top, TEAM_ROWS, c, COLUMNS_PER_STEP)) {
      multiply_step(p, view, true, row, c, a, x_by_column, x_of_row, row_sums, sums);
    } else {
      multiply_step(p, view, false, row, c, a, x_by_column, x_of_row, row_sums, sums);
    }
    if (COLUMN_SUMS) {
      team_sums(sums, COLUMNS_PER_STEP, team_column_sums + down * MAX_TILE_COLUMNS + c, workspace);
    }
  }

  UNROLL for (int r = 0; r < ROWS_PER_LANE; ++r) {
    if (ROW_SUMS) team_row_sums[across * TILE_ROWS + row + r * LANES] = row_sums[r];
  }
  group_barrier();
  if (ROW_SUMS) {
    store_totals(team_row_sums, TEAMS_ACROSS, TILE_ROWS, padded(view.rows, TILE_ALIGNMENT),
                 scratch + row_sums_of_tile(p.partials, tile));
  }
  if (COLUMN_SUMS) {
    store_totals(team_column_sums, TEAMS_DOWN, MAX_TILE_COLUMNS, padded(view.columns, GROUP_STEP),
                 scratch + column_sums_of_slot(p.tiling, p.partials, group_id()));
  }
}

enum {
  FINISH_GROUP_SIZE = OUTPUTS_PER_GROUP * SLICES,
  ROW_SLICES = ROW_SUMS * SLICES / (ROW_SUMS + COLUMN_SUMS),
  SLICES_PER_SERIES = SLICES / (ROW_SUMS + COLUMN_SUMS),
  PARTIALS_IN_FLIGHT = 8,
};

// Every SLICES_PER_SERIES-th of `count` sums, `step` apart, from the first.
FUNCTION Value add_slice(GLOBAL const Value* first, Index step, int count) {
  Value sum = zero();
  ROLLED for (; count > 0; count -= PARTIALS_IN_FLIGHT * SLICES_PER_SERIES) {
    Value partials[PARTIALS_IN_FLIGHT];
    UNROLL for (int k = 0; k < PARTIALS_IN_FLIGHT; ++k) {
      partials[k] = k * SLICES_PER_SERIES < count ? *first : zero();
      first += step * SLICES_PER_SERIES;
    }
    UNROLL for (int k = 0; k < PARTIALS_IN_FLIGHT; ++k) sum = add(sum, partials[k]);
  }
  return sum;
}

FUNCTION Value diagonal_term(ProductArguments p, GLOBAL const Value* a, GLOBAL const Value* x,
                             Index i) {
  if (p.terms.diagonal == DIAGONAL_NONE) return zero();
  const Value x_i = load(x + i * p.x.step);
  if (p.terms.diagonal == DIAGONAL_UNIT) return x_i;
  const Value stored = load(a + column_start(p.tiling.shape, i) + i);
  if (p.terms.diagonal == DIAGONAL_REAL) return scale(real_of(stored), x_i);
  return multiply(conjugate_if(p.terms.diagonal == DIAGONAL_CONJUGATE, stored), x_i);
}

// SLICES threads share the partial sums of each output. All that needs no partial sum is done
// before the wait, while sum_tiles is still running.
KERNEL(FINISH_GROUP_SIZE)
void add_partials(ProductArguments p, GLOBAL char* a_memory, GLOBAL char* x_memory,
                  GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                  GLOBAL const Value* scratch) {
  LOCAL_ARRAY Value slice_sums[FINISH_GROUP_SIZE];

  const int slice = thread_id() / OUTPUTS_PER_GROUP;
  const Index i = (Index)group_id() * OUTPUTS_PER_GROUP + thread_id() % OUTPUTS_PER_GROUP;
  const bool writes = slice == 0 && i < p.outputs;
  const Value alpha = load_scalar(alpha_memory, p.alpha);
  const Value beta = load_scalar(beta_memory, p.beta);
  GLOBAL Value* const y = values_at(y_memory, p.y.offset) + i * p.y.step;

  Value sum = zero();
  Value scaled_y = zero();
  if (writes && !is_zero(alpha)) {
    sum = diagonal_term(p, values_at(a_memory, p.a_offset), values_at(x_memory, p.x.offset), i);
  }
  if (writes && !is_zero(beta)) scaled_y = is_one(beta) ? load(y) : multiply(beta, load(y));

  const bool by_rows = slice < ROW_SLICES;
  const Series series =
      by_rows ? row_series(p.tiling, p.partials, i, i) : column_series(p.tiling, p.partials, i);
  const int skipped = slice % SLICES_PER_SERIES;
  const int count = i < p.outputs && !is_zero(alpha) ? (int)series.count - skipped : 0;
  const bool conjugate = (by_rows ? p.terms.rows : p.terms.columns) == SUM_CONJUGATE;
  GLOBAL const Value* const first = scratch + series.start + skipped * series.step;

  wait_for_previous_kernel();
  sum = add(sum, conjugate_if(conjugate, add_slice(first, series.step, count)));
  slice_sums[thread_id()] = sum;
  group_barrier();

  if (!writes) return;
  UNROLL for (int s = 1; s < SLICES; ++s) {
    sum = add(sum, slice_sums[s * OUTPUTS_PER_GROUP + thread_id()]);
  }
  store(is_zero(alpha) ? scaled_y : multiply_add(alpha, sum, scaled_y), y);
}
