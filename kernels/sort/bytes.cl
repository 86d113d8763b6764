// Sorts keys of one byte that have no ties, by counting them. GROUP_SIZE is 256, so a thread has
// one key's count. A line has `parts` groups, which take its tiles in turn.

FUNCTION GLOBAL unsigned* total_of(GLOBAL char* totals, Index line, Key key) {
  return (GLOBAL unsigned*)totals + line * GROUP_SIZE + key;
}

KERNEL(GROUP_SIZE)
void clear_totals(FIRST_GROUP Index totals, GLOBAL char* workspace) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  *total_of(workspace + totals, group_id(), thread_id()) = 0;
}

KERNEL(GROUP_SIZE)
void count_bytes(FIRST_GROUP SOURCE_PARAMETER, Index length, unsigned parts, KeyCode code,
                 Index totals, GLOBAL char* workspace, SOURCE_MEMORIES) {
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  BEGIN_SOURCE;
  const int thread = thread_id();
  counts[thread] = 0;
  let_next_kernel_start();
  wait_for_previous_kernel();
  group_barrier();
  const Index line = group_id() / parts;
  for (Index done = (Index)(group_id() % parts) * TILE; done < length;
       done += (Index)parts * TILE) {
    const int left = (int)min(length - done, (Index)TILE) - thread;
    Key elements[ITEMS];
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) elements[e] =
        source_bits(line * length + done + thread, e * GROUP_SIZE, e * GROUP_SIZE < left);
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
      if (e * GROUP_SIZE < left) add_local(&counts[elements[e]], 1);
    }
  }
  group_barrier();
  add_global(total_of(workspace + totals, line, encoded(thread, code)), counts[thread]);
}

FUNCTION Key key_of_rank(LOCAL const unsigned* starts, unsigned rank) {
  Key key = 0;
  UNROLL_A_LOT for (int step = GROUP_SIZE / 2; step > 0; step /= 2) key +=
      starts[key + step] <= rank ? step : 0;
  return key;
}

KERNEL(GROUP_SIZE)
void write_bytes(FIRST_GROUP Index length, unsigned parts, KeyCode code, Index value_offset,
                 Index totals, GLOBAL char* workspace, GLOBAL char* value_memory) {
  LOCAL_ARRAY unsigned starts[GROUP_SIZE];
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index line = group_id() / parts;
  unsigned total;
  starts[thread_id()] = sum_before(*total_of(workspace + totals, line, thread_id()), sums, &total);
  group_barrier();
  GLOBAL char* const values = value_memory + value_offset + line * length;
  for (Index done = (Index)(group_id() % parts) * TILE; done < length;
       done += (Index)parts * TILE) {
    const unsigned end = (unsigned)min(done + TILE, length);
    const Key first = key_of_rank(starts, (unsigned)done);
    const bool is_one_run = first == GROUP_SIZE - 1 || starts[first + 1] >= end;
    for (unsigned rank = (unsigned)done + thread_id(); rank < end; rank += GROUP_SIZE)
      store_key(values, rank, decoded(is_one_run ? first : key_of_rank(starts, rank), code));
  }
}
