// Finds where each of the source's elements belongs in a sorted table.
//
// Each read of a large table is a cache miss, so a search should make few. The top of a binary
// tree is in local memory, and leads to a block of the table. There a guess by interpolation, and
// a vector of keys round it, usually end the search in two or three reads.
//
// Constants: KEY_BYTES, GROUP_SIZE, TREE_BITS.

enum { VECTOR_KEYS = 16 / sizeof(Key), GUESSES = 3 };

FUNCTION Key search_key(Key bits, KeyCode code) { return merged(encoded(bits, code), code); }

FUNCTION Key key_in_table(Search search, KeyCode code, GLOBAL const char* table, Index k) {
  return search_key(load_key(table, k * search.stride), code);
}

// What a search stores, given how many of the table's keys precede its target.
FUNCTION void store_answer(Search search, KeyCode code, GLOBAL const char* table,
                           GLOBAL char* answers, Index k, Key key, Index place) {
  if (search.answer != IS_MEMBER) {
    ((GLOBAL Index*)answers)[k] = place;
  } else {
    answers[k] = place < search.count && key <= last_number(code) &&
                 key_in_table(search, code, table, place) == key;
  }
}

FUNCTION bool goes_before(Search search, Key other, Key key) {
  return search.answer == LAST_PLACE ? other <= key : other < key;
}

// For searches that are too few to repay a copy of the table.
KERNEL(GROUP_SIZE)
void bisect(FIRST_GROUP SOURCE_PARAMETER, Search search, KeyCode code, GLOBAL char* table_memory,
            GLOBAL char* answer_memory, SOURCE_MEMORIES) {
  BEGIN_SOURCE;
  wait_for_previous_kernel();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  if (k >= search.searches) return;
  GLOBAL const char* const table = table_memory + search.table;
  const Key key = search_key(source_bits(k, 0, true), code);
  Index low = 0;
  for (Index count = search.count; count > 0; count /= 2) {
    if (goes_before(search, key_in_table(search, code, table, low + count / 2), key))
      low += count - count / 2;
  }
  store_answer(search, code, table, answer_memory + search.answers, k, key, low);
}

// Stores the table's keys, padded to whole vectors, and the tree. Its entries are the last keys of
// the blocks, and those of entry j's children are at 2j and 2j + 1.
KERNEL(GROUP_SIZE)
void copy_table(FIRST_GROUP Search search, KeyCode code, GLOBAL char* table_memory,
                GLOBAL char* scratch) {
  let_next_kernel_start();
  wait_for_previous_kernel();
  GLOBAL const char* const table = table_memory + search.table;
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  GLOBAL Key* const tree = (GLOBAL Key*)scratch;
  if (k < search.count + VECTOR_KEYS)
    tree[(1 << TREE_BITS) + k] = k < search.count ? key_in_table(search, code, table, k) : ~(Key)0;
  if (k == 0 || k >> search.tree_bits != 0) return;
  const int below = (int)search.tree_bits - (32 - leading_zeros((unsigned)k));
  const Index last = (((2 * k + 1) << below) - ((Index)1 << search.tree_bits)) * search.block - 1;
  tree[k] = last < search.count ? key_in_table(search, code, table, last) : ~(Key)0;
}

// How many keys of a block are under `key`. `low_key` is before the block, and `high_key` after it.
FUNCTION int place_in_block(GLOBAL const Key* block, int count, Key key, Key low_key,
                            Key high_key) {
  int low = 0;
  int high = count;
  for (int tries = 0; low < high; ++tries) {
    const float share =
        tries < GUESSES ? (float)(key - low_key) / ((float)(high_key - low_key) + 1) : 0.5F;
    const int first = min(low + (int)(min(share, 1.0F) * (high - low)), high - 1) & -VECTOR_KEYS;
    unsigned words[4];
    load_plainly(block + first, 16, words);
    Key keys[VECTOR_KEYS];
    int under = 0;
    UNROLL for (int e = 0; e < VECTOR_KEYS; ++e) {
      keys[e] =
          sizeof(Key) == 8 ? (Key)join_words(words[2 * e % 4], words[(2 * e + 1) % 4]) : words[e];
      under += keys[e] < key;
    }
    if (under > 0) low = min(first + under, high), low_key = keys[VECTOR_KEYS - 1];
    if (under < VECTOR_KEYS) high = first + under, high_key = keys[0];
  }
  return low;
}

KERNEL(GROUP_SIZE)
void search_tree(FIRST_GROUP SOURCE_PARAMETER, Search search, KeyCode code, Index groups,
                 GLOBAL char* table_memory, GLOBAL char* answer_memory, GLOBAL char* scratch,
                 SOURCE_MEMORIES) {
  LOCAL_ARRAY Key tree[1 << TREE_BITS];
  BEGIN_SOURCE;
  wait_for_previous_kernel();
  const int bits = (int)search.tree_bits;
  for (int k = thread_id() + 1; k < 1 << bits; k += GROUP_SIZE)
    tree[k] = ((GLOBAL const Key*)scratch)[k];
  group_barrier();
  GLOBAL const Key* const keys = (GLOBAL const Key*)scratch + (1 << TREE_BITS);
  const Index step = groups * GROUP_SIZE;
  Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  for (Key next = source_bits(k, 0, k < search.searches); k < search.searches; k += step) {
    const Key own = search_key(next, code);
    next = source_bits(k, step, k + step < search.searches);
    // The last place for a key is the first for the next one.
    const Key key = own + (search.answer == LAST_PLACE);
    unsigned entry = 1;
    UNROLL_A_LITTLE for (int level = 0; level < bits; ++level) entry += entry + (tree[entry] < key);
    const Index first = min((entry - (1U << bits)) * search.block, search.count);
    Index place = first;
    if (search.block > 1) {
      // The latest steps to the right and to the left passed the keys on either side of the block.
      const unsigned before = entry >> (32 - leading_zeros(entry & -entry));
      const unsigned after = entry >> (32 - leading_zeros(~entry & (entry + 1)));
      place += place_in_block(keys + first, (int)min(search.block, search.count - first), key,
                              before == 0 ? 0 : tree[before], after == 0 ? ~(Key)0 : tree[after]);
    }
    store_answer(search, code, table_memory + search.table, answer_memory + search.answers, k, own,
                 key < own ? search.count : place);
  }
}
