// The product of a narrow band.
//
// Its columns are too short for a team, so a group copies the part for one block of outputs to
// local memory in memory's order, and then gives each output to one thread. BandSchedule has the
// layout.
//
// Constants: GROUP_SIZE, STAGE_SIZE, ROW_SUMS, COLUMN_SUMS, and ONE_RUN: the stage keeps the band's
// leading dimension.

// The group's block of the matrix, with rows and columns counted from its first output.
typedef struct {
  Index first_output;
  int outputs;
  int low;  // rows and columns before this one do not exist
  int rows;
  int columns;
  int below;
  int above;
} Block;

FUNCTION Block block_of_outputs(ProductArguments p, BandSchedule s, unsigned number) {
  const Index far = 1 << 20;
  Block block;
  block.first_output = (Index)number * s.outputs;
  block.outputs = (int)smaller(s.outputs, p.outputs - block.first_output);
  block.low = (int)-smaller(block.first_output, far);
  block.rows = (int)larger(smaller(p.shape.rows - block.first_output, far), -far);
  block.columns = (int)larger(smaller(p.shape.columns - block.first_output, far), -far);
  block.below = (int)p.shape.below;
  block.above = (int)p.shape.above;
  return block;
}

FUNCTION Crew whole_group(void) {
  const Crew crew = {thread_id(), GROUP_SIZE};
  return crew;
}

// Copies from the first referenced element to the last. Returns where element (0, 0) belongs.
FUNCTION int stage_one_run(BandSchedule s, Block block, GLOBAL const Element* corner,
                           LOCAL Value* stage) {
  const int below = max(block.below, 0);
  const int above = max(block.above, 0);
  const int left = max(ROW_SUMS ? -below : 0, block.low);
  const int right = min(block.outputs + (ROW_SUMS ? above : 0), block.columns) - 1;
  const int begin = left * s.column_pitch + max(left - above, block.low);
  const int end = right * s.column_pitch + min(right + below + 1, block.rows);
  return stage_run(stage, 0, corner + begin, A_POLICY, left <= right ? end - begin : 0,
                   whole_group()) -
         begin;
}

// A thread keeps to one diagonal, so the columns that it needs are one range.
FUNCTION int stage_diagonals(ProductArguments p, BandSchedule s, Block block,
                             GLOBAL const Element* corner, LOCAL Value* stage) {
  const int turn = quotient(thread_id(), s.per_width);
  const int together = quotient(GROUP_SIZE, s.per_width);
  const int top = thread_id() - turn * s.width - max(block.above, 0);  // its row in column 0
  const int before = !ROW_SUMS ? 0 : COLUMN_SUMS ? min(0, -top) : -top;
  const int after = !ROW_SUMS ? 0 : COLUMN_SUMS ? max(0, -top) : -top;
  const int first = max(max(block.low, block.low - top), before);
  const int end = min(min(block.columns, block.rows - top), block.outputs + after);
  const unsigned needed = turn < together ? max(end - first, 0) : 0;

  // All threads pass over the same columns, so that neighbours read neighbouring memory.
  const int start = turn - (ROW_SUMS ? max(block.below, 0) : 0);
  const int step = s.row_pitch + s.column_pitch;
  int to = s.origin + top * s.row_pitch + start * step;
  GLOBAL const Element* from = corner + top + start * (p.shape.pitch + 1);
  UNROLL_A_LITTLE for (int j = start; j < end; j += together) {
    if ((unsigned)(j - first) < needed) stage_element(stage + to, from, A_POLICY);
    to += together * step;
    from += together * (p.shape.pitch + 1);
  }
  return s.origin;
}

// Returns where element 0 of the block's x belongs.
FUNCTION int stage_x(ProductArguments p, BandSchedule s, Block block, GLOBAL char* x,
                     GLOBAL const Value* halos, LOCAL Value* stage) {
  const int length = ROW_SUMS ? block.columns : block.rows;
  const int reach = s.saved_halo ? 0 : s.halo;
  const int first = max(-reach, block.low);
  const int count = max(min(block.outputs + reach, length) - first, 0);
  const int origin = stage_vector(stage, s.x_start, vector_from(x, p.x, block.first_output + first),
                                  p.x, X_POLICY, count, whole_group()) -
                     first;
  wait_for_previous_kernel();
  ROLLED for (int k = thread_id(); k < 2 * (s.halo - reach); k += GROUP_SIZE) {
    stage[origin - s.halo + (k < s.halo ? k : k + s.outputs)] =
        halos[(Index)group_id() * 2 * s.halo + k];
  }
  return origin;
}

// `a` and `x` are the origins in the stage. An `inner` block is far from the matrix's edges.
FUNCTION Value sum_output(ProductArguments p, BandSchedule s, Block block, bool inner,
                          LOCAL const Value* stage, int a, int x, int i) {
  const int diagonal = a + i * (s.row_pitch + s.column_pitch);
  Value sum = zero();
  if (p.terms.diagonal != DIAGONAL_NONE) {
    sum = diagonal_product(p.terms.diagonal, stage[diagonal], stage[x + i]);
  }
  if (ROW_SUMS && (inner || i < block.rows)) {
    const int left = inner ? block.below : min(block.below, i - block.low);
    const int right = inner ? block.above : min(block.above, block.columns - 1 - i);
    sum = add_terms(stage, diagonal - left * s.column_pitch, s.column_pitch, 0, x + i - left,
                    left + right + 1, p.terms.rows == SUM_CONJUGATE, sum);
  }
  if (COLUMN_SUMS && (inner || i < block.columns)) {
    const int up = inner ? block.above : min(block.above, i - block.low);
    const int down = inner ? block.below : min(block.below, block.rows - 1 - i);
    sum = add_terms(stage, diagonal - up, 1, 0, x + i - up, up + down + 1,
                    p.terms.columns == SUM_CONJUGATE, sum);
  }
  return sum;
}

KERNEL(GROUP_SIZE)
void multiply_band(ProductArguments p, BandSchedule s, GLOBAL char* a_memory, GLOBAL char* x_memory,
                   GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                   GLOBAL Value* halos) {
  LOCAL_ARRAY Value stage[STAGE_SIZE] __attribute__((aligned(16)));

  const unsigned member = p.members > 1 ? group_id() / s.blocks : 0;
  const Block block = block_of_outputs(p, s, group_id() - member * s.blocks);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);
  GLOBAL char* const y = vector_from(member_at(y_memory, p.y, member), p.y, block.first_output);
  int a = 0;
  int x = 0;
  int old_y = 0;
  if (!is_zero(beta))
    old_y = stage_vector(stage, s.y_start, y, p.y, Y_POLICY, block.outputs, whole_group());
  if (!is_zero(alpha)) {
    GLOBAL const Element* const corner =
        matrix_at(a_memory, p.a, member) + block.first_output * (p.shape.pitch + 1);
    a = ONE_RUN ? stage_one_run(s, block, corner, stage)
                : stage_diagonals(p, s, block, corner, stage);
    x = stage_x(p, s, block, member_at(x_memory, p.x, member), halos, stage);
  }
  finish_staging();

  const bool inner = !is_zero(alpha) && block.low <= -s.halo &&
                     block.outputs + s.halo <= min(block.rows, block.columns);
  if (inner) {
    ROLLED for (int i = thread_id(); i < block.outputs; i += GROUP_SIZE) {
      const Value sum = sum_output(p, s, block, true, stage, a, x, i);
      vector_set(y, p.y, Y_POLICY, i,
                 multiply_add(alpha, sum, scaled_stage(beta, stage, old_y + i)));
    }
  } else {
    ROLLED for (int i = thread_id(); i < block.outputs; i += GROUP_SIZE) {
      const Value sum = is_zero(alpha) ? zero() : sum_output(p, s, block, false, stage, a, x, i);
      vector_set(y, p.y, Y_POLICY, i, add_scaled(alpha, sum, scaled_stage(beta, stage, old_y + i)));
    }
  }
}

// Before a product in place: keeps the elements of x that each block needs from its neighbours.
KERNEL(GROUP_SIZE)
void save_halos(ProductArguments p, BandSchedule s, GLOBAL char* a_memory, GLOBAL char* x_memory,
                GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                GLOBAL Value* halos) {
  let_next_kernel_start();
  const Index e = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index group = e / (2 * s.halo);
  const int k = (int)(e % (2 * s.halo)) - s.halo;
  const Index member = group / s.blocks;
  const Index i = group % s.blocks * s.outputs + (k < 0 ? k : k + s.outputs);
  if (member >= p.members) return;
  halos[e] = i >= 0 && i < p.outputs
                 ? vector_get(member_at(x_memory, p.x, member), p.x, X_POLICY, i)
                 : zero();
}
