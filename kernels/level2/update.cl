// A += a * f(x) g(y)' + b * f(y) g(x)'; see update_terms.h.
//
// Constants: RANK, GROUP_SIZE, THREADS_DOWN, ROWS_PER_THREAD, COLUMNS_PER_STEP, MEMBERS_PER_THREAD.

FUNCTION Value load_alpha(UpdateArguments p, GLOBAL char* memory, Index member) {
  if (memory && p.terms.real_alpha) {
    return from_real(*(GLOBAL const Real*)member_at(memory, p.alpha.place, member));
  }
  return conjugate_if(p.terms.conjugate_alpha, load_scalar(memory, p.alpha, member));
}

// The factor of a column in the first term, from y, or in the second, from x.
FUNCTION Value column_factor(UpdateArguments p, Value alpha, bool second, Value element) {
  return multiply(conjugate_if(second && p.terms.hermitian, alpha),
                  conjugate_if(p.terms.conjugate_columns, element));
}

FUNCTION Value updated(UpdateArguments p, Value old, Value x_i, Value first, Value y_i,
                       Value second, bool on_diagonal) {
  Value sum = multiply_add(conjugate_if(p.terms.conjugate_rows, x_i), first, old);
  if (RANK == 2) sum = multiply_add(conjugate_if(p.terms.conjugate_rows, y_i), second, sum);
  return on_diagonal && p.terms.hermitian ? from_real(real_of(sum)) : sum;
}

enum { THREADS_ACROSS = GROUP_SIZE / THREADS_DOWN, TEAM_ROWS = LANES * ROWS_PER_THREAD };

// Rows row, row + LANES, ... of COLUMNS_PER_STEP columns from column c, in the tile's
// coordinates. A `whole` step needs no tests.
FUNCTION void update_step(UpdateArguments p, TileView view, bool whole, int row, int c,
                          int diagonal, Value alpha, GLOBAL Value* a, GLOBAL const char* x,
                          GLOBAL const char* y, const Value* x_i, const Value* y_i) {
  Value old[COLUMNS_PER_STEP][ROWS_PER_THREAD];
  GLOBAL Value* column[COLUMNS_PER_STEP];
  Value x_j[COLUMNS_PER_STEP];
  Value y_j[COLUMNS_PER_STEP];
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    column[k] = a + column_offset(view, c + k);
    UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
      const bool present = whole || holds(view, row + r * LANES, c + k);
      old[k][r] = present ? load(column[k] + r * LANES) : zero();
    }
    const int j = min(c + k, view.columns - 1);
    y_j[k] = vector_get(y, p.y, j);
    x_j[k] = RANK == 2 ? vector_get(x, p.x, j) : zero();
  }
  UNROLL for (int k = 0; k < COLUMNS_PER_STEP; ++k) {
    const Value first = column_factor(p, alpha, false, y_j[k]);
    const Value second = column_factor(p, alpha, true, x_j[k]);
    UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
      const int i = row + r * LANES;
      const Value value =
          updated(p, old[k][r], x_i[r], first, y_i[r], second, i == diagonal + c + k);
      if (whole || holds(view, i, c + k)) store(value, column[k] + r * LANES);
    }
  }
}

// A group for each tile.
RESIDENT_KERNEL(GROUP_SIZE, 4)
void update_tiles(UpdateArguments p, Tiling tiling, unsigned slots, GLOBAL char* a_memory,
                  GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  const unsigned member = group_id() / slots;
  const Tile tile = tile_of_slot(tiling, group_id() % slots);
  const Value alpha = load_alpha(p, alpha_memory, member);
  if (tile.rows == 0 || is_zero(alpha)) return;

  const TileView view = view_of_tile(p.shape, tile);
  const int top = thread_id() % THREADS_DOWN / LANES * TEAM_ROWS;
  const int row = top + thread_id() % LANES;
  if (top >= view.rows) return;
  const int diagonal = (int)larger(smaller(tile.column - tile.row, 1 << 20), -(1 << 20));
  GLOBAL Value* const a = matrix_at(a_memory, p.a, member) + view.origin + row;
  GLOBAL char* const x = member_at(x_memory, p.x, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);

  GLOBAL const char* const x_by_column = vector_from(x, p.x, tile.column);
  GLOBAL const char* const y_by_column = vector_from(y, p.y, tile.column);
  Value x_i[ROWS_PER_THREAD];
  Value y_i[ROWS_PER_THREAD];
  UNROLL for (int r = 0; r < ROWS_PER_THREAD; ++r) {
    const int i = min(row + r * LANES, view.rows - 1);
    x_i[r] = vector_get(vector_from(x, p.x, tile.row), p.x, i);
    y_i[r] = RANK == 2 ? vector_get(vector_from(y, p.y, tile.row), p.y, i) : zero();
  }

  ROLLED for (int c = thread_id() / THREADS_DOWN * COLUMNS_PER_STEP; c < view.columns;
              c += THREADS_ACROSS * COLUMNS_PER_STEP) {
    if (holds_block(view, top, TEAM_ROWS, c, COLUMNS_PER_STEP)) {
      update_step(p, view, true, row, c, diagonal, alpha, a, x_by_column, y_by_column, x_i, y_i);
    } else {
      update_step(p, view, false, row, c, diagonal, alpha, a, x_by_column, y_by_column, x_i, y_i);
    }
  }
}

// The column of element e of an upper triangle.
FUNCTION int column_in_triangle(int e) {
  const int guess = (int)((square_root((float)(8 * e + 1)) - 1) / 2);
  const int start = guess * (guess + 1) / 2;
  return guess + (start + guess < e) - (start > e);
}

// Element (i, j) of `count` members, with all the loads before the first store.
FUNCTION void update_members(UpdateArguments p, int count, Index first_member, int i, int j,
                             GLOBAL char* a_memory, GLOBAL char* x_memory, GLOBAL char* y_memory,
                             GLOBAL char* alpha_memory) {
  const Index position = column_start(p.shape, j) + i;
  Value values[MEMBERS_PER_THREAD];
  bool changes[MEMBERS_PER_THREAD];
  UNROLL for (int k = 0; k < count; ++k) {
    const Index member = first_member + k;
    const Value alpha = load_alpha(p, alpha_memory, member);
    GLOBAL char* const x = member_at(x_memory, p.x, member);
    GLOBAL char* const y = member_at(y_memory, p.y, member);
    const bool second = RANK == 2;
    changes[k] = !is_zero(alpha);
    values[k] =
        updated(p, load(matrix_at(a_memory, p.a, member) + position), vector_get(x, p.x, i),
                column_factor(p, alpha, false, vector_get(y, p.y, j)),
                second ? vector_get(y, p.y, i) : zero(),
                column_factor(p, alpha, true, second ? vector_get(x, p.x, j) : zero()), i == j);
  }
  UNROLL for (int k = 0; k < count; ++k) {
    if (changes[k]) store(values[k], matrix_at(a_memory, p.a, first_member + k) + position);
  }
}

// For small matrices of `size` referenced elements: a thread finds one element once, and updates
// it in MEMBERS_PER_THREAD members.
KERNEL(GROUP_SIZE)
void update_small(UpdateArguments p, int size, GLOBAL char* a_memory, GLOBAL char* x_memory,
                  GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  const Index thread = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index set = thread / size;
  const int e = (int)(thread - set * size);
  const Index first_member = set * MEMBERS_PER_THREAD;
  if (first_member >= p.members) return;

  const int rows = (int)p.shape.rows;
  int i;
  int j;
  if (p.shape.below > 0 && p.shape.above > 0) {
    j = e / rows;
    i = e - j * rows;
  } else {
    // A lower triangle is an upper one read backwards.
    const bool is_lower = p.shape.below > 0;
    const int place = is_lower ? size - 1 - e : e;
    j = column_in_triangle(place);
    i = place - j * (j + 1) / 2;
    j = is_lower ? rows - 1 - j : j;
    i = is_lower ? rows - 1 - i : i;
  }
  if (first_member + MEMBERS_PER_THREAD <= p.members) {
    update_members(p, MEMBERS_PER_THREAD, first_member, i, j, a_memory, x_memory, y_memory,
                   alpha_memory);
  } else {
    ROLLED for (Index member = first_member; member < p.members; ++member) {
      update_members(p, 1, member, i, j, a_memory, x_memory, y_memory, alpha_memory);
    }
  }
}
