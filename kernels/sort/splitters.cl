// Takes the splitters of every pass from the sorted sample, and clears the passes' counts. A
// thread has one border between two final buckets.
//
// A node's splitters form a binary tree, with the children of entry j at 2j and 2j + 1. Keys that
// equal a splitter go below it, unless they are common: then their ties share them out.

// The first of the sample's keys in [low, high) that follows `key`, or that equals it if
// `or_equal`.
FUNCTION Index first_after(GLOBAL const char* keys, Index low, Index high, Key key, bool or_equal) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const Key other = load_key(keys, middle);
    if (other > key || (or_equal && other == key)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// For key k of the sample, in a node whose own are [first, end).
FUNCTION Position tie_of_splitter(Sample sample, GLOBAL const char* workspace, Index k, Index first,
                                  Index end, Index reach) {
  GLOBAL const char* const keys = workspace + sample.keys;
  const Key key = load_key(keys, k);
  if (load_key(keys, k - reach) != key && load_key(keys, k + reach) != key) return last_item().tie;
  if (HAS_TIES) {
    const Index stratum = ((GLOBAL const Index*)(workspace + sample.strata))[k];
    return (Position)sampled_position(sample, k >> sample.bits, stratum);
  }
  // Items with no ties draw random ones of 31 bits.
  const Index low = first_after(keys, first, k, key, true);
  return (Position)(((k - low) << 31) / (first_after(keys, k, end, key, false) - low));
}

KERNEL(GROUP_SIZE)
void choose_splitters(FIRST_GROUP Sample sample, Splitters splitters, GLOBAL char* workspace) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index border = (Index)group_id() * GROUP_SIZE + thread_id();
  if (border < MAX_PASSES) ((GLOBAL unsigned*)(workspace + splitters.listed))[border] = 0;
  if (border >= sample.lines << splitters.bucket_bits) return;
  const int spacing = (int)(sample.bits - splitters.bucket_bits);
  int below = (int)splitters.bucket_bits;
  Index entry = -1;
  Index keys = 0;
  Index ties = 0;
  int node_bits = 0;
  UNROLL_A_LOT for (int pass = 0; pass < MAX_PASSES; ++pass) {
    const int bits = (int)splitters.bits[pass];
    below -= bits;
    const Index bucket = border >> below;
    if (pass >= splitters.passes || bucket << below != border) continue;
    ((GLOBAL unsigned*)(workspace + splitters.totals[pass]))[bucket] = 0;
    const unsigned digit = (unsigned)bucket & ((1U << bits) - 1);
    if (digit == 0) continue;
    entry = bucket - digit + ((1U << bits | digit) >> (32 - leading_zeros(digit & -digit)));
    keys = splitters.keys[pass];
    ties = splitters.ties[pass];
    node_bits = bits + below + spacing;
  }
  if (entry < 0) return;
  const Index k = border << spacing;
  const Index first = k >> node_bits << node_bits;
  ((GLOBAL Key*)(workspace + keys))[entry] = load_key(workspace + sample.keys, k);
  ((GLOBAL Position*)(workspace + ties))[entry] = tie_of_splitter(
      sample, workspace, k, first, first + ((Index)1 << node_bits), ((Index)1 << spacing) / 4);
}
