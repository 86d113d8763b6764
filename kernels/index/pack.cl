// The second pass of a selection: a group lists the chosen places of one tile in local memory, and
// then gives each thread one of them at a time. So only the chosen values are loaded and computed,
// and the stores are coalesced.
//
// Constants: GROUP_SIZE, BATCH.

enum { THREAD_WORDS = SELECTION_TILE_WORDS / GROUP_SIZE };

// Without this, the threads of a dense tile would write to two banks.
FUNCTION int padded(int rank) { return rank + rank / 64 * 2; }

KERNEL(GROUP_SIZE)
void pack(FIRST_GROUP OPERANDS_PARAMETER, GLOBAL const unsigned* bits, GLOBAL const Index* totals,
          GLOBAL char* result, MEMORY_PARAMETERS) {
  BEGIN_PROLOGUE;
  LOCAL_ARRAY unsigned short chosen[SELECTION_TILE + SELECTION_TILE / 32];
  LOCAL_ARRAY unsigned workspace[SUM_WORKSPACE_WORDS];
  wait_for_previous_kernel();

  const Coordinate first = (Coordinate)group_id() * SELECTION_TILE;
  const Index before = first > 0 ? totals[group_id() - 1] : 0;
  unsigned words[THREAD_WORDS];
  unsigned count = 0;
  UNROLL for (int w = 0; w < THREAD_WORDS; ++w) {
    words[w] = bits[first / 32 + thread_id() * THREAD_WORDS + w];
    count += count_ones(words[w]);
  }
  unsigned total;
  int end = (int)(sum_before(count, workspace, &total) + count);
  UNROLL for (int w = THREAD_WORDS - 1; w >= 0; --w) {
    for (unsigned word = words[w]; word != 0;) {
      const int bit = 31 - leading_zeros(word);
      word ^= 1U << bit;
      chosen[padded(--end)] = (unsigned short)((thread_id() * THREAD_WORDS + w) * 32 + bit);
    }
  }
  group_barrier();

  GLOBAL char* const packed = result + before * value_bytes(0);
  // A warp's stores start at a multiple of 32 elements, and so fill their sectors.
  const int start = thread_id() - (int)(before & 31);
  ROLLED for (int step = start; step < (int)total && total > 0; step += BATCH * GROUP_SIZE) {
    Chunks chunks[BATCH];
    UNROLL for (int c = 0; c < BATCH; ++c) {
      const int rank = min(max(step + c * GROUP_SIZE, 0), (int)total - 1);
      load_places(p, memories, first + chosen[padded(rank)], 1, &chunks[c]);
    }
    UNROLL for (int c = 0; c < BATCH; ++c) {
      const int rank = step + c * GROUP_SIZE;
      if ((unsigned)rank >= total) continue;
      const Elements values = values_in(p, &chunks[c], 0);
      store_plainly(packed + rank * value_bytes(0), value_bytes(0), value_of(&values, 0));
    }
  }
}
