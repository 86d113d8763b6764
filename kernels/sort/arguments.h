// The arguments of the sorting kernels. The host compiles this file too.

// Turns an element's bits into a key, which is an unsigned number of the same order: see
// key_code.h.
typedef struct {
  Index flip;
  Index magnitude;  // the bits of a real but its sign; 0 for an integer
  Index nans;       // of each sign
} KeyCode;

enum { MAX_PICKS = 16 };

// The ranks that a line of the results holds: the first `head`, and then `picks` others.
typedef struct {
  Index head;
  Index picks;
  Index ranks[MAX_PICKS];
} Wanted;

// Whether any rank in [first, end) is wanted.
FUNCTION bool wants_any(Wanted wanted, Index first, Index end) {
  int found = (int)(first < wanted.head) & (int)(first < end);
  UNROLL for (int k = 0; k < MAX_PICKS; ++k) {
    found |=
        (int)(k < wanted.picks) & (int)(wanted.ranks[k] >= first) & (int)(wanted.ranks[k] < end);
  }
  return found != 0;
}

// From here on, a field that names an array is its offset in bytes.

typedef struct {
  Index values;  // negative if they are not wanted
  Index indices;
  Wanted wanted;
} Results;

// The positions [first, first + count) of a line. Its node counts the segments of its level.
typedef struct {
  Index node;
  Index first;
  Index count;
} Segment;

// The segments that a kernel works on.
typedef struct {
  Index length;     // of a line
  Index line_bits;  // a line has 2^line_bits nodes. With one, it needs no list
  Index list;
  Index listed;  // where their count is; negative if all are listed, in order
  Index nodes;
  Index slots;  // the most that can be listed
} Segments;

enum { MAX_TILES_TOGETHER = 4 };

// One pass, which splits each segment into 2^bits buckets.
typedef struct {
  Segments segments;
  Index bits;
  Index parts;           // the groups that share a segment
  Index tiles_together;  // that one of those takes at a time
  Index splitter_keys;
  Index splitter_ties;
  Index totals;   // of each bucket
  Index offsets;  // of each tile within each bucket
  Index digits;
  Index tile_segments;
} Pass;

enum { RADIX = 256, FEW_TILES = 16 };

// One pass of a radix sort, whose digit is key >> shift & mask.
typedef struct {
  Index length;  // of a line
  Index tiles;
  Index shift;
  Index mask;
  Index decodes;
  Index writes_indices;  // of 8 bytes, in place of ties
  Index counts;
} RadixPass;

// The two arrays of items.
typedef struct {
  Index keys;
  Index ties;
} Items;

// A line's sample has one element from each of 2^bits equal strata.
typedef struct {
  Index lines;
  Index length;
  Index bits;
  Index keys;
  Index strata;  // of the sorted keys
} Sample;

enum { MAX_PASSES = 8 };

typedef struct {
  Index passes;
  Index bucket_bits;  // of all passes together
  Index listed;       // a count for each pass
  Index bits[MAX_PASSES];
  Index keys[MAX_PASSES];
  Index ties[MAX_PASSES];
  Index totals[MAX_PASSES];
} Splitters;

FUNCTION unsigned scrambled(unsigned word) {
  word *= 0x9E3779B1U;
  return (word ^ word >> 15) * 0x85EBCA77U;
}

FUNCTION Index sampled_position(Sample sample, Index line, Index stratum) {
  const Index whole = sample.length >> sample.bits;
  const Index rest = sample.length - (whole << sample.bits);
  const Index draw = scrambled((unsigned)((line << sample.bits) + stratum + 1)) >> 1;
  return stratum * whole + (stratum * rest >> sample.bits) + (draw * whole >> 31);
}

enum { FIRST_PLACE, LAST_PLACE, IS_MEMBER };

typedef struct {
  Index table;
  Index count;  // of the table
  Index stride;
  Index answers;
  Index searches;
  Index answer;
  Index tree_bits;
  Index block;  // the keys that a leaf of the tree leads to: 1, or whole vectors
} Search;
