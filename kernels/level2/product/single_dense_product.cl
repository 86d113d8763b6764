// The product of one full rectangle in one chunk. Such a call is short, so compiling out the batch
// and the chunks saves 5% of it.
//
// Constants: DOWN_SHIFT, or -1 to take the argument's.

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void multiply_single(FIRST_GROUP SingleProduct single, GLOBAL char* a_memory, GLOBAL char* x_memory,
                     GLOBAL char* y_memory, GLOBAL char* alpha_memory, GLOBAL char* beta_memory) {
  LOCAL_ARRAY Value group_sums[GROUP_SIZE * SUMS_PER_THREAD];

  const ProductArguments p = {
      {single.rows, single.columns, single.rows, single.columns, single.pitch, 0},
      {BY_ROWS ? single.sum : SUM_NONE, BY_ROWS ? SUM_NONE : single.sum, DIAGONAL_NONE},
      BY_ROWS ? single.rows : single.columns,
      1,
      single_place(single.a_offset, 1, 0),
      single_place(single.x.offset, single.x.step, single.narrow_x),
      single_place(single.y.offset, single.y.step, single.narrow_y),
      single_scalar(single.alpha),
      single_scalar(single.beta)};
  const DenseSchedule s = {(int)(BY_ROWS ? single.columns : single.rows),   0, 1,
                           DOWN_SHIFT < 0 ? single.down_shift : DOWN_SHIFT, 0, 0};
  sum_chunk(p, s, group_id(), a_memory, x_memory, y_memory, alpha_memory, beta_memory, 0,
            group_sums);
}
