// The row sums of many full rectangles that have few columns.
//
// A thread has ROWS whole rows of one member, `threads` apart, so neighbouring threads read
// neighbouring memory whatever the size of a member. x and y must have steps of 1, which saves half
// of the instructions.
//
// Constants: GROUP_SIZE, ROWS, COLUMNS.

RESIDENT_KERNEL(GROUP_SIZE, 1024 / GROUP_SIZE)
void multiply_thin(FIRST_GROUP ProductArguments p, unsigned threads, GLOBAL char* a_memory,
                   GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                   GLOBAL char* beta_memory, GLOBAL Value* no_scratch) {
  p.x.step = p.y.step = 1;
  const unsigned thread = group_id() * GROUP_SIZE + thread_id();
  const unsigned member = thread / threads;
  if (member >= (unsigned)p.members) return;
  const unsigned first = thread - member * threads;
  const unsigned rows = (unsigned)p.outputs;
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);
  const bool conjugate = p.terms.rows == SUM_CONJUGATE;
  GLOBAL const Element* const a = matrix_at(a_memory, p.a, member);
  GLOBAL const char* const x = member_at(x_memory, p.x, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);

  Value sums[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) sums[r] = zero();
  if (!is_zero(alpha)) {
    Value elements[COLUMNS][ROWS];
    Value factors[COLUMNS];
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      UNROLL for (int r = 0; r < ROWS; ++r) {
        const unsigned i = min(first + r * threads, rows - 1);
        elements[c][r] = load_once(a + (c * (unsigned)p.shape.pitch + i));
      }
      factors[c] = vector_get(x, p.x, X_POLICY, c);
    }
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      UNROLL for (int r = 0; r < ROWS; ++r) {
        sums[r] = multiply_add(elements[c][r], conjugate_if(conjugate, factors[c]), sums[r]);
      }
    }
  }

  UNROLL for (int r = 0; r < ROWS; ++r) {
    const unsigned i = first + r * threads;
    sums[r] = add_scaled(alpha, conjugate_if(conjugate, sums[r]),
                         i < rows ? scaled_output(beta, y, p.y, i) : zero());
  }
  UNROLL for (int r = 0; r < ROWS; ++r) {
    const unsigned i = first + r * threads;
    if (i < rows) vector_set(y, p.y, Y_POLICY, i, sums[r]);
  }
}
