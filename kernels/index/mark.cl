// The first pass of a selection: a group computes the predicate on one tile, and stores it as bits,
// with their count.
//
// A thread's loads are coalesced, so the 32 bits that it collects are of chunks that lie far apart.
// They are put in order through local memory.
//
// Constants: GROUP_SIZE, BATCH.

enum { CHUNKS_IN_WORD = 32 / VECTOR };

// Keeps the reads of collected words in different banks.
FUNCTION int padded(int slot) { return slot + slot / 32; }

// The bits of the tile's chunks slot, slot + SELECTION_TILE_WORDS, ...
FUNCTION unsigned collect(Operands p, const Memory* memories, Coordinate first, Coordinate size,
                          int slot) {
  enum { STEP = SELECTION_TILE_WORDS * VECTOR };
  unsigned word = 0;
  ROLLED for (int done = 0; done < CHUNKS_IN_WORD; done += BATCH) {
    Chunks chunks[BATCH];
    load_batch(p, memories, first + slot * VECTOR + done * STEP, STEP, size,
               size - first >= SELECTION_TILE, chunks);
    unsigned found = 0;
    UNROLL for (int k = 0; k < BATCH * VECTOR; ++k) {
      const Elements values = values_in(p, &chunks[k / VECTOR], k % VECTOR);
      found |= value_of(&values, 0)[0] << k;
    }
    word |= found << done * VECTOR;
  }
  return word;
}

FUNCTION unsigned word_in_order(LOCAL const unsigned* collected, int number) {
  const int first = number * CHUNKS_IN_WORD;
  const int shift = first / SELECTION_TILE_WORDS * VECTOR;
  unsigned word = 0;
  UNROLL for (int c = 0; c < CHUNKS_IN_WORD; ++c) {
    const unsigned given = collected[padded(first % SELECTION_TILE_WORDS) + c];
    word |= (given >> shift & ((1U << VECTOR) - 1)) << c * VECTOR;
  }
  return word;
}

KERNEL(GROUP_SIZE)
void mark(FIRST_GROUP OPERANDS_PARAMETER, Index size, GLOBAL unsigned* bits, GLOBAL Index* counts,
          MEMORY_PARAMETERS) {
  BEGIN_PROLOGUE;
  LOCAL_ARRAY unsigned collected[SELECTION_TILE_WORDS + SELECTION_TILE_WORDS / 32];
  LOCAL_ARRAY unsigned workspace[SUM_WORKSPACE_WORDS];
  wait_for_previous_kernel();

  const Coordinate first = (Coordinate)group_id() * SELECTION_TILE;
  ROLLED for (int slot = thread_id(); slot < SELECTION_TILE_WORDS; slot += GROUP_SIZE) {
    collected[padded(slot)] = collect(p, memories, first, (Coordinate)size, slot);
  }
  group_barrier();
  unsigned count = 0;
  ROLLED for (int number = thread_id(); number < SELECTION_TILE_WORDS; number += GROUP_SIZE) {
    const Coordinate left = (Coordinate)size - first - 32 * number;
    const unsigned present = left >= 32 ? ~0U : left > 0 ? (1U << (int)left) - 1 : 0;
    const unsigned word = word_in_order(collected, number) & present;
    bits[first / 32 + number] = word;
    count += count_ones(word);
  }
  unsigned total;
  sum_before(count, workspace, &total);
  if (thread_id() == 0) counts[group_id()] = total;
}
