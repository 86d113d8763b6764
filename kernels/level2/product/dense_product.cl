// Any product of full rectangles. If there are several chunks, add_chunks adds their sums in order.

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void sum_chunks(FIRST_GROUP ProductArguments p, DenseSchedule s, GLOBAL char* a_memory,
                GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                GLOBAL char* beta_memory, GLOBAL Value* scratch) {
  LOCAL_ARRAY Value group_sums[GROUP_SIZE * SUMS_PER_THREAD];
  sum_chunk(p, s, group_id(), a_memory, x_memory, y_memory, alpha_memory, beta_memory, scratch,
            group_sums);
}

// Folds `size` sums onto the first `outputs`. Both are powers of two.
FUNCTION void fold_sums(LOCAL Value* sums, int size, int outputs) {
  group_barrier();
  ROLLED for (int kept = size / 2; kept >= outputs; kept /= 2) {
    ROLLED for (int k = thread_id(); k < kept; k += GROUP_SIZE) {
      sums[k] = add(sums[k], sums[k + kept]);
    }
    group_barrier();
  }
}

KERNEL(GROUP_SIZE)
void add_chunks(FIRST_GROUP ProductArguments p, DenseSchedule s, GLOBAL char* a_memory,
                GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                GLOBAL char* beta_memory, GLOBAL Value* scratch) {
  LOCAL_ARRAY Value group_sums[GROUP_SIZE];

  const unsigned member = group_id() / s.finishing_groups;
  const int outputs = 1 << s.finish_shift;
  const int slice = thread_id() >> s.finish_shift;
  const Index i =
      (Index)(group_id() % s.finishing_groups) * outputs + (thread_id() & (outputs - 1));
  const bool writes = slice == 0 && i < p.outputs;
  const Index pitch =
      (Index)s.blocks * (BY_ROWS ? RUN << s.down_shift : COLUMNS * GROUP_SIZE >> s.down_shift);
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  GLOBAL char* const y = member_at(y_memory, p.y, member);
  const Value scaled_y =
      writes ? scaled_output(load_scalar(beta_memory, p.beta, member), y, p.y, i) : zero();

  wait_for_previous_kernel();
  group_sums[thread_id()] =
      add_slice(scratch + ((Index)member * s.chunks + slice) * pitch + i, pitch,
                i < p.outputs ? (int)s.chunks - slice : 0, GROUP_SIZE >> s.finish_shift);
  fold_sums(group_sums, GROUP_SIZE, outputs);
  if (writes) vector_set(y, p.y, Y_POLICY, i, add_scaled(alpha, group_sums[thread_id()], scaled_y));
}
