// What the products of bands share: a group has a block of outputs, and copies its part of x and y
// to the local buffer.
//
// Constants: GROUP_SIZE, BUFFER_SIZE, ROW_SUMS, COLUMN_SUMS, and ROTATES: the buffer's pitch is a
// multiple of 4.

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

// Where the block's element (0, 0) is, or would be.
FUNCTION GLOBAL const Element* corner_of(ProductArguments p, Block block, GLOBAL char* a_memory,
                                         unsigned member) {
  return matrix_at(a_memory, p.a, member) + block.first_output * (p.shape.pitch + 1);
}

typedef struct {
  int first;
  int end;
} Range;

FUNCTION Range needed_columns(Block block) {
  const Range columns = {max(ROW_SUMS ? -max(block.below, 0) : 0, block.low),
                         min(block.outputs + (ROW_SUMS ? max(block.above, 0) : 0), block.columns)};
  return columns;
}

// Copies one run, from the columns' first referenced element to their last. Returns where element
// (0, 0) belongs.
FUNCTION int copy_columns(BandSchedule s, Block block, Range columns, GLOBAL const Element* corner,
                          LOCAL Value* buffer) {
  const int begin =
      columns.first * s.column_pitch + max(columns.first - max(block.above, 0), block.low);
  const int end =
      (columns.end - 1) * s.column_pitch + min(columns.end + max(block.below, 0), block.rows);
  return copy_run(buffer, 0, corner + begin, A_POLICY,
                  columns.first < columns.end ? end - begin : 0, whole_group()) -
         begin;
}

// Where element k of a block's halo goes in the buffer.
FUNCTION int place_of_halo(BandSchedule s, int k) {
  return k - s.before + (k < s.before ? 0 : s.outputs);
}

// Returns where element 0 of the block's x belongs.
FUNCTION int copy_x(ProductArguments p, BandSchedule s, unsigned group, Block block, GLOBAL char* x,
                    GLOBAL const Value* halos, LOCAL Value* buffer) {
  const int length = ROW_SUMS ? block.columns : block.rows;
  const int first = s.saved_halo ? 0 : max(-s.before, block.low);
  const int count = max(min(block.outputs + (s.saved_halo ? 0 : s.after), length) - first, 0);
  const int origin = copy_vector(buffer, s.x_start, vector_from(x, p.x, block.first_output + first),
                                 p.x, X_POLICY, count, whole_group()) -
                     first;
  wait_for_previous_kernel();
  const int saved = s.saved_halo ? s.before + s.after : 0;
  ROLLED for (int k = thread_id(); k < saved; k += GROUP_SIZE) {
    buffer[origin + place_of_halo(s, k)] = halos[(Index)group * saved + k];
  }
  return origin;
}

// As add_terms, for output i. Threads start at different terms, to avoid bank conflicts.
FUNCTION Value add_band_terms(BandSchedule s, int i, LOCAL const Value* buffer, int a, int step,
                              int x, int count, bool conjugate, Value sum) {
  if (!ROTATES) return add_terms(buffer, a, step, 0, x, count, conjugate, sum);
  enum { TOGETHER = 128 / sizeof(Value) };  // threads that the banks serve at once
  const int pitch = s.row_pitch + s.column_pitch;
  int k = (i & (TOGETHER - 1)) * min(pitch & -pitch, (int)(128 / sizeof(Element))) / TOGETHER;
  UNROLL_A_LITTLE for (int n = 0; n < count; ++n, ++k) {
    if (k >= count) k = 0;
    sum = multiply_add(conjugate_if(conjugate, buffered_element(buffer, a + k * step)),
                       buffer[x + k], sum);
  }
  return sum;
}

// Before a product in place: keeps the elements of x that each block needs from its neighbours.
KERNEL(GROUP_SIZE)
void save_halos(FIRST_GROUP ProductArguments p, BandSchedule s, GLOBAL char* a_memory,
                GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                GLOBAL char* beta_memory, GLOBAL Value* halos) {
  let_next_kernel_start();
  const Index e = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index group = e / (s.before + s.after);
  const Index member = group / s.blocks;
  const Index i = group % s.blocks * s.outputs + place_of_halo(s, (int)(e % (s.before + s.after)));
  if (member >= p.members) return;
  halos[e] = i >= 0 && i < p.outputs
                 ? vector_get(member_at(x_memory, p.x, member), p.x, X_POLICY, i)
                 : zero();
}
