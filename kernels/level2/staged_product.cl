// The product of a narrow band, or of many small matrices.
//
// Their columns are too short for a team, so a group copies its part of the matrix to local memory
// in memory's order, and then gives each output to one thread. StageSchedule has the layout.
//
// Constants: GROUP_SIZE, STAGE_SIZE, LOADS_IN_FLIGHT, LAYOUT, IS_PACKED, and SEVERAL: a group may
// have more than one member.

// n / d, for n and d under 2^15, from d's reciprocal: 2^30 / d, rounded up.
FUNCTION int quotient(int n, unsigned reciprocal) { return (int)high_product(4U * n, reciprocal); }

// The group's share of the matrix, counted from its first output.
typedef struct {
  Index first_member;
  Index first_output;
  int members;
  int outputs;
  int low;  // rows and columns before this one do not exist
  int rows;
  int columns;
  int below;
  int above;
} Share;

FUNCTION Share share_of_group(ProductArguments p, StageSchedule s) {
  const Index far = 1 << 20;
  Share share;
  share.first_member = (Index)(group_id() / s.blocks) * s.members;
  share.first_output = (Index)(group_id() % s.blocks) * s.outputs;
  share.members = (int)smaller(s.members, p.members - share.first_member);
  share.outputs = (int)smaller(s.outputs, p.outputs - share.first_output);
  share.low = (int)-smaller(share.first_output, far);
  share.rows = (int)larger(smaller(p.shape.rows - share.first_output, far), -far);
  share.columns = (int)larger(smaller(p.shape.columns - share.first_output, far), -far);
  share.below = (int)p.shape.below;
  share.above = (int)p.shape.above;
  return share;
}

// Copies from the first referenced element to the last, in aligned blocks of 16 bytes but for the
// ends. Returns the origin.
FUNCTION int stage_one_run(ProductArguments p, StageSchedule s, Share share, GLOBAL char* a_memory,
                           LOCAL Value* stage) {
  enum { RUN = 16 / sizeof(Element) };
  const int pitch = (int)p.shape.pitch;
  const int left = max(s.first_column, share.low);
  const int right = min(s.first_column + s.runs, share.columns) - 1;
  const int begin = left * pitch + max(left - max(share.above, 0), share.low);
  const int end = (share.members - 1) * s.member_size + right * pitch +
                  (int)p.shape.curve * (right * (right - 1) >> 1) +
                  min(right + max(share.below, 0) + 1, share.rows);
  GLOBAL const Element* const first =
      matrix_at(a_memory, p.a, share.first_member) + share.first_output * (pitch + 1) + begin;
  const int lead = (int)((Index)first & 15) / (int)sizeof(Element);
  GLOBAL const Element* const a = first - lead;
  const int size = left <= right ? lead + end - begin : 0;
  const int head = lead > 0 ? RUN : 0;
  const int tail = max(size / RUN * RUN, head);

  const int edge = thread_id() < RUN ? thread_id() : tail + thread_id() - RUN;
  const bool has_edge = edge >= lead && edge < size && (thread_id() < RUN ? edge < head : true);
  const Value at_edge = has_edge ? load_element(a + edge) : zero();
  ROLLED for (int next = head + thread_id() * RUN; next < tail;
              next += LOADS_IN_FLIGHT * GROUP_SIZE * RUN) {
    unsigned words[LOADS_IN_FLIGHT][4];
    UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
      load_words_streaming(a + min(next + k * GROUP_SIZE * RUN, tail - RUN), words[k], 4);
    }
    UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
      const int block = (next / RUN + k * GROUP_SIZE) * RUN;
      if (block >= tail) continue;
      UNROLL for (int r = 0; r < RUN; ++r) stage[block + r] = element_in_words(words[k], r);
    }
  }
  if (has_edge) stage[edge] = at_edge;
  return lead - begin;
}

FUNCTION void stage_members(ProductArguments p, StageSchedule s, Share share, GLOBAL char* a_memory,
                            LOCAL Value* stage) {
  const int together = max(GROUP_SIZE / s.members, 16);  // threads on one member
  const int at_once = GROUP_SIZE / together;
  ROLLED for (int m = thread_id() / together; m < share.members && thread_id() < at_once * together;
              m += at_once) {
    GLOBAL const Element* const a = matrix_at(a_memory, p.a, share.first_member + m);
    ROLLED for (int next = thread_id() % together; next < s.member_size;
                next += LOADS_IN_FLIGHT * together) {
      Value loaded[LOADS_IN_FLIGHT];
      UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
        loaded[k] = load_streaming(a + min(next + k * together, s.member_size - 1));
      }
      UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
        if (next + k * together < s.member_size)
          stage[m * s.member_size + next + k * together] = loaded[k];
      }
    }
  }
}

// A thread keeps one place in a run, so the columns that it needs there are one range.
FUNCTION void stage_columns(ProductArguments p, StageSchedule s, Share share, GLOBAL char* a_memory,
                            LOCAL Value* stage) {
  const int together = GROUP_SIZE / s.run_length;
  const int top = s.run_top + thread_id() % s.run_length;  // its row in column j is top + skew * j
  int first = max(share.low, s.first_column);
  int end = min(share.columns, s.first_column + s.runs);
  if (s.skew) {
    const int before = p.terms.rows == SUM_NONE      ? 0
                       : p.terms.columns == SUM_NONE ? -top
                                                     : min(0, -top);
    const int after = p.terms.rows == SUM_NONE      ? 0
                      : p.terms.columns == SUM_NONE ? -top
                                                    : max(0, -top);
    first = max(max(first, share.low - top), before);
    end = min(min(end, share.rows - top), share.outputs + after);
  } else {
    first = max(first, top - max(share.below, 0));
    end = min(end, top + max(share.above, 0) + 1);
  }
  const unsigned needed = thread_id() / s.run_length < together ? max(end - first, 0) : 0;
  const Index corner = share.first_output * (p.shape.pitch + 1) + top;
  const Index stride = p.shape.pitch + s.skew;
  const int local_top = s.origin + top * s.row_pitch;
  const int local_stride = s.column_pitch + s.skew * s.row_pitch;

  // One member: many columns in flight. Several: the same column of many members.
  const bool by_members = SEVERAL;
  const int inner = by_members ? share.members : s.runs;
  const int inner_step = by_members ? 1 : together;
  ROLLED for (int run = thread_id() / s.run_length; run < (by_members ? s.runs : together);
              run += together) {
    ROLLED for (int next = 0; next < inner; next += LOADS_IN_FLIGHT * inner_step) {
      const int j = s.first_column + run + (by_members ? 0 : next);
      const int m = by_members ? next : 0;
      const int j_step = by_members ? 0 : together;
      const unsigned members_left = by_members ? share.members - m : LOADS_IN_FLIGHT;
      GLOBAL const Element* const base = matrix_at(a_memory, p.a, share.first_member + m);
      Value loaded[LOADS_IN_FLIGHT];
      UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
        const bool wanted = (unsigned)(j + k * j_step - first) < needed && k < members_left;
        GLOBAL const Element* a = base + corner + j * stride + k * (j_step * stride);
        if (by_members && wanted) a += matrix_at(a_memory, p.a, share.first_member + m + k) - base;
        loaded[k] = wanted ? load_streaming(a) : zero();
      }
      const int target = m * s.member_size + local_top + j * local_stride;
      UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
        if ((unsigned)(j + k * j_step - first) < needed && k < members_left) {
          stage[target + k * (by_members ? s.member_size : together * local_stride)] = loaded[k];
        }
      }
    }
  }
}

enum {
  X_IN_FLIGHT = SEVERAL || sizeof(Value) > 4 ? 4 : 12,
  IS_COMPLEX = sizeof(Value) > sizeof(Real)
};

FUNCTION void stage_x(ProductArguments p, StageSchedule s, Share share, GLOBAL char* x_memory,
                      GLOBAL const Value* halos, LOCAL Value* stage) {
  const int size = share.members * s.window;
  const int length = p.terms.rows != SUM_NONE ? share.columns : share.rows;
  ROLLED for (int next = thread_id(); next < size; next += X_IN_FLIGHT * GROUP_SIZE) {
    Value loaded[X_IN_FLIGHT];
    UNROLL for (int n = 0; n < X_IN_FLIGHT; ++n) {
      const int e = next + n * GROUP_SIZE;
      const int m = SEVERAL ? quotient(e, s.per_window) : 0;
      const int k = e - m * s.window - s.halo;
      loaded[n] = zero();
      if (e >= size || k < share.low || k >= length) continue;
      if (s.saved_halo && (k < 0 || k >= s.outputs)) {
        loaded[n] = halos[(Index)group_id() * 2 * s.halo + s.halo + (k < 0 ? k : k - s.outputs)];
      } else {
        loaded[n] = vector_get(member_at(x_memory, p.x, share.first_member + m), p.x,
                               share.first_output + k);
      }
    }
    UNROLL for (int n = 0; n < X_IN_FLIGHT; ++n) {
      if (next + n * GROUP_SIZE < size) stage[s.x_start + next + n * GROUP_SIZE] = loaded[n];
    }
  }
}

// `count` terms. The distance between elements starts at `step` and grows by `growth`.
FUNCTION Value add_terms(LOCAL const Value* a, int step, int growth, LOCAL const Value* x,
                         int count, bool conjugate, Value sum) {
  if (IS_COMPLEX && conjugate) {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(conjugate_if(true, *a), x[k], sum);
    }
  } else {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(*a, x[k], sum);
    }
  }
  return sum;
}

FUNCTION Value sum_output(ProductArguments p, StageSchedule s, Share share, LOCAL const Value* a,
                          LOCAL const Value* x, int i) {
  const int curve = IS_PACKED ? (int)p.shape.curve : 0;
  LOCAL const Value* const column = a + i * s.column_pitch + curve * (i * (i - 1) >> 1);
  Value sum = zero();
  if (p.terms.diagonal != DIAGONAL_NONE) {
    sum = diagonal_product(p.terms.diagonal, column[i * s.row_pitch], x[i]);
  }
  if (p.terms.rows != SUM_NONE && i < share.rows) {
    const int j = max(i - share.below, share.low);
    sum =
        add_terms(a + i * s.row_pitch + j * s.column_pitch + curve * (j * (j - 1) >> 1),
                  s.column_pitch + curve * j, curve, x + j,
                  min(i + share.above + 1, share.columns) - j, p.terms.rows == SUM_CONJUGATE, sum);
  }
  if (p.terms.columns != SUM_NONE && i < share.columns) {
    const int r = max(i - share.above, share.low);
    sum = add_terms(column + r, 1, 0, x + r, min(i + share.below + 1, share.rows) - r,
                    p.terms.columns == SUM_CONJUGATE, sum);
  }
  return sum;
}

KERNEL(GROUP_SIZE)
void multiply_staged(ProductArguments p, StageSchedule s, GLOBAL char* a_memory,
                     GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                     GLOBAL char* beta_memory, GLOBAL Value* halos) {
  LOCAL_ARRAY Value stage[STAGE_SIZE] __attribute__((aligned(16)));

  const Share share = share_of_group(p, s);
  // With an alpha for each member, one that is 0 has its operands loaded, and then not used.
  int origin = s.origin;
  if (SEVERAL || !is_zero(load_scalar(alpha_memory, p.alpha, share.first_member))) {
    if (LAYOUT == STAGE_ONE_RUN) {
      origin = stage_one_run(p, s, share, a_memory, stage);
    } else if (LAYOUT == STAGE_MEMBERS) {
      stage_members(p, s, share, a_memory, stage);
    } else {
      stage_columns(p, s, share, a_memory, stage);
    }
    wait_for_previous_kernel();
    stage_x(p, s, share, x_memory, halos, stage);
  }
  group_barrier_with_global();  // y may be x

  ROLLED for (int item = thread_id(); item < share.members * share.outputs; item += GROUP_SIZE) {
    const int m = SEVERAL ? quotient(item, s.per_outputs) : 0;
    const int i = item - m * share.outputs;
    const Index member = share.first_member + m;
    GLOBAL char* const y = member_at(y_memory, p.y, member);
    const Value alpha = load_scalar(alpha_memory, p.alpha, member);
    const Value scaled_y =
        scaled_output(load_scalar(beta_memory, p.beta, member), y, p.y, share.first_output + i);
    const Value sum = is_zero(alpha) ? zero()
                                     : sum_output(p, s, share, stage + m * s.member_size + origin,
                                                  stage + s.x_start + m * s.window + s.halo, i);
    vector_set(y, p.y, share.first_output + i, add_scaled(alpha, sum, scaled_y));
  }
}

// Before a product in place: keeps the elements of x that each block needs from its neighbours.
KERNEL(GROUP_SIZE)
void save_halos(ProductArguments p, StageSchedule s, GLOBAL char* a_memory, GLOBAL char* x_memory,
                GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory,
                GLOBAL Value* halos) {
  let_next_kernel_start();
  const Index e = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index group = e / (2 * s.halo);
  const int k = (int)(e % (2 * s.halo)) - s.halo;
  const Index member = group / s.blocks;
  const Index i = group % s.blocks * s.outputs + (k < 0 ? k : k + s.outputs);
  if (member >= p.members) return;
  halos[e] =
      i >= 0 && i < p.outputs ? vector_get(member_at(x_memory, p.x, member), p.x, i) : zero();
}
