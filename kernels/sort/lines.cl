// Sorts lines that fit a tile. Each is padded to 2^bits items, and a group has as many as it holds.

KERNEL(GROUP_SIZE)
void sort_lines(FIRST_GROUP SOURCE_PARAMETER, Index lines, int length, int bits, KeyCode code,
                Results results, GLOBAL char* value_memory, GLOBAL char* index_memory,
                SOURCE_MEMORIES) {
  DECLARE_TILE(tile);
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index first_line = (Index)group_id() * (TILE >> bits);
  const int own_lines = (int)min(lines - first_line, (Index)(TILE >> bits));
  const int mask = (1 << bits) - 1;

  Key elements[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    const int k = e * GROUP_SIZE + thread_id();
    elements[e] = source_bits(first_line * length, (k >> bits) * length + (k & mask),
                              k >> bits < own_lines && (k & mask) < length);
  }
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    const int k = e * GROUP_SIZE + thread_id();
    const Key key = (k & mask) < length ? key_of(elements[e], code) : last_item().key;
    put_item(tile, swizzled(k), item_of(key, k & mask));
  }
  sort_tile(tile, bits, own_lines << bits);

  const ResultLine at = result_line(results, value_memory, index_memory, first_line);
  const int head = (int)results.wanted.head;
  const int picks = (int)results.wanted.picks;
  if (head > 0) {
    UNROLL_A_LITTLE for (int k = thread_id(); k < own_lines << bits; k += GROUP_SIZE) {
      const Item item = get_item(tile, swizzled(k));
      if ((k & mask) < head)
        store_result(results, code, at, (k >> bits) * (head + picks) + (k & mask), item);
    }
  }
  ROLLED for (int k = thread_id(); k < own_lines * picks; k += GROUP_SIZE) {
    const int line = k / picks;
    const int rank = (int)rank_of_pick(results.wanted, k % picks);
    store_result(results, code, at, k + (line + 1) * head,
                 get_item(tile, swizzled((line << bits) + rank)));
  }
}
