// Sorts the last pass's buckets on chip, and writes the results.
//
// A bucket is a narrow slice of its line's distribution, so its keys are spread almost evenly over
// their range. One radix pass with as many bins as a tile has items then leaves few in each bin,
// and an item finds its rank among those by comparisons. A bucket with a crowded bin takes the
// network instead, and so do the pieces of one that is larger than a tile.

enum { BIN_WORDS = TILE / 2, WORDS_PER_THREAD = ITEMS / 2, CROWDED = 48 };

// What a group finds of its bucket, each as a maximum.
enum { TOP_BIT, BITS_FROM_LOWEST, LOW_KEY, HIGH_KEY, LOW_TIE, HIGH_TIE, FULLEST_BIN, FACTS };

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

FUNCTION unsigned window_of_tie(Position tie) {
  return (unsigned)(tie >> 2 * (sizeof(Position) - 4));
}

FUNCTION unsigned bin_of(Binning binning, Item item) {
  const unsigned bin =
      ((unsigned)(item.key >> binning.window) - binning.low_key) >> binning.key_shift;
  if (!HAS_TIES) return bin;
  const unsigned tie = window_of_tie(item.tie) - binning.low_tie;
  return bin << binning.tie_bits | (binning.tie_bits > 0 ? tie >> binning.tie_shift : 0);
}

#define FOR_OWN_ITEMS(e, count) UNROLL for (int e = 0; e < ITEMS; ++e) if (e * GROUP_SIZE < (count))

// A thread's items past the bucket's count repeat the first.
FUNCTION Binning choose_binning(const Item* items, Key first, int count, LOCAL unsigned* facts) {
  Key differing = 0;
  FOR_OWN_ITEMS(e, count) differing |= items[e].key ^ first;
  max_local(&facts[TOP_BIT], width_of(differing));
  max_local(&facts[BITS_FROM_LOWEST], differing == 0 ? 0 : 65 - width_of(differing & -differing));
  group_barrier();
  const int lowest = (64 - (int)facts[BITS_FROM_LOWEST]) % 64;
  Binning binning;
  binning.window = max((int)facts[TOP_BIT] - 32, lowest);

  unsigned low_key = ~0U, high_key = 0, low_tie = ~0U, high_tie = 0;
  FOR_OWN_ITEMS(e, count) {
    low_key = min(low_key, (unsigned)(items[e].key >> binning.window));
    high_key = max(high_key, (unsigned)(items[e].key >> binning.window));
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
  binning.low_key = ~facts[LOW_KEY];
  binning.low_tie = ~facts[LOW_TIE];
  const int spare = width_of(TILE - 1) - width_of(facts[HIGH_KEY] - binning.low_key);
  binning.key_shift = max(-spare, 0);
  binning.is_exact = spare >= 0 && binning.window == lowest;
  binning.tie_bits = binning.is_exact ? spare : 0;
  binning.tie_shift = max(width_of(facts[HIGH_TIE] - binning.low_tie) - binning.tie_bits, 0);
  return binning;
}

// Turns the bins' counts, of 16 bits each, into their starts.
FUNCTION void find_starts(LOCAL unsigned* bins, LOCAL unsigned* workspace) {
  LOCAL uint4* const own = (LOCAL uint4*)bins + 2 * thread_id();
  const uint4 low = own[0];
  const uint4 high = own[1];
  unsigned words[WORDS_PER_THREAD] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  unsigned sum = 0;
  UNROLL for (int w = 0; w < WORDS_PER_THREAD; ++w) sum += words[w];
  unsigned total;
  unsigned start = sum_before((sum & 0xFFFF) + (sum >> 16), workspace, &total);
  UNROLL for (int w = 0; w < WORDS_PER_THREAD; ++w) {
    const unsigned counts = words[w];
    words[w] = start * 0x10001U + (counts << 16);
    start += counts * 0x10001U >> 16;
  }
  UNROLL for (int k = 0; k < 2; ++k) {
    uint4 starts;
    starts.x = words[4 * k], starts.y = words[4 * k + 1];
    starts.z = words[4 * k + 2], starts.w = words[4 * k + 3];
    own[k] = starts;
  }
  if (thread_id() == 0) bins[BIN_WORDS] = total;
}

FUNCTION void store_rank(Results results, KeyCode code, ResultLine at, Index rank, Item item) {
  if (rank < results.wanted.head) store_result(results, code, at, rank, item);
  if (results.wanted.picks == 0) return;
  unsigned picks = 0;
  UNROLL for (int k = 0; k < MAX_PICKS; ++k) picks |= (unsigned)(results.wanted.ranks[k] == rank)
                                                      << k;
  ROLLED for (int k = 0; k < results.wanted.picks && picks >> k != 0; ++k) {
    if ((picks >> k & 1) != 0) store_result(results, code, at, results.wanted.head + k, item);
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

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void sort_buckets(FIRST_GROUP Segments buckets, Items source, KeyCode code, Results results,
                  GLOBAL char* scratch, GLOBAL char* value_memory, GLOBAL char* index_memory) {
  DECLARE_TILE(tile);
  LOCAL_ARRAY uint4 bin_vectors[BIN_WORDS / 4 + 1];
  LOCAL_ARRAY unsigned facts[FACTS];
  LOCAL_ARRAY unsigned workspace[SUM_WORKSPACE_WORDS];
  let_next_kernel_start();
  wait_for_previous_kernel();
  LOCAL unsigned* const bins = (LOCAL unsigned*)bin_vectors;
  LOCAL const u16* const starts = (LOCAL const u16*)bin_vectors;
  const int thread = thread_id();
  if (is_listed(buckets, scratch, group_id())) {
    const Segment bucket = segment_in(buckets, scratch, group_id());
    const ItemArray array = item_array(scratch, scratch, source, place_of(buckets, bucket));
    const ResultLine at =
        result_line(results, value_memory, index_memory, bucket.node >> buckets.line_bits);
    const int count = bucket.count <= TILE ? (int)bucket.count : 0;
    const Item first = count > 0 ? load_item(array, 0) : last_item();
    Item items[ITEMS];
    UNROLL for (int e = 0; e < ITEMS; ++e) {
      const int k = e * GROUP_SIZE + thread;
      items[e] = k < count ? load_item(array, k) : first;
    }
    uint4 zeros;
    zeros.x = zeros.y = zeros.z = zeros.w = 0;
    bin_vectors[thread] = bin_vectors[GROUP_SIZE + thread] = zeros;
    if (thread < FACTS) facts[thread] = 0;
    group_barrier();

    const Binning binning = choose_binning(items, first.key, count, facts);
    const bool needs_ranks = HAS_TIES || !binning.is_exact;
    unsigned places[ITEMS];  // its bin, and below that its place in the bin
    unsigned fullest = 0;
    FOR_OWN_ITEMS(e, count) {
      const unsigned bin = bin_of(binning, items[e]);
      const int shift = 16 * (bin & 1);
      const bool exists = e * GROUP_SIZE + thread < count;
      const unsigned before = exists ? add_local(&bins[bin / 2], 1U << shift) >> shift & 0xFFFF : 0;
      fullest = max(fullest, before);
      places[e] = bin << 16 | before;
    }
    if (needs_ranks && fullest >= CROWDED) facts[FULLEST_BIN] = CROWDED;
    group_barrier();
    find_starts(bins, workspace);
    group_barrier();
    FOR_OWN_ITEMS(e, count) {
      if (e * GROUP_SIZE + thread < count)
        put_item(tile, starts[places[e] >> 16] + (places[e] & 0xFFFF), items[e]);
    }
    const bool is_binned = bucket.count <= TILE && facts[FULLEST_BIN] < CROWDED;
    group_barrier();

    ROLLED for (int k = thread; k < (is_binned ? count : 0); k += GROUP_SIZE) {
      const Item item = get_item(tile, k);
      int rank = k;
      if (needs_ranks) {
        const unsigned bin = bin_of(binning, item);
        const int end = starts[bin + 1];
        rank = starts[bin];
        ROLLED for (int j = rank; j < end; ++j) {
          const Item other = get_item(tile, j);
          rank += HAS_TIES ? precedes(other, item)
                           : precedes_by_both(item_of(other.key, j), item_of(item.key, k));
        }
      }
      store_rank(results, code, at, bucket.first + rank, item);
    }

    const Index unsorted = is_binned ? 0 : bucket.count;
    ROLLED for (Index done = 0; done < unsorted; done += TILE) {
      const int size = (int)min(unsorted - done, (Index)TILE);
      const int bits = width_of(size - 1);
      ROLLED for (int k = thread; k < max(1 << bits, (int)ITEMS); k += GROUP_SIZE)
          put_item(tile, swizzled(k), k < size ? load_item(array, done + k) : last_item());
      sort_tile(tile, bits, 1 << bits);
      ROLLED for (int k = thread; k < size; k += GROUP_SIZE)
          store_item(array, done + k, get_item(tile, swizzled(k)));
      group_barrier_with_global();
    }
    ROLLED for (Index k = thread; k < unsorted; k += GROUP_SIZE) {
      const Item item = load_item(array, k);
      store_rank(results, code, at, bucket.first + rank_in_pieces(array, unsorted, k, item), item);
    }
    group_barrier();
  }
}
