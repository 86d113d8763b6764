// The rank-1 updates of rectangles with short columns.
//
// A member's elements are counted down its columns, and each of its `blocks` groups has a run of
// them. So no thread idles, whatever the columns' length. A thread's elements are GROUP_SIZE apart,
// which is `across` whole columns and a part of one.
//
// Constants: GROUP_SIZE, ELEMENTS_PER_THREAD, and UNIT_STEPS: of x and y.

RESIDENT_KERNEL(GROUP_SIZE, 1024 / GROUP_SIZE)
void update_flat(FIRST_GROUP UpdateArguments p, unsigned blocks, unsigned across,
                 GLOBAL char* a_memory, GLOBAL char* x_memory, GLOBAL char* y_memory,
                 GLOBAL char* alpha_memory) {
  if (UNIT_STEPS) p.x.step = p.y.step = 1;
  const unsigned member = p.members > 1 ? group_id() / blocks : 0;
  const Value alpha = load_alpha(p, alpha_memory, member);
  if (is_zero(alpha)) return;

  const unsigned rows = (unsigned)p.shape.rows;
  const Index first =
      (Index)(group_id() - member * blocks) * (GROUP_SIZE * ELEMENTS_PER_THREAD) + thread_id();
  const Index first_column = smaller(first / rows, p.shape.columns);
  const unsigned columns = (unsigned)smaller(p.shape.columns - first_column, 1 << 20);
  if (columns == 0) return;
  GLOBAL Value* const a = matrix_at(a_memory, p.a, member) + first_column * p.shape.pitch;
  GLOBAL const char* const x = member_at(x_memory, p.x, member);
  GLOBAL const char* const y = vector_from(member_at(y_memory, p.y, member), p.y, first_column);

  GLOBAL Value* places[ELEMENTS_PER_THREAD];
  Value old[ELEMENTS_PER_THREAD];
  Value x_i[ELEMENTS_PER_THREAD];
  Value y_j[ELEMENTS_PER_THREAD];
  unsigned own_columns[ELEMENTS_PER_THREAD];
  unsigned i = (unsigned)(first - first_column * rows);
  unsigned j = 0;
  UNROLL for (int k = 0; k < ELEMENTS_PER_THREAD; ++k) {
    own_columns[k] = j;
    places[k] = a + (j * (unsigned)p.shape.pitch + i);
    old[k] = j < columns ? load_value(places[k], A_POLICY) : zero();
    x_i[k] = vector_get(x, p.x, X_POLICY, i);
    y_j[k] = vector_get(y, p.y, Y_POLICY, min(j, columns - 1));
    i += GROUP_SIZE - across * rows;
    j += across + (i >= rows);
    if (i >= rows) i -= rows;
  }
  keep_loads_first();
  UNROLL for (int k = 0; k < ELEMENTS_PER_THREAD; ++k) {
    const Value factor = column_factor(p, alpha, false, y_j[k]);
    if (own_columns[k] < columns) {
      store_value(updated(p, old[k], x_i[k], factor, zero(), zero(), false), places[k], A_POLICY);
    }
  }
}
