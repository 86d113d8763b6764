// What the host passes to the kernels of expressions, besides their operands. The host compiles
// this file too. Mesa refuses a struct that ends in padding.

// A row runs along axis 0, whose extent counts chunks. The first chunk starts `head` elements
// before its row, where the memory is aligned.
typedef struct {
  Index chunks;
  Index row_length;
  Index head;
} MapSchedule;

// The extents of axes 0 and 1 count tiles, and these count points.
typedef struct {
  Index width;
  Index height;
} TransposeSchedule;

// A group folds one split of the terms of one block of outputs. A chunk is VECTOR outputs or terms,
// as the kernel's vectors lie, or else one.
typedef struct {
  Index outputs;
  Index output_chunks;
  Index lead;  // terms before the first line's first chunk
  Index ends;  // terms of a line that are in no chunk
  Index term_chunks;
  Index split_length;  // in chunks
  unsigned blocks;
  unsigned splits;
  int fast_shift;    // 2^fast_shift threads lie along the vectors
  int finish_shift;  // a finishing group has 2^finish_shift outputs
} ReduceSchedule;

// A group scans one segment of one block of lines.
typedef struct {
  Index line_chunks;
  Index head;  // how far the first line's output starts after an aligned chunk
  Index segment_length;
  Index entries_per_line;  // in the status array of a chained scan
  unsigned blocks;
  unsigned segments;
  int fast_shift;
  int exclusive;
  int only_totals;  // of the segments, for a second launch to start from
  unsigned lag;  // in a chained scan, from the segment that a group totals to the one that it scans
  Index prefetches;
} ScanSchedule;

enum { COLUMN_SHIFT = 2 };  // a group that finishes columns has 2^COLUMN_SHIFT of them

// In each of its rounds a group takes one block of rows. Its rounds are `groups` blocks apart.
typedef struct {
  Index rows;
  Index chunks;  // of a row
  unsigned groups;
  unsigned rounds;
} RowSchedule;
