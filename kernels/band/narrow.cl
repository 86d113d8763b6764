// Systems with narrow bands, by Gaussian elimination with partial pivoting.
//
// Step j works on a window of BELOW + 1 rows and WIDTH columns, whose corner is A(j, j). A team has
// a thread for each column of the window, and for each right side, with that column in registers.
// The thread of column j finds the pivot and the multipliers, and then takes column j + WIDTH. Each
// row that leaves the window goes to scratch. Back substitution reads those rows in reverse, with
// one thread for each right side.

enum {
  WIDTH = BELOW + ABOVE + 1,
  MOST_TEAMS = GROUP_SIZE / (WIDTH + 1),
  // Rows come through local memory this many at a time, so that their loads overlap.
  STEPS = 8,
};

// a / pivot, from the pivot's reciprocal. The correction makes an exact quotient exact.
FUNCTION Value quotient_by(Value a, Value pivot, Value inverse) {
  const Value rough = multiply(a, inverse);
  return multiply_add(subtract_product(a, rough, pivot), inverse, rough);
}

// Sets multipliers[1] to multipliers[BELOW] for the rows as they are after the exchange, and gives
// the pivot's row.
FUNCTION int choose_pivot(const Value* column, LOCAL Value* multipliers, bool* is_singular) {
  int row = 0;
  Value pivot = column[0];
  UNROLL for (int i = 1; i <= BELOW; ++i) {
    if (pivot_size(column[i]) > pivot_size(pivot)) row = i, pivot = column[i];
  }
  *is_singular = is_zero(pivot);
  if (*is_singular) pivot = from_real(1);
  if (largest_part(pivot) > LEAST_MODERATE && largest_part(pivot) < MOST_MODERATE) {
    const Value inverse = reciprocal(pivot);
    UNROLL for (int i = 0; i <= BELOW; ++i) multipliers[i] = quotient_by(column[i], pivot, inverse);
  } else {
    UNROLL for (int i = 0; i <= BELOW; ++i) multipliers[i] = column[i];
    ROLLED for (int i = 0; i <= BELOW; ++i) multipliers[i] = divide(multipliers[i], pivot);
  }
  multipliers[row] = multipliers[0];
  return row;
}

// Exchanges the pivot's row with the first, eliminates, and moves the window down a row. Gives the
// entry that leaves it.
FUNCTION Value advance(Value* column, int pivot_row, LOCAL const Value* multipliers, bool retires) {
  const Value first = column[0];
  Value top = first;
  UNROLL for (int i = 1; i <= BELOW; ++i) top = i == pivot_row ? column[i] : top;
  UNROLL for (int i = 1; i <= BELOW; ++i) {
    column[i - 1] = eliminated(i == pivot_row ? first : column[i], multipliers[i], top);
    if (retires) column[i - 1] = zero();
  }
  return top;
}

KERNEL(GROUP_SIZE)
void solve_narrow(FIRST_GROUP BandSystems systems, Elimination plan, BAND_MEMORIES,
                  GLOBAL char* scratch) {
  LOCAL_ARRAY Value staged[STEPS * GROUP_SIZE];
  // Steps use these halves in turn, so each needs only one barrier.
  LOCAL_ARRAY Value multipliers[2 * MOST_TEAMS * (BELOW + 1)];
  LOCAL_ARRAY int pivot_rows[2 * MOST_TEAMS];
  LOCAL_ARRAY int singular[MOST_TEAMS];
  LOCAL_ARRAY int has_work[1];
  const int thread = thread_id();
  const int teams = (int)plan.teams;
  const int sides = (int)plan.sides;
  const int team_size = WIDTH + sides;
  const int used = teams * team_size;
  const int team = thread < used ? thread / team_size : 0;
  const int lane = thread % team_size;
  const bool has_side = lane >= WIDTH;
  GLOBAL Value* const factors =
      (GLOBAL Value*)(scratch + BAND_SCRATCH_HEADER) + group_id() * systems.n * used;
  const bool is_needed = plan.call == 0 || *(GLOBAL const Index*)scratch == plan.call;
  const Index jobs = is_needed ? systems.members * plan.runs : 0;

  for (Index first_job = (Index)group_id() * teams; first_job < jobs;
       first_job += plan.groups * teams) {
    Index at[BAND_OPERANDS];
    Index job = first_job + team;
    Index side = job % plan.runs * sides + (has_side ? lane - WIDTH : 0);
    bool is_active = thread < used && job < jobs && side < systems.sides;
    locate(systems, is_active ? job / plan.runs : 0, side, at);
    if (is_active && plan.call != 0) is_active = status[at[BAND_STATUS]] != 0;
    if (thread == 0) has_work[0] = 0;
    if (thread < teams) singular[thread] = 0;
    group_barrier();
    if (is_active && lane == 0) has_work[0] = 1;
    group_barrier();
    const Index n = has_work[0] ? systems.n : 0;

    // Row i enters at step j = i - BELOW. The steps before 0 see a column of zeros.
    Value column[BELOW + 1];
    UNROLL for (int i = 0; i <= BELOW; ++i) column[i] = zero();
    int place = lane;  // in the window
    GLOBAL const char* in_lower = lower + at[BAND_LOWER];
    GLOBAL const char* in_upper = upper + at[BAND_UPPER];
    // A right side is read as a main diagonal.
    GLOBAL const char* in_middle = has_side ? b + at[BAND_B] : diagonal + at[BAND_MAIN];
    const Index middle_step =
        has_side ? systems.operands[BAND_B].step : systems.operands[BAND_MAIN].step;
    for (Index top = 0; top < (n > 0 ? n + BELOW : 0); top += STEPS) {
      // Counted from row `top`, the rows and columns from -before to after - 1 exist.
      const int before = (int)(top < BELOW ? top : BELOW);
      const int after = !is_active ? 0 : (int)(n - top < STEPS + ABOVE ? n - top : STEPS + ABOVE);
      Value entering[STEPS];
      UNROLL for (int k = 0; k < STEPS; ++k) {
        const int next = place - k % WIDTH;
        const int d = has_side ? 0 : (next < 0 ? next + WIDTH : next) - BELOW;
        GLOBAL const char* const from = band_address(systems, in_lower, in_middle, in_upper, d);
        entering[k] =
            k < after && k + d < after && k + d >= -before ? value_at(from, BAND_MAIN) : zero();
        in_lower += systems.operands[BAND_LOWER].step;
        in_middle += middle_step;
        in_upper += systems.operands[BAND_UPPER].step;
      }
      UNROLL for (int k = 0; k < STEPS; ++k) staged[k * GROUP_SIZE + thread] = entering[k];
      ROLLED for (int k = 0; k < STEPS; ++k) {
        const Index j = top + k - BELOW;
        const bool is_step = is_active && j >= 0 && j < n;
        const int mine = k % 2 * MOST_TEAMS + team;
        column[BELOW] = staged[k * GROUP_SIZE + thread];
        if (place == 0 && is_active) {
          bool is_singular;
          pivot_rows[mine] = choose_pivot(column, multipliers + mine * (BELOW + 1), &is_singular);
          if (is_singular && is_step) singular[team] = 1;
        }
        group_barrier();
        if (is_active) {
          const Value leaving =
              advance(column, pivot_rows[mine], multipliers + mine * (BELOW + 1), place == 0);
          if (is_step) factors[j * used + thread - lane + place] = leaving;
        }
        if (!has_side) place = (place == 0 ? WIDTH : place) - 1;
      }
    }
    group_barrier_with_global();

    // The first threads take the right sides, so that the other warps only move rows.
    const int solved_team = thread < teams * sides ? thread / sides : 0;
    job = first_job + solved_team;
    side = job % plan.runs * sides + thread % sides;
    bool solves = thread < teams * sides && job < jobs && side < systems.sides;
    locate(systems, solves ? job / plan.runs : 0, side, at);
    if (solves && plan.call != 0) solves = status[at[BAND_STATUS]] != 0;
    const bool is_singular = singular[solved_team] != 0;
    if (solves) status[at[BAND_STATUS]] = is_singular ? 1 : 0;
    Value known[WIDTH];  // x[j] onwards
    UNROLL for (int k = 0; k < WIDTH; ++k) known[k] = zero();
    for (Index end = n; end > 0; end -= STEPS) {
      Value rows[STEPS];
      UNROLL for (int k = 0; k < STEPS; ++k) rows[k] =
          is_active && k < end ? factors[(end - 1 - k) * used + thread] : zero();
      UNROLL for (int k = 0; k < STEPS; ++k) staged[k * GROUP_SIZE + thread] = rows[k];
      group_barrier();
      ROLLED for (int k = 0; solves && k < STEPS && k < end; ++k) {
        LOCAL const Value* const row = staged + k * GROUP_SIZE + solved_team * team_size;
        Value sum = row[WIDTH + thread % sides];
        UNROLL for (int c = WIDTH - 1; c > 0; --c) {
          known[c] = known[c - 1];
          sum = subtract_product(sum, row[c], known[c]);
        }
        known[0] = is_singular ? not_a_number() : divide(sum, row[0]);
        set_solution(x + at[BAND_X] + (end - 1 - k) * systems.operands[BAND_X].step, known[0]);
      }
      group_barrier();
    }
    group_barrier_with_global();
  }
}
