// The products of full rectangles with short columns.
//
// A panel of whole columns is one run of memory. A group copies it to the local buffer, so the
// loads are whole and aligned whatever the columns' length. For row sums a member is one panel.
//
// Constants: GROUP_SIZE, BUFFER_SIZE, BY_ROWS, THREADS_PER_OUTPUT.

KERNEL(GROUP_SIZE)
void multiply_panels(FIRST_GROUP ProductArguments p, PanelSchedule s, GLOBAL char* a_memory,
                     GLOBAL char* x_memory, GLOBAL char* y_memory, GLOBAL char* alpha_memory,
                     GLOBAL char* beta_memory, GLOBAL Value* no_scratch) {
  LOCAL_ARRAY Value buffer[BUFFER_SIZE] __attribute__((aligned(128)));

  const unsigned member = p.members > 1 ? group_id() / s.panels : 0;
  const Index first_output = (Index)(group_id() - member * s.panels) * s.outputs;
  const int outputs = (int)smaller(s.outputs, p.outputs - first_output);
  const int pitch = (int)p.shape.pitch;
  const Value alpha = load_scalar(alpha_memory, p.alpha, member);
  const Value beta = load_scalar(beta_memory, p.beta, member);
  const int terms = is_zero(alpha) ? 0 : (int)(BY_ROWS ? p.shape.columns : p.shape.rows);
  const int size = terms == 0 ? 0 : ((BY_ROWS ? terms : outputs) - 1) * pitch + (int)p.shape.rows;
  GLOBAL char* const y = vector_from(member_at(y_memory, p.y, member), p.y, first_output);

  const ThreadSet group = whole_group();
  const int a = copy_run(buffer, 0, matrix_at(a_memory, p.a, member) + first_output * pitch,
                         A_POLICY, size, group);
  const int x =
      copy_vector(buffer, s.x_start, member_at(x_memory, p.x, member), p.x, X_POLICY, terms, group);
  int old_y = 0;
  if (!is_zero(beta)) old_y = copy_vector(buffer, s.y_start, y, p.y, Y_POLICY, outputs, group);
  wait_for_copies();

  ROLLED for (int first = 0; first < outputs; first += GROUP_SIZE / THREADS_PER_OUTPUT) {
    const int i = first + thread_id() / THREADS_PER_OUTPUT;
    const Value sum =
        sum_together(buffer, a + (BY_ROWS ? i : i * pitch), BY_ROWS ? pitch : 1, x,
                     i < outputs ? terms : 0, BY_ROWS ? p.terms.rows : p.terms.columns,
                     THREADS_PER_OUTPUT, buffer + BUFFER_SIZE - GROUP_SIZE);
    if (thread_id() % THREADS_PER_OUTPUT == 0 && i < outputs) {
      vector_set(y, p.y, Y_POLICY, i,
                 add_scaled(alpha, sum, scaled_buffered_y(beta, buffer, old_y + i)));
    }
  }
}
