// The product of a band whose part for a block of outputs is too large for local memory.
//
// A thread has one output, and keeps its sum while the group takes the block's columns through the
// buffer a few at a time. The buffer keeps the band's leading dimension.

// Adds the terms of output i that the buffered columns have. `a` and `x` are the origins.
FUNCTION Value add_columns(ProductArguments p, BandSchedule s, Block block, Range columns,
                           LOCAL const Value* buffer, int a, int x, int i, Value sum) {
  if (ROW_SUMS && i < block.rows) {
    // Rows that start in the same column have no bank conflicts, and need no rotation.
    const int left = max(i - block.below, columns.first);
    sum = add_band_terms(s, left > columns.first ? i : 0, buffer, a + left * s.column_pitch + i,
                         s.column_pitch, x + left, min(i + block.above + 1, columns.end) - left,
                         p.terms.rows == SUM_CONJUGATE, sum);
  }
  if (i < columns.first || i >= columns.end) return sum;
  const int column = a + i * s.column_pitch;
  if (p.terms.diagonal != DIAGONAL_NONE)
    sum = add(sum, diagonal_product(p.terms.diagonal, buffered_element(buffer, column + i),
                                    buffer[x + i]));
  if (!COLUMN_SUMS) return sum;
  const int top = max(i - block.above, block.low);
  return add_band_terms(s, i, buffer, column + top, 1, x + top,
                        min(i + block.below + 1, block.rows) - top,
                        p.terms.columns == SUM_CONJUGATE, sum);
}

KERNEL(GROUP_SIZE)
void multiply_band(FIRST_GROUP ProductArguments p, BandSchedule s, GLOBAL char* a_memory,
                   GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                   GLOBAL char* beta_memory, GLOBAL Value* halos) {
  LOCAL_ARRAY Value buffer[BUFFER_SIZE] __attribute__((aligned(128)));

  const unsigned member = p.members > 1 ? group_id() / s.blocks : 0;
  const Block block = block_of_outputs(p, s, group_id() - member * s.blocks);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  GLOBAL const Element* const corner = corner_of(p, block, a_memory, member);
  const Range needed = needed_columns(block);
  const int length = is_zero(alpha) ? 0 : needed.end - needed.first;
  const int i = thread_id();
  // Odd blocks go backwards. Neighbours then read the columns that they share at about the same
  // time, so the second read hits the cache.
  const bool backwards = (group_id() - member * s.blocks) % 2 != 0;

  Value sum = zero();
  int x = 0;
  ROLLED for (int done = 0; done < length; done += s.step_columns) {
    const int count = min(s.step_columns, length - done);
    const int first = backwards ? needed.end - done - count : needed.first + done;
    const Range columns = {first, first + count};
    const int a = copy_columns(s, block, columns, corner, buffer);
    if (done == 0)
      x = copy_x(p, s, group_id(), block, member_at(x_memory, p.x, member), halos, buffer);
    wait_for_copies();
    if (i < block.outputs) sum = add_columns(p, s, block, columns, buffer, a, x, i, sum);
    group_barrier();
  }
  if (i >= block.outputs) return;

  GLOBAL char* const y = member_at(y_memory, p.y, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);
  const Value old = is_zero(beta)
                        ? zero()
                        : scaled_by(beta, vector_get(y, p.y, Y_POLICY, block.first_output + i));
  vector_set(y, p.y, Y_POLICY, block.first_output + i, add_scaled(alpha, sum, old));
}
