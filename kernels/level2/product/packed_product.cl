// The products of many triangles that are too large for small_product.cl.
//
// A group has one member, and takes its columns through the buffer a panel at a time. No partial
// sum leaves the group. PackedSchedule has the layout.
//
// Constants: GROUP_SIZE, BUFFER_SIZE, ROW_SUMS, COLUMN_SUMS; THREADS_PER_COLUMN: the lanes that
// sum a column; and ONE_RUN: the matrix is packed in memory too.

// Columns [first, end), with the origins of the matrix and of x in the buffer.
typedef struct {
  int first;
  int end;
  int a;
  int x;
} Panel;

// Adds the terms of output i that lie along its row, or on the diagonal.
FUNCTION Value add_row(ProductArguments p, Panel panel, LOCAL const Value* buffer, int i,
                       Value sum) {
  const int curve = (int)p.shape.curve;
  if (i >= panel.first && i < panel.end) {
    const Value stored = buffered_element(buffer, panel.a + packed_column(p.shape, i) + i);
    sum = add(sum, diagonal_product(p.terms.diagonal, stored, buffer[panel.x + i]));
  }
  if (!ROW_SUMS) return sum;
  const int j = curve < 0 ? panel.first : max(i + 1, panel.first);
  const int end = curve < 0 ? min(i, panel.end) : panel.end;
  return add_terms(buffer, panel.a + packed_column(p.shape, j) + i, (int)p.shape.pitch + curve * j,
                   curve, panel.x + j, end - j, p.terms.rows == SUM_CONJUGATE, sum);
}

// Every thread of the group must call this together.
FUNCTION void sum_columns(ProductArguments p, Panel panel, LOCAL const Value* buffer,
                          LOCAL Value* totals, LOCAL Value* workspace) {
  const int lane = thread_id() % THREADS_PER_COLUMN;
  const bool is_lower = p.shape.below > 0;
  ROLLED for (int first = panel.first; first < panel.end;
              first += GROUP_SIZE / THREADS_PER_COLUMN) {
    const int j = first + thread_id() / THREADS_PER_COLUMN;
    const int top = is_lower ? j + 1 : 0;
    const int count = j >= panel.end ? 0 : is_lower ? (int)p.shape.rows - top : j;
    const Value sum =
        sum_together(buffer, panel.a + packed_column(p.shape, j) + top, 1, panel.x + top, count,
                     p.terms.columns, THREADS_PER_COLUMN, workspace);
    if (lane == 0 && j < panel.end) totals[j] = sum;
  }
}

KERNEL(GROUP_SIZE)
void multiply_packed(FIRST_GROUP ProductArguments p, PackedSchedule s, GLOBAL char* a_memory,
                     GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                     GLOBAL char* beta_memory, GLOBAL Value* no_scratch) {
  LOCAL_ARRAY Value buffer[BUFFER_SIZE] __attribute__((aligned(128)));

  const Index stored_pitch = p.shape.pitch;
  if (!ONE_RUN) p.shape = packed_shape(p.shape);
  const int n = (int)p.shape.rows;
  const bool is_lower = p.shape.below > 0;
  const ThreadSet group = whole_group();
  GLOBAL const Element* const matrix = matrix_at(a_memory, p.a, group_id());
  const Value alpha = load_scalar(alpha_memory, p.alpha, group_id());
  LOCAL Value* const row_sums = buffer + s.sums_start;
  LOCAL Value* const column_sums = row_sums + n;
  const int columns = is_zero(alpha) ? 0 : n;

  Panel panel;
  panel.x = copy_vector(buffer, s.x_start, member_at(x_memory, p.x, group_id()), p.x, X_POLICY,
                        columns, group);
  ROLLED for (int i = thread_id(); i < n; i += GROUP_SIZE) row_sums[i] = zero();
  // Starts with the longest columns, so the next one always has `left` elements.
  ROLLED for (int left = columns; left > 0; left -= panel.end - panel.first) {
    const int count = min(left, s.panel_size / left);
    panel.first = is_lower ? n - left : left - count;
    panel.end = panel.first + count;
    const int begin = packed_column(p.shape, panel.first) + (is_lower ? panel.first : 0);
    const int size = count * left - (count * (count - 1) >> 1);
    panel.a = (ONE_RUN ? copy_run(buffer, 0, matrix + begin, A_POLICY, size, group) : 0) - begin;
    if (!ONE_RUN) {
      pack_columns(buffer, panel.a, p.shape, matrix, stored_pitch, panel.first, panel.end, group);
    }
    wait_for_copies();
    if (COLUMN_SUMS) sum_columns(p, panel, buffer, column_sums, column_sums + n);
    ROLLED for (int i = thread_id(); i < n; i += GROUP_SIZE) {
      if (is_lower ? i >= panel.first : i < panel.end)
        row_sums[i] = add_row(p, panel, buffer, i, row_sums[i]);
    }
    group_barrier();
  }

  GLOBAL char* const y = member_at(y_memory, p.y, group_id());
  const Value beta = load_scalar(beta_memory, p.beta, group_id());
  ROLLED for (int i = thread_id(); i < n; i += GROUP_SIZE) {
    const Value sum = COLUMN_SUMS && columns > 0 ? add(row_sums[i], column_sums[i]) : row_sums[i];
    vector_set(y, p.y, Y_POLICY, i, add_scaled(alpha, sum, scaled_output(beta, y, p.y, i)));
  }
}
