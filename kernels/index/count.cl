// Counts keys. A group counts a span of the places in local memory, and then adds its table to the
// result. With more bins than that holds, the table is a cache: the first key to reach a slot keeps
// it, and the others go straight to the result. Frequent keys come early, so they do not queue up
// at one address there.
//
// Constants: GROUP_SIZE, BATCH, HAS_EDGES, IS_CACHED; ARE_BINS_EQUAL: the margin is under 1/4;
// and MAY_CARRY: a count may reach 2^32.

enum {
  SLOT_BITS = 11,
  SLOTS = 1 << SLOT_BITS,  // of the cache, whose tags follow its counts. A tag of 0 is free
  TABLE_WORDS = IS_CACHED ? 2 * SLOTS : LOCAL_BINS,
  HAS_WEIGHTS = VALUES > 1,  // the high words of their sums then follow the low ones
};

// The guess is near one edge, which is loaded only if rounding leaves the side in doubt.
FUNCTION int bin_among_equal(CountSchedule s, GLOBAL const Real* edges, Real value, Real guess) {
  // Adding this leaves the nearest whole number in the low bits, faster than a conversion.
  const Real shift = sizeof(Real) == 4 ? 0x1.8p23f : 0x1.8p52f;
  unsigned words[2];
  real_to_words(guess + shift, words);
  const int edge = (int)(words[0] & 0x3FFFFF);
  const Real excess = guess - (guess + shift - shift);
  bool is_below = excess < 0;
  if (fabs(excess) <= real_from_words(s.margin)) is_below = value < edges[edge];
  return min(edge - (int)is_below, (int)s.bins - 1);
}

FUNCTION int bin_by_search(CountSchedule s, GLOBAL const Real* edges, Real value, Real guess) {
  const Real margin = real_from_words(s.margin);
  int low = (int)fmax(guess - margin, (Real)0);
  int high = min((int)fmin(guess + margin, (Real)(int)s.bins), (int)s.bins - 1);
  while (low < high) {
    const int middle = high - (high - low) / 2;
    const bool is_above = value >= edges[middle];
    low = is_above ? middle : low;
    high = is_above ? high : middle - 1;
  }
  return high;
}

// `bins` if the value has none.
FUNCTION int bin_of(CountSchedule s, GLOBAL const Real* edges, Real last, Real value) {
  const Real first = real_from_words(s.first);
  const bool has_bin = value >= first && value <= last;
  const Real guess = has_bin ? (value - first) * real_from_words(s.scale) : 0.5f;
  const int bin = ARE_BINS_EQUAL ? bin_among_equal(s, edges, value, guess)
                                 : bin_by_search(s, edges, value, guess);
  return has_bin ? bin : (int)s.bins;
}

// Not every device has atomic operations on 64 bits.
FUNCTION void add_count(GLOBAL unsigned* counts, u64 key, unsigned low, unsigned high) {
  const unsigned old = add_global(counts + 2 * key, low);
  if (MAY_CARRY && old + low < old) ++high;
  if (MAY_CARRY && high != 0) add_global(counts + 2 * key + 1, high);
}

FUNCTION void add_weight(LOCAL unsigned* table, int bins, int key, const unsigned* weight) {
  const unsigned old = add_local(table + key, weight[0]);
  add_local(table + bins + key, weight[1] + (old + weight[0] < old ? 1 : 0));
}

// Keys that are a power of two apart get different slots.
FUNCTION unsigned turn_of(unsigned tag) { return tag * 0x9E3779B1U >> (32 - SLOT_BITS); }

FUNCTION void count_key(LOCAL unsigned* table, GLOBAL unsigned* counts, u64 key) {
  if (!IS_CACHED) {
    add_local(table + (int)key, 1);
    return;
  }
  const unsigned tag = (unsigned)(key >> SLOT_BITS) + 1;
  const int slot = ((unsigned)key ^ turn_of(tag)) % SLOTS;
  const unsigned holder = replace_local(table + SLOTS + slot, 0, tag);
  if (holder == 0 || holder == tag) {
    add_local(table + slot, 1);
  } else {
    add_count(counts, key, 1, 0);
  }
}

FUNCTION u64 key_in_slot(LOCAL const unsigned* table, int slot) {
  if (!IS_CACHED) return slot;
  const unsigned tag = table[SLOTS + slot];
  return (u64)(tag - 1) << SLOT_BITS | (slot ^ turn_of(tag));
}

KERNEL(GROUP_SIZE)
void count_keys(FIRST_GROUP OPERANDS_PARAMETER, CountSchedule s, GLOBAL const Real* edges,
                GLOBAL unsigned* counts, MEMORY_PARAMETERS) {
  enum { STEP = GROUP_SIZE * VECTOR };
  BEGIN_PROLOGUE;
  LOCAL_ARRAY unsigned table[TABLE_WORDS + 1];  // the last word has the highest key
  const int slots = IS_CACHED ? SLOTS : (int)s.bins;
  for (int k = thread_id(); k < (IS_CACHED || HAS_WEIGHTS ? 2 : 1) * slots; k += GROUP_SIZE)
    table[k] = 0;
  if (thread_id() == 0) table[TABLE_WORDS] = 0;
  group_barrier();
  wait_for_previous_kernel();

  const Real last = HAS_EDGES ? edges[s.bins] : 0;
  const Coordinate first = (Coordinate)group_id() * (Coordinate)s.span;
  const Coordinate end = first + lesser((Coordinate)s.span, (Coordinate)s.size - first);
  unsigned highest = 0;
  ROLLED for (Coordinate step = first; step < end; step += BATCH * STEP) {
    const Coordinate place = step + thread_id() * VECTOR;
    const int left = (int)lesser(end - place, BATCH * STEP);
    Chunks chunks[BATCH];
    load_batch(p, memories, place, STEP, end, end - step >= BATCH * STEP, chunks);
    UNROLL for (int k = 0; k < BATCH * VECTOR; ++k) {
      const bool exists = k / VECTOR * STEP + k % VECTOR < left;
      const Elements values = values_in(p, &chunks[k / VECTOR], k % VECTOR);
      const unsigned* const words = value_of(&values, 0);
      const u64 key = HAS_EDGES ? (unsigned)bin_of(s, edges, last, real_from_words(words))
                                : join_words(words[0], value_bytes(0) == 8 ? words[1] : 0);
      if (!HAS_EDGES && exists) highest = max(highest, key >> 32 != 0 ? ~0U : (unsigned)key);
      if (!exists || key >= (IS_CACHED ? (u64)s.bins : (unsigned)s.bins)) continue;
      if (HAS_WEIGHTS) add_weight(table, slots, (int)key, value_of(&values, VALUES - 1));
      if (!HAS_WEIGHTS) count_key(table, counts, key);
    }
  }
  if (!HAS_EDGES) max_local(table + TABLE_WORDS, highest);
  group_barrier();

  for (int slot = thread_id(); slot < slots; slot += GROUP_SIZE) {
    const unsigned high = HAS_WEIGHTS ? table[slots + slot] : 0;
    if ((table[slot] | high) != 0) add_count(counts, key_in_slot(table, slot), table[slot], high);
  }
  if (!HAS_EDGES && thread_id() == 0) max_global(counts + 2 * s.bins, table[TABLE_WORDS]);
}
