// Sorts the last pass's buckets on chip, and writes the results.
//
// A bucket is a narrow slice of its line's distribution, so its keys are spread almost evenly over
// their range. One radix pass then leaves few items in each bin, and small networks over
// overlapping windows finish the sort. A bucket with a crowded bin takes the whole network instead,
// and so do the pieces of one that is larger than a tile.

enum { BINS_PER_THREAD = 8, BINS = BINS_PER_THREAD * GROUP_SIZE, CROWDED = 120 };

// What a group finds of its bucket, each as a maximum.
enum { TOP_BIT, BITS_FROM_LOWEST, LOW_KEY, HIGH_KEY, LOW_TIE, HIGH_TIE, LAST_IN_BIN, FACTS };

// A bin is some bits of the key, less their least value. If the keys need few, the tie's follow.
typedef struct {
  int window;  // the lowest of 32 bits of the key, above which no two keys differ
  unsigned low_key;
  int key_shift;
  int tie_bits;
  unsigned low_tie;
  int tie_shift;
  bool is_exact;  // the keys of a bin are equal
} Binning;

FUNCTION int width_of(u64 bits) {
  const unsigned high = (unsigned)(bits >> 32);
  return high != 0 ? 64 - leading_zeros(high) : 32 - leading_zeros((unsigned)bits);
}

// Under 2^31.
FUNCTION unsigned window_of_tie(Position tie) {
  return (unsigned)(tie >> 2 * (sizeof(Position) - 4));
}

FUNCTION unsigned bin_of(Binning binning, Item item) {
  const unsigned key = (unsigned)(item.key >> binning.window) - binning.low_key;
  // Equal keys with no ties are spread out too, as atomic operations on one word take turns.
  const unsigned tie = HAS_TIES ? (window_of_tie(item.tie) - binning.low_tie) >> binning.tie_shift
                                : thread_id() & ((1U << binning.tie_bits) - 1);
  return (key >> binning.key_shift << binning.tie_bits) + tie;
}

// The thread's items, in whole batches of four. Those past the bucket's count repeat its last.
#define FOR_OWN_ITEMS(e, count)                                                                    \
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) if (e % 4 == 0 && e * GROUP_SIZE >= (count)) break; \
  else

// `any` is one of the bucket's keys.
FUNCTION Binning choose_binning(const Item* items, Key any, int count, LOCAL unsigned* facts) {
  Key differing = 0;
  FOR_OWN_ITEMS(e, count) differing |= items[e].key ^ any;
  if (sizeof(Key) == 8) max_local(&facts[TOP_BIT], width_of(differing));
  max_local(&facts[BITS_FROM_LOWEST], differing == 0 ? 0 : 65 - width_of(differing & -differing));
  if (sizeof(Key) == 8) group_barrier();
  const int top = sizeof(Key) == 8 ? max((int)facts[TOP_BIT] - 32, 0) : 0;

  unsigned low_key = ~0U, high_key = 0, low_tie = ~0U, high_tie = 0;
  FOR_OWN_ITEMS(e, count) {
    low_key = min(low_key, (unsigned)(items[e].key >> top));
    high_key = max(high_key, (unsigned)(items[e].key >> top));
    low_tie = min(low_tie, window_of_tie(items[e].tie));
    high_tie = max(high_tie, window_of_tie(items[e].tie));
  }
  max_local(&facts[LOW_KEY], ~low_key);
  max_local(&facts[HIGH_KEY], high_key);
  if (HAS_TIES) {
    max_local(&facts[LOW_TIE], ~low_tie);
    max_local(&facts[HIGH_TIE], high_tie);
  }
  group_barrier();
  Binning binning;
  binning.window = top;
  binning.low_key = ~facts[LOW_KEY];
  binning.low_tie = ~facts[LOW_TIE];
  // The keys all end in the same `lowest` bits.
  const int lowest = (64 - (int)facts[BITS_FROM_LOWEST]) % 64;
  const int idle = max(lowest - top, 0);
  const int spare = width_of(BINS - 1) + idle - width_of(facts[HIGH_KEY] - binning.low_key);
  binning.key_shift = idle + max(-spare, 0);
  binning.is_exact = spare >= 0 && lowest >= top;
  binning.tie_bits = binning.is_exact ? spare : 0;
  binning.tie_shift = max(width_of(facts[HIGH_TIE] - binning.low_tie) - binning.tie_bits, 0);
  return binning;
}

// Turns the bins' counts into their starts.
FUNCTION void find_starts(LOCAL uint4* bins, LOCAL unsigned* sums) {
  uint4 low = bins[2 * thread_id()];
  uint4 high = bins[2 * thread_id() + 1];
  unsigned ends[BINS_PER_THREAD] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  UNROLL_A_LOT for (int k = 1; k < BINS_PER_THREAD; ++k) ends[k] += ends[k - 1];
  unsigned total;
  const unsigned start = sum_before(ends[BINS_PER_THREAD - 1], sums, &total);
  low.x = start, low.y = start + ends[0], low.z = start + ends[1], low.w = start + ends[2];
  high.x = start + ends[3], high.y = start + ends[4], high.z = start + ends[5],
  high.w = start + ends[6];
  bins[2 * thread_id()] = low;
  bins[2 * thread_id() + 1] = high;
}

// Sorts a tile whose items are out of order only within runs of up to `run`. It is an odd-even
// transposition sort of blocks of 8, which takes a round for each block that a run can touch.
FUNCTION void sort_runs(ItemTile tile, int count, int run) {
  const int rounds = run > 1 ? (run + 14) / 8 : 0;
  ROLLED for (int round = 0; round < rounds; ++round) {
    const int shift = round % 2 * 8;
    const int first = thread_id() * ITEMS + shift;
    if (first + shift < count) {
      const unsigned halves[2] = {swizzled(first), swizzled(first + 8)};
      Item items[ITEMS];
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) items[e] = get_item(tile, halves[e / 8] ^ e % 8);
      sort_in_registers(items, round == 0 ? 0 : 3, 4);
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) put_item(tile, halves[e / 8] ^ e % 8, items[e]);
    }
    group_barrier();
  }
}

// The rank of item k among sorted pieces of a tile each.
FUNCTION Index rank_in_pieces(ItemArray pieces, Index count, Index k, Item item) {
  Index rank = k % TILE;
  for (Index first = 0; first < count; first += TILE) {
    const bool is_earlier = first < k;
    int low = 0;
    int high = first == k - k % TILE ? 0 : (int)min(count - first, (Index)TILE);
    while (low < high) {
      const int middle = (low + high) / 2;
      const Item other = load_item(pieces, first + middle);
      if (is_earlier ? !precedes(item, other) : precedes(other, item)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low;
  }
  return rank;
}

// Leaves a bucket that fits the tile sorted there. A larger one becomes sorted pieces in memory.
FUNCTION void sort_by_network(ItemTile tile, ItemArray array, Index count) {
  ROLLED for (Index done = 0; done < count; done += TILE) {
    const int size = (int)min(count - done, (Index)TILE);
    const int bits = width_of(size - 1);
    ROLLED for (int k = thread_id(); k < max(1 << bits, (int)ITEMS); k += GROUP_SIZE)
        put_item(tile, swizzled(k), k < size ? load_item(array, done + k) : last_item());
    sort_tile(tile, bits, 1 << bits);
    ROLLED for (int k = thread_id(); k < size && count > TILE; k += GROUP_SIZE)
        store_item(array, done + k, get_item(tile, swizzled(k)));
    group_barrier_with_global();
  }
}

FUNCTION void store_pieces(Results results, KeyCode code, ResultLine at, ItemArray pieces,
                           Segment bucket) {
  ROLLED for (Index k = thread_id(); k < bucket.count; k += GROUP_SIZE) {
    const Item item = load_item(pieces, k);
    const Index rank = bucket.first + rank_in_pieces(pieces, bucket.count, k, item);
    if (rank < results.wanted.head) store_result(results, code, at, rank, item);
    ROLLED for (int pick = 0; pick < results.wanted.picks; ++pick) {
      if (rank_of_pick(results.wanted, pick) == rank)
        store_result(results, code, at, results.wanted.head + pick, item);
    }
  }
}

FUNCTION void store_tile(Results results, KeyCode code, ResultLine at, ItemTile tile,
                         Segment bucket) {
  const int in_head = (int)min(max(results.wanted.head - bucket.first, (Index)0), bucket.count);
  ResultLine own = at;
  own.values += (bucket.first + thread_id()) * KEY_BYTES;
  own.indices += bucket.first + thread_id();
  Item items[ITEMS];
  FOR_OWN_ITEMS(e, in_head)
  items[e] = get_item(tile, swizzled(thread_id()) ^ swizzled(e * GROUP_SIZE));
  FOR_OWN_ITEMS(e, in_head) {
    if (e * GROUP_SIZE < in_head - thread_id())
      store_result(results, code, own, e * GROUP_SIZE, items[e]);
  }
  if (thread_id() >= results.wanted.picks) return;
  const Index k = rank_of_pick(results.wanted, thread_id()) - bucket.first;
  if (k >= 0 && k < bucket.count)
    store_result(results, code, at, results.wanted.head + thread_id(),
                 get_item(tile, swizzled((unsigned)k)));
}

RESIDENT_KERNEL(GROUP_SIZE, 4)
void sort_buckets(FIRST_GROUP Segments buckets, Items source, KeyCode code, Results results,
                  GLOBAL char* workspace, GLOBAL char* value_memory, GLOBAL char* index_memory) {
  DECLARE_TILE(tile);
  LOCAL_ARRAY uint4 bin_vectors[(BINS + GROUP_SIZE) / 4];  // the last take items that are not there
  LOCAL_ARRAY unsigned facts[FACTS];
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  LOCAL unsigned* const bins = (LOCAL unsigned*)bin_vectors;
  const int thread = thread_id();
  uint4 zeros;
  zeros.x = zeros.y = zeros.z = zeros.w = 0;
  bin_vectors[thread] = bin_vectors[GROUP_SIZE + thread] = zeros;
  bins[BINS + thread] = 0;
  if (thread < FACTS) facts[thread] = 0;
  let_next_kernel_start();
  wait_for_previous_kernel();
  if (is_listed(buckets, workspace, group_id())) {
    const Segment bucket = segment_in(buckets, workspace, group_id());
    const ItemArray array = item_array(workspace, workspace, source, place_of(buckets, bucket));
    const bool fits = bucket.count <= TILE;
    const int count = fits ? (int)bucket.count : 0;
    const int left = count - thread;
    const Key any = count > 0 ? load_key(array.keys, 0) : 0;
    Item items[ITEMS];
    FOR_OWN_ITEMS(e, count)
    items[e] = load_item(array, (unsigned)min(e * GROUP_SIZE + thread, count - 1));
    group_barrier();

    const Binning binning = choose_binning(items, any, count, facts);
    unsigned places[ITEMS];  // the bin, and below that the place in it
    unsigned last = 0;
    FOR_OWN_ITEMS(e, count) {
      const unsigned bin = e * GROUP_SIZE < left ? bin_of(binning, items[e]) : BINS + thread;
      const unsigned before = add_local(&bins[bin], e * GROUP_SIZE < left);
      last = max(last, before);
      places[e] = (bin << 16) + before;
    }
    max_local(&facts[LAST_IN_BIN], last);
    group_barrier();
    find_starts(bin_vectors, sums);
    const int run = HAS_TIES || !binning.is_exact ? (int)facts[LAST_IN_BIN] + 1 : 1;
    group_barrier();
    FOR_OWN_ITEMS(e, count) {
      const unsigned k = bins[places[e] >> 16] + (places[e] & 0xFFFF);
      const bool exists = e * GROUP_SIZE < left;
      put_item(tile, swizzled(exists ? k : e * GROUP_SIZE + thread),
               exists ? items[e] : last_item());
    }
    group_barrier();

    sort_runs(tile, count, run < CROWDED ? run : 1);
    sort_by_network(tile, array, fits && run < CROWDED ? 0 : bucket.count);
    const ResultLine at =
        result_line(results, value_memory, index_memory, bucket.node >> buckets.line_bits);
    if (fits) {
      store_tile(results, code, at, tile, bucket);
    } else {
      store_pieces(results, code, at, array, bucket);
    }
    group_barrier();
  }
}
