// The products of many small matrices.
//
// A set of threads copies one member to local memory in memory's order, and then gives each
// output to one of its threads. SmallSchedule has the layout.
//
// Constants: GROUP_SIZE, BUFFER_SIZE, IS_PACKED: in the buffer; ONE_RUN: the buffer keeps the
// matrix's own pitch; and FILLS_SQUARE: the matrix is a whole triangle with its mirror.

// Returns where element (0, 0) went.
FUNCTION int copy_matrix(ProductArguments p, SmallSchedule s, GLOBAL const Element* a,
                         LOCAL Value* buffer, int room, ThreadSet threads) {
  if (ONE_RUN) return copy_run(buffer, room, a, A_POLICY, s.elements, threads);
  if (IS_PACKED) {
    pack_columns(buffer, room, packed_shape(p.shape), a, p.shape.pitch, 0, (int)p.shape.rows,
                 threads);
    return room;
  }
  const int below = max((int)p.shape.below, 0);
  const int above = max((int)p.shape.above, 0);
  UNROLL_COPIES for (int e = threads.rank; e < s.elements; e += threads.size) {
    const int j = quotient(e, s.per_rows);
    const int i = e - j * (int)p.shape.rows;
    if (i - j <= below && j - i <= above) {
      copy_element(buffer, room + j * s.pitch + i, a + j * p.shape.pitch + i, A_POLICY);
    }
  }
  return room;
}

FUNCTION int buffered_column(ProductArguments p, SmallSchedule s, int j) {
  return j * s.pitch + (IS_PACKED ? (int)p.shape.curve * (j * (j - 1) >> 1) : 0);
}

// Row i of a mirrored matrix is stored as part of row i and part of column i, which meet at the
// diagonal. One loop over both gives every thread the same trip count; a loop for each would leave
// half of them idle.
FUNCTION Value sum_mirrored_row(ProductArguments p, SmallSchedule s, LOCAL const Value* buffer,
                                int a, int x, int i) {
  const bool is_lower = p.shape.below > 0;
  Value sum = zero();
  int position = a + (is_lower ? i : buffered_column(p, s, i));
  int across = s.pitch;
  UNROLL_A_LITTLE for (int j = 0; j < (int)p.shape.rows; ++j) {
    sum = multiply_add(buffered_element(buffer, position), buffer[x + j], sum);
    position += (j < i) == is_lower ? across : 1;
    if (IS_PACKED) across += (int)p.shape.curve;
  }
  return sum;
}

// The same, but the diagonal is added apart: a branch for it in the loop would keep the terms from
// overlapping.
FUNCTION Value sum_complex_mirrored_row(ProductArguments p, SmallSchedule s,
                                        LOCAL const Value* buffer, int a, int x, int i) {
  const bool is_lower = p.shape.below > 0;
  const Real row_sign = p.terms.rows == SUM_CONJUGATE ? -1 : 1;
  const Real column_sign = p.terms.columns == SUM_CONJUGATE ? -1 : 1;
  const int curve = IS_PACKED ? (int)p.shape.curve : 0;
  const int column = a + buffered_column(p, s, i);
  Value sum =
      diagonal_product(p.terms.diagonal, buffered_element(buffer, column + i), buffer[x + i]);
  int in_row = a + (is_lower ? 0 : s.pitch) + i;
  int across = s.pitch + (is_lower ? 0 : curve);
  UNROLL_A_LITTLE for (int t = 0; t < (int)p.shape.rows - 1; ++t) {
    const int j = t < i ? t : t + 1;
    const bool along_row = (t < i) == is_lower;
    const Value element = buffered_element(buffer, along_row ? in_row : column + j);
    sum = multiply_add(scale_imaginary(along_row ? row_sign : column_sign, element), buffer[x + j],
                       sum);
    in_row += across;
    across += curve;
  }
  return sum;
}

// `a` and `x` are the member's origins in the buffer.
FUNCTION Value sum_output(ProductArguments p, SmallSchedule s, LOCAL const Value* buffer, int a,
                          int x, int i) {
  if (FILLS_SQUARE && IS_COMPLEX) return sum_complex_mirrored_row(p, s, buffer, a, x, i);
  if (FILLS_SQUARE) return sum_mirrored_row(p, s, buffer, a, x, i);
  const int rows = (int)p.shape.rows;
  const int columns = (int)p.shape.columns;
  const int below = (int)p.shape.below;
  const int above = (int)p.shape.above;
  const int curve = IS_PACKED ? (int)p.shape.curve : 0;
  const int column = a + buffered_column(p, s, i);
  Value sum = zero();
  if (p.terms.diagonal != DIAGONAL_NONE) {
    sum = diagonal_product(p.terms.diagonal, buffered_element(buffer, column + i), buffer[x + i]);
  }
  if (p.terms.rows != SUM_NONE && i < rows) {
    const int j = max(i - below, 0);
    sum = add_terms(buffer, a + buffered_column(p, s, j) + i, s.pitch + curve * j, curve, x + j,
                    min(i + above + 1, columns) - j, p.terms.rows == SUM_CONJUGATE, sum);
  }
  if (p.terms.columns != SUM_NONE && i < columns) {
    const int r = max(i - above, 0);
    sum = add_terms(buffer, column + r, 1, 0, x + r, min(i + below + 1, rows) - r,
                    p.terms.columns == SUM_CONJUGATE, sum);
  }
  return sum;
}

RESIDENT_KERNEL(GROUP_SIZE, sizeof(Value) == 4 ? 16 : 8)
void multiply_small(FIRST_GROUP ProductArguments p, SmallSchedule s, GLOBAL char* a_memory,
                    GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                    GLOBAL char* beta_memory, GLOBAL Value* no_scratch) {
  LOCAL_ARRAY Value buffer[BUFFER_SIZE] __attribute__((aligned(128)));

  const int m = quotient(thread_id(), s.per_member_threads);
  const ThreadSet threads = {thread_id() - m * s.member_threads, s.member_threads};
  const Index wanted = (Index)group_id() * s.members + m;
  const bool has_member = m < s.members && wanted < p.members;
  const Index member = has_member ? wanted : 0;
  const int outputs = has_member ? (int)p.outputs : 0;
  GLOBAL const Element* const matrix = matrix_at(a_memory, p.a, member);
  GLOBAL const char* const vector = member_at(x_memory, p.x, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);

  const int room = m * s.member_size;
  int a = 0;
  int x = 0;
  int old_y = 0;
  if (has_member && !is_zero(alpha)) {
    a = copy_matrix(p, s, matrix, buffer, room * (IS_NARROW ? 2 : 1), threads);
    x = copy_vector(buffer, room + s.x_start, vector, p.x, X_POLICY, s.x_length, threads);
  }
  if (!is_zero(beta))
    old_y = copy_vector(buffer, room + s.y_start, y, p.y, Y_POLICY, outputs, threads);
  wait_for_copies();

  if (IS_PACKED && !ONE_RUN) p.shape = packed_shape(p.shape);
  ROLLED for (int i = threads.rank; i < outputs; i += threads.size) {
    const Value sum = is_zero(alpha) ? zero() : sum_output(p, s, buffer, a, x, i);
    vector_set(y, p.y, Y_POLICY, i,
               add_scaled(alpha, sum, scaled_buffered_y(beta, buffer, old_y + i)));
  }
}
