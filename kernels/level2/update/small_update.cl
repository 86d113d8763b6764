// The rank updates of many small matrices.
//
// Finding an element costs a square root, so a thread updates the same one in several members.
// In f32 the kernel is bound by instruction issue, not by memory. A table of pointers adds a load
// that all the others wait for.
//
// Constants: GROUP_SIZE, MEMBERS_PER_THREAD, RESIDENT_GROUPS, IS_TRIANGLE; LOADS_EARLY: element e
// lies at e, so its load need not wait for that root; and HOST_ALPHA: alpha is an argument, and not
// 0.

typedef struct {
  int row;
  int column;
} Cell;

// Element e of an upper triangle, counting down its columns.
FUNCTION Cell cell_in_triangle(int e) {
  const int guess = (int)((rough_square_root((float)(8 * e + 1)) - 1) / 2);
  const int start = guess * (guess + 1) / 2;
  const int column = guess + (start + guess < e) - (start > e);
  const Cell cell = {e - column * (column + 1) / 2, column};
  return cell;
}

// Element e of the `size` that are referenced.
FUNCTION Cell find_cell(Shape shape, int size, int e) {
  const int rows = (int)shape.rows;
  if (!IS_TRIANGLE) {
    const Cell cell = {e % rows, e / rows};
    return cell;
  }
  // A lower triangle is an upper one read backwards.
  const bool is_lower = shape.below > 0;
  const Cell upper = cell_in_triangle(is_lower ? size - 1 - e : e);
  const Cell lower = {rows - 1 - upper.row, rows - 1 - upper.column};
  return is_lower ? lower : upper;
}

// One element of `count` members, `apart` apart. All the pointers are read from their tables first,
// and then all the elements, so that the loads are in flight together.
FUNCTION void update_members(UpdateArguments p, int count, Index first_member, int apart, int e,
                             Cell cell, GLOBAL char* a_memory, GLOBAL char* x_memory,
                             GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  const int i = cell.row;
  const int j = cell.column;
  const Index position = LOADS_EARLY ? e : column_start(p.shape, j) + i;
  GLOBAL Value* a[MEMBERS_PER_THREAD];
  GLOBAL const char* x[MEMBERS_PER_THREAD];
  GLOBAL const char* y[MEMBERS_PER_THREAD];
  Value alpha[MEMBERS_PER_THREAD];
  UNROLL for (int m = 0; m < count; ++m) {
    a[m] = matrix_at(a_memory, p.a, first_member + m * apart) + position;
    x[m] = member_at(x_memory, p.x, first_member + m * apart);
    y[m] = IS_TRIANGLE && RANK == 1 ? x[m] : member_at(y_memory, p.y, first_member + m * apart);
    alpha[m] = load_alpha(p, HOST_ALPHA ? 0 : alpha_memory, first_member + m * apart);
  }
  Value values[MEMBERS_PER_THREAD];
  UNROLL for (int m = 0; m < count; ++m) {
    const bool second = RANK == 2;
    values[m] = updated(
        p, load_value(a[m], A_POLICY), vector_get(x[m], p.x, X_POLICY, i),
        column_factor(p, alpha[m], false, vector_get(y[m], p.y, Y_POLICY, j)),
        second ? vector_get(y[m], p.y, Y_POLICY, i) : zero(),
        column_factor(p, alpha[m], true, second ? vector_get(x[m], p.x, X_POLICY, j) : zero()),
        i == j);
  }
  UNROLL for (int m = 0; m < count; ++m) {
    if (HOST_ALPHA || !is_zero(alpha[m])) store_value(values[m], a[m], A_POLICY);
  }
}

// A member has `size` referenced elements. A thread's members are `apart` apart, a power of two,
// and the threads after its set have the members between.
RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void update_small(FIRST_GROUP UpdateArguments p, int size, int apart, GLOBAL char* a_memory,
                  GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  const Index thread = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index set = thread / size;
  const Index first_member = set + (set & -apart) * (MEMBERS_PER_THREAD - 1);
  if (first_member >= p.members) return;

  const int e = (int)(thread - set * size);
  const Cell cell = find_cell(p.shape, size, e);
  if (first_member + (MEMBERS_PER_THREAD - 1) * apart < p.members) {
    update_members(p, MEMBERS_PER_THREAD, first_member, apart, e, cell, a_memory, x_memory,
                   y_memory, alpha_memory);
  } else {
    ROLLED for (Index member = first_member; member < p.members; member += apart) {
      update_members(p, 1, member, 0, e, cell, a_memory, x_memory, y_memory, alpha_memory);
    }
  }
}
