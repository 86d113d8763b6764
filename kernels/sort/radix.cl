// A pass of a stable radix sort, from the lowest digit up. One kernel counts each tile's digits,
// and another moves its items, so no group waits for another. Neighbouring tiles are moved at the
// same time, and the cache joins their short runs into whole sectors.
//
// GROUP_SIZE is 256, so a thread has one digit's count. A tie has 4 bytes.

// A strip is 256 neighbouring items of a tile, which 16 threads take 16 at a time.
enum { STRIP_THREADS = 16, STRIPS = GROUP_SIZE / STRIP_THREADS };

// In a strip's word for a digit, each thread has a bit, and the count is above those.
enum { ONE_ITEM = 1 << STRIP_THREADS };

FUNCTION unsigned digit_of(RadixPass pass, Key key) {
  return (unsigned)(key >> (int)pass.shift) & (unsigned)pass.mask;
}

// The counts of one digit in each tile of a line, and then their total.
FUNCTION GLOBAL unsigned* counts_of_digit(RadixPass pass, GLOBAL char* workspace, Index digit) {
  return (GLOBAL unsigned*)(workspace + pass.counts) + digit * (pass.tiles + 1);
}

KERNEL(GROUP_SIZE)
void count_tile(FIRST_GROUP SOURCE_PARAMETER, RadixPass pass, KeyCode code, GLOBAL char* workspace,
                SOURCE_MEMORIES) {
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  BEGIN_SOURCE;
  const int thread = thread_id();
  counts[thread] = 0;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index line = group_id() / (unsigned)pass.tiles;
  const Index tile = group_id() % (unsigned)pass.tiles;
  const int left = (int)min(pass.length - tile * TILE, (Index)TILE) - thread;
  Key keys[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] =
      source_bits(line * pass.length + tile * TILE + thread, e * GROUP_SIZE, e * GROUP_SIZE < left);
  if (pass.shift == 0) {
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] = key_of(keys[e], code);
  }
  group_barrier();
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    if (e * GROUP_SIZE < left) add_local(&counts[digit_of(pass, keys[e])], 1);
  }
  group_barrier();
  counts_of_digit(pass, workspace, line * GROUP_SIZE + thread)[tile] = counts[thread];
}

// With over FEW_TILES, a group for each digit of each line turns its counts into running sums.
KERNEL(GROUP_SIZE)
void sum_tiles(FIRST_GROUP RadixPass pass, GLOBAL char* workspace) {
  enum { EACH = 8 };
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  let_next_kernel_start();
  wait_for_previous_kernel();
  GLOBAL unsigned* const counts = counts_of_digit(pass, workspace, group_id());
  const int tiles = (int)pass.tiles;
  unsigned carry = 0;
  ROLLED for (int done = 0; done < tiles; done += GROUP_SIZE * EACH) {
    const int first = done + thread_id() * EACH;
    unsigned own[EACH];
    unsigned sum = 0;
    UNROLL_A_LOT for (int k = 0; k < EACH; ++k) sum += own[k] =
        first + k < tiles ? counts[first + k] : 0;
    unsigned total;
    unsigned before = carry + sum_before(sum, sums, &total);
    carry += total;
    UNROLL_A_LOT for (int k = 0; k < EACH; before += own[k++]) {
      if (first + k < tiles) counts[first + k] = before;
    }
    group_barrier();
  }
  if (thread_id() == 0) counts[tiles] = carry;
}

// Where a tile's first item with the thread's digit goes.
FUNCTION unsigned first_target(RadixPass pass, GLOBAL const unsigned* counts, int tile,
                               LOCAL unsigned* sums) {
  unsigned earlier = 0;
  unsigned all = 0;
  if (pass.tiles > FEW_TILES) {
    earlier = counts[tile];
    all = counts[pass.tiles];
  } else {
    UNROLL_A_LITTLE for (int k = 0; k < (int)pass.tiles; ++k) {
      earlier += k < tile ? counts[k] : 0;
      all += counts[k];
    }
  }
  unsigned total;
  return sum_before(all, sums, &total) + earlier;
}

// A group orders a tile by digit in local memory, first its keys and then its ties. With a negative
// `tie_offset` those are the positions, and with a negative `target.keys` no key is written.
RESIDENT_KERNEL(GROUP_SIZE, 4)
void move_tile(FIRST_GROUP SOURCE_PARAMETER, RadixPass pass, KeyCode code, Index tie_offset,
               Items target, GLOBAL char* tie_memory, GLOBAL char* workspace,
               GLOBAL char* target_keys, GLOBAL char* target_ties, SOURCE_MEMORIES) {
  LOCAL_ARRAY unsigned words[TILE];         // those of the strips, and then the ordered items
  LOCAL_ARRAY unsigned shifts[GROUP_SIZE];  // from a place in the tile to a position in the line
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int thread = thread_id();
  const unsigned bit = 1U << thread % STRIP_THREADS;
  const int start = thread / STRIP_THREADS * GROUP_SIZE + thread % STRIP_THREADS;
  LOCAL unsigned* const strip = words + thread / STRIP_THREADS * GROUP_SIZE;
  const Index line = group_id() / (unsigned)pass.tiles;
  const int tile = group_id() % (unsigned)pass.tiles;
  const Index origin = line * pass.length;
  const Index done = (Index)tile * TILE;
  const int count = (int)min(pass.length - done, (Index)TILE);
  Key keys[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] =
      source_bits(origin + done + start, e * STRIP_THREADS, start + e * STRIP_THREADS < count);
  UNROLL_A_LOT for (int s = 0; s < STRIPS; ++s) words[s * GROUP_SIZE + thread] = 0;
  const unsigned next =
      first_target(pass, counts_of_digit(pass, workspace, line * GROUP_SIZE + thread), tile, sums);
  if (pass.shift == 0) {
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] = key_of(keys[e], code);
  }
  // The places past the end get the last digit, and so stay there.
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] =
      start + e * STRIP_THREADS < count ? keys[e] : last_item().key;
  group_barrier();

  // A word shows which threads have its digit in this step, whatever order they came in.
  unsigned ranks[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    LOCAL unsigned* const word = strip + digit_of(pass, keys[e]);
    add_local(word, ONE_ITEM + bit);
    group_barrier();
    const unsigned seen = *word;
    ranks[e] = seen / ONE_ITEM - count_ones(seen & (ONE_ITEM - bit));
    group_barrier();
    add_local(word, -bit);
  }
  group_barrier();

  unsigned own = 0;
  UNROLL_A_LOT for (int s = 0; s < STRIPS; ++s) own += words[s * GROUP_SIZE + thread] / ONE_ITEM;
  unsigned total;
  unsigned place = sum_before(own, sums, &total);
  shifts[thread] = next - place;
  UNROLL_A_LOT for (int s = 0; s < STRIPS; ++s) {
    const unsigned in_strip = words[s * GROUP_SIZE + thread] / ONE_ITEM;
    words[s * GROUP_SIZE + thread] = place;
    place += in_strip;
  }
  group_barrier();
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) ranks[e] += strip[digit_of(pass, keys[e])];
  group_barrier();
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) words[ranks[e]] = keys[e];

  Position ties[ITEMS];
  GLOBAL const Position* const stored =
      (GLOBAL const Position*)(tie_memory + tie_offset) + origin + done + start;
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    const int k = e * STRIP_THREADS;
    ties[e] =
        HAS_TIES && tie_offset >= 0 && start + k < count ? stored[k] : (Position)done + start + k;
  }
  group_barrier();

  unsigned targets[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    const int k = e * GROUP_SIZE + thread;
    const Key key = words[k];
    targets[e] = shifts[digit_of(pass, key)] + k;
    if (k < count && target.keys >= 0)
      store_key(target_keys + target.keys + origin * KEY_BYTES, targets[e],
                pass.decodes ? decoded(key, code) : key);
  }
  group_barrier();
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    if (HAS_TIES) words[ranks[e]] = ties[e];
  }
  group_barrier();
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    const int k = e * GROUP_SIZE + thread;
    if (!HAS_TIES || k >= count) continue;
    if (pass.writes_indices) {
      ((GLOBAL Index*)(target_ties + target.ties) + origin)[targets[e]] = words[k];
    } else {
      ((GLOBAL Position*)(target_ties + target.ties) + origin)[targets[e]] = words[k];
    }
  }
}
