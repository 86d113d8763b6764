// Systems whose window is too large for registers, by Gaussian elimination with partial pivoting. A
// group copies a matrix and its right sides to scratch, and works there.
//
// Row i of the copy has columns i - below to i + below + above, and then the right sides.

KERNEL(GROUP_SIZE)
void solve_wide(FIRST_GROUP BandSystems systems, Elimination plan, BAND_MEMORIES,
                GLOBAL char* scratch) {
  LOCAL_ARRAY Real best_sizes[GROUP_SIZE];
  LOCAL_ARRAY int best_rows[GROUP_SIZE];
  const int thread = thread_id();
  const Index n = systems.n;
  const int below = (int)systems.below;
  const int reach = below + (int)systems.above;
  const int first_side = below + reach + 1;
  const int pitch = first_side + (int)plan.sides;
  GLOBAL Value* const copy =
      (GLOBAL Value*)(scratch + BAND_SCRATCH_HEADER) + group_id() * n * pitch;

  for (Index job = group_id(); job < systems.members * plan.runs; job += plan.groups) {
    const Index side = job % plan.runs * plan.sides;
    const int sides = (int)(systems.sides - side < plan.sides ? systems.sides - side : plan.sides);
    Index at[BAND_OPERANDS];
    locate(systems, job / plan.runs, side, at);
    for (Index k = thread; k < n * pitch; k += GROUP_SIZE) {
      const Index i = k / pitch;
      const int c = (int)(k - i * pitch);
      const Index j = i + c - below;
      const BandOperand given = systems.operands[BAND_B];
      Value value = zero();
      if (c <= reach && j >= 0 && j < n) {
        value = value_at(
            band_address(systems, lower + at[BAND_LOWER] + i * systems.operands[BAND_LOWER].step,
                         diagonal + at[BAND_MAIN] + i * systems.operands[BAND_MAIN].step,
                         upper + at[BAND_UPPER] + i * systems.operands[BAND_UPPER].step, c - below),
            BAND_MAIN);
      } else if (c >= first_side && c < first_side + sides) {
        value = value_at(b + at[BAND_B] + i * given.step + (c - first_side) * given.across, BAND_B);
      }
      copy[k] = value;
    }
    group_barrier_with_global();

    bool is_singular = false;
    for (Index j = 0; j < n; ++j) {
      // A(j + r, j + c) is corner[r * down + c]. For the right sides it is a pitch that leads down.
      GLOBAL Value* const corner = copy + j * pitch + below;
      const Index down = pitch - 1;
      const int rows = (int)(n - 1 - j < below ? n - 1 - j : below);
      const int columns = (int)(n - 1 - j < reach ? n - 1 - j : reach);
      const int count = columns + sides;
      Real best = -1;
      int row = 0;
      for (int r = thread; r <= rows; r += GROUP_SIZE) {
        const Real size = pivot_size(corner[r * down]);
        if (size > best || r == 0) best = size, row = r;
      }
      best_sizes[thread] = best, best_rows[thread] = row;
      group_barrier_with_global();
      best = best_sizes[0], row = best_rows[0];
      for (int k = 1; k <= rows && k < GROUP_SIZE; ++k) {
        if (best_sizes[k] > best) best = best_sizes[k], row = best_rows[k];
      }
      is_singular = is_singular || best == 0;
      for (int k = thread; row > 0 && k <= count; k += GROUP_SIZE) {
        GLOBAL Value* const top = corner + (k <= columns ? k : reach + k - columns);
        GLOBAL Value* const other = top + row * (k <= columns ? down : pitch);
        const Value old = *top;
        *top = *other;
        *other = old;
      }
      group_barrier_with_global();
      for (int r = 1 + thread; r <= rows; r += GROUP_SIZE)
        corner[r * down] = divide(corner[r * down], corner[0]);
      group_barrier_with_global();
      for (int k = 1 + thread % 32; k <= count; k += 32) {
        GLOBAL Value* const top = corner + (k <= columns ? k : reach + k - columns);
        const Value factor = *top;
        for (int r = 1 + thread / 32; r <= rows; r += GROUP_SIZE / 32) {
          GLOBAL Value* const entry = top + r * (k <= columns ? down : pitch);
          *entry = eliminated(*entry, corner[r * down], factor);
        }
      }
      group_barrier_with_global();
    }

    for (Index j = n - 1; j >= 0; --j) {
      GLOBAL Value* const corner = copy + j * pitch + below;
      GLOBAL Value* const sums = corner + reach + 1;
      const BandOperand solution = systems.operands[BAND_X];
      // Row 0 is the unknown itself. The others are those above it that hold it.
      const int rows = (int)(j < reach ? j : reach) + 1;
      for (int k = thread; k < rows * sides; k += GROUP_SIZE) {
        const Index r = k / sides;
        const int s = k % sides;
        const Value unknown = is_singular ? not_a_number() : divide(sums[s], corner[0]);
        if (r == 0) {
          set_solution(x + at[BAND_X] + j * solution.step + s * solution.across, unknown);
        } else {
          sums[s - r * pitch] =
              subtract_product(sums[s - r * pitch], corner[r - r * pitch], unknown);
        }
      }
      group_barrier_with_global();
    }
    if (thread < sides)
      status[at[BAND_STATUS] + thread * systems.operands[BAND_STATUS].across] = is_singular ? 1 : 0;
  }
}
