// The product of a narrow band.
//
// Its columns are too short for a warp, so a group copies the part for one block of outputs to
// local memory in memory's order, and then gives each output to one thread. BandSchedule has the
// layout.
//
// Constants: ONE_RUN: the buffer keeps the band's leading dimension.

// A thread keeps to one diagonal, so the columns that it needs are one range.
FUNCTION int copy_diagonals(ProductArguments p, BandSchedule s, Block block,
                            GLOBAL const Element* corner, LOCAL Value* buffer) {
  const int turn = quotient(thread_id(), s.per_column);
  const int together = quotient(GROUP_SIZE, s.per_column);
  const int top = thread_id() - turn * s.width - max(block.above, 0);  // its row in column 0
  const int before = !ROW_SUMS ? 0 : COLUMN_SUMS ? min(0, -top) : -top;
  const int after = !ROW_SUMS ? 0 : COLUMN_SUMS ? max(0, -top) : -top;
  const int first = max(max(block.low, block.low - top), before);
  const int end = min(min(block.columns, block.rows - top), block.outputs + after);
  const unsigned needed = turn < together ? max(end - first, 0) : 0;

  // All threads pass over the same columns, so that their loads are coalesced.
  const int start = turn - (ROW_SUMS ? max(block.below, 0) : 0);
  const int step = s.row_pitch + s.column_pitch;
  int to = s.origin + top * s.row_pitch + start * step;
  GLOBAL const Element* from = corner + top + start * (p.shape.pitch + 1);
  UNROLL_A_LITTLE for (int j = start; j < end; j += together) {
    if ((unsigned)(j - first) < needed) copy_element(buffer, to, from, A_POLICY);
    to += together * step;
    from += together * (p.shape.pitch + 1);
  }
  return s.origin;
}

// `a` and `x` are the origins in the buffer. An `inner` output is far from the matrix's edges.
FUNCTION Value sum_output(ProductArguments p, BandSchedule s, Block block, bool inner,
                          LOCAL const Value* buffer, int a, int x, int i) {
  const int diagonal = a + i * (s.row_pitch + s.column_pitch);
  Value sum = zero();
  if (p.terms.diagonal != DIAGONAL_NONE) {
    sum = diagonal_product(p.terms.diagonal, buffered_element(buffer, diagonal), buffer[x + i]);
  }
  if (ROW_SUMS && (inner || i < block.rows)) {
    const int left = inner ? block.below : min(block.below, i - block.low);
    const int right = inner ? block.above : min(block.above, block.columns - 1 - i);
    sum = add_band_terms(s, i, buffer, diagonal - left * s.column_pitch, s.column_pitch,
                         x + i - left, left + right + 1, p.terms.rows == SUM_CONJUGATE, sum);
  }
  if (COLUMN_SUMS && (inner || i < block.columns)) {
    const int up = inner ? block.above : min(block.above, i - block.low);
    const int down = inner ? block.below : min(block.below, block.rows - 1 - i);
    sum = add_band_terms(s, i, buffer, diagonal - up, 1, x + i - up, up + down + 1,
                         p.terms.columns == SUM_CONJUGATE, sum);
  }
  return sum;
}

KERNEL(GROUP_SIZE)
void multiply_band(FIRST_GROUP ProductArguments p, BandSchedule s, GLOBAL char* a_memory,
                   GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                   GLOBAL char* beta_memory, GLOBAL Value* halos) {
  LOCAL_ARRAY Value buffer[BUFFER_SIZE] __attribute__((aligned(128)));

  const unsigned member = p.members > 1 ? group_id() / s.blocks : 0;
  const Block block = block_of_outputs(p, s, group_id() - member * s.blocks);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);
  GLOBAL char* const y = vector_from(member_at(y_memory, p.y, member), p.y, block.first_output);
  int a = 0;
  int x = 0;
  int old_y = 0;
  if (!is_zero(beta))
    old_y = copy_vector(buffer, s.y_start, y, p.y, Y_POLICY, block.outputs, whole_group());
  if (!is_zero(alpha)) {
    GLOBAL const Element* const corner = corner_of(p, block, a_memory, member);
    a = ONE_RUN ? copy_columns(s, block, needed_columns(block), corner, buffer)
                : copy_diagonals(p, s, block, corner, buffer);
    x = copy_x(p, s, group_id(), block, member_at(x_memory, p.x, member), halos, buffer);
  }
  wait_for_copies();

  const bool inner = !is_zero(alpha) && block.low <= -s.before &&
                     block.outputs + s.after <= min(block.rows, block.columns);
  if (inner) {
    ROLLED for (int i = thread_id(); i < block.outputs; i += GROUP_SIZE) {
      const Value sum = sum_output(p, s, block, true, buffer, a, x, i);
      vector_set(y, p.y, Y_POLICY, i,
                 multiply_add(alpha, sum, scaled_buffered_y(beta, buffer, old_y + i)));
    }
  } else {
    ROLLED for (int i = thread_id(); i < block.outputs; i += GROUP_SIZE) {
      const bool is_inner =
          i - s.before >= block.low && i + s.after < min(block.rows, block.columns);
      const Value sum = is_zero(alpha) ? zero()
                        : is_inner     ? sum_output(p, s, block, true, buffer, a, x, i)
                                       : sum_output(p, s, block, false, buffer, a, x, i);
      vector_set(y, p.y, Y_POLICY, i,
                 add_scaled(alpha, sum, scaled_buffered_y(beta, buffer, old_y + i)));
    }
  }
}
