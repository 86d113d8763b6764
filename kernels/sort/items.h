// An item is a key and, if HAS_TIES, its first position, which breaks ties. Those items all differ,
// so no step of a stable sort has to be stable.
//
// Constants: KEY_BYTES, HAS_TIES, GROUP_SIZE, ITEMS for each thread.

enum { TILE = GROUP_SIZE * ITEMS };

typedef struct __attribute__((aligned(8))) {
  Position tie;  // first, so that a short item in memory is the number that it compares as
  Key key;
} Item;

FUNCTION Item item_of(Key key, Position tie) {
  Item item;
  item.key = key;
  item.tie = tie;
  return item;
}

FUNCTION Item last_item(void) { return item_of(~(Key)0, ~(Position)0); }

FUNCTION bool precedes_by_both(Item a, Item b) {
  if (sizeof(Item) == 8) return join_words(a.tie, a.key) < join_words(b.tie, b.key);
  return (a.key < b.key) | ((a.key == b.key) & (a.tie < b.tie));
}

FUNCTION bool precedes(Item a, Item b) { return HAS_TIES ? precedes_by_both(a, b) : a.key < b.key; }

FUNCTION Key key_of(Key bits, KeyCode code) {
  return HAS_TIES ? merged(encoded(bits, code), code) : encoded(bits, code);
}

// Items in global memory.
typedef struct {
  GLOBAL char* keys;
  GLOBAL Position* ties;
} ItemArray;

FUNCTION ItemArray item_array(GLOBAL char* key_memory, GLOBAL char* tie_memory, Items items,
                              Index first) {
  ItemArray array;
  array.keys = key_memory + items.keys + first * KEY_BYTES;
  array.ties = (GLOBAL Position*)(tie_memory + items.ties) + first;
  return array;
}

FUNCTION Item load_item(ItemArray array, Index k) {
  return item_of(load_key(array.keys, k), HAS_TIES ? array.ties[k] : 0);
}

FUNCTION void store_item(ItemArray array, Index k, Item item) {
  store_key(array.keys, k, item.key);
  if (HAS_TIES) array.ties[k] = item.tie;
}

// A tile of items in local memory. Only a kernel may declare one.
typedef struct {
  LOCAL Key* keys;
  LOCAL Position* ties;
} ItemTile;

#define DECLARE_TILE(tile)                                \
  LOCAL_ARRAY Key keys_of_tile[TILE];                     \
  LOCAL_ARRAY Position ties_of_tile[HAS_TIES ? TILE : 1]; \
  ItemTile tile;                                          \
  tile.keys = keys_of_tile;                               \
  tile.ties = ties_of_tile

FUNCTION Item get_item(ItemTile tile, unsigned k) {
  return item_of(tile.keys[k], HAS_TIES ? tile.ties[k] : 0);
}

FUNCTION void put_item(ItemTile tile, unsigned k, Item item) {
  tile.keys[k] = item.key;
  if (HAS_TIES) tile.ties[k] = item.tie;
}

// A kernel's results, from the start of a line.
typedef struct {
  GLOBAL char* values;
  GLOBAL Index* indices;
} ResultLine;

FUNCTION ResultLine result_line(Results results, GLOBAL char* value_memory,
                                GLOBAL char* index_memory, Index line) {
  const Index first = line * (results.wanted.head + results.wanted.picks);
  ResultLine at;
  at.values = value_memory + results.values + first * KEY_BYTES;
  at.indices = (GLOBAL Index*)(index_memory + results.indices) + first;
  return at;
}

FUNCTION void store_result(Results results, KeyCode code, ResultLine at, Index k, Item item) {
  if (!HAS_TIES || results.values >= 0) store_key(at.values, k, decoded(item.key, code));
  if (HAS_TIES) at.indices[k] = item.tie;
}

// The rank of pick k. A subscript that varies would put the argument in memory.
FUNCTION Index rank_of_pick(Wanted wanted, int k) {
  Index rank = 0;
  UNROLL_A_LOT for (int each = 0; each < MAX_PICKS; ++each) rank =
      each == k ? wanted.ranks[each] : rank;
  return rank;
}

FUNCTION bool is_listed(Segments segments, GLOBAL const char* workspace, unsigned slot) {
  return segments.listed < 0 || slot < *(GLOBAL const unsigned*)(workspace + segments.listed);
}

FUNCTION Segment segment_in(Segments segments, GLOBAL const char* workspace, Index slot) {
  if (segments.line_bits != 0) return ((GLOBAL const Segment*)(workspace + segments.list))[slot];
  Segment line;
  line.node = slot;
  line.first = 0;
  line.count = segments.length;
  return line;
}

// Where a segment starts when the lines are laid end to end.
FUNCTION Index place_of(Segments segments, Segment segment) {
  return (segment.node >> segments.line_bits) * segments.length + segment.first;
}
