// What the host passes to the level 2 kernels. The host compiles this file too.
//
// No struct ends in padding, which Mesa leaves out of its size.

typedef struct {
  Shape shape;
  ProductTerms terms;
  Index outputs;
  Index members;
  Place a;
  Place x;
  Place y;
  ScalarPlace alpha;
  ScalarPlace beta;
} ProductArguments;

typedef struct {
  Tiling tiling;
  Partials partials;  // of one member
  unsigned slots;     // of one member
  unsigned finishing_groups;
} TileSchedule;

// A group sums one chunk of the terms of one block of outputs.
typedef struct {
  int chunk_length;
  unsigned blocks;
  unsigned chunks;
  int down_shift;    // 2^down_shift threads lie down a column
  int finish_shift;  // a finishing group has 2^finish_shift outputs
  unsigned finishing_groups;
} DenseSchedule;

// How a group's part of the matrix lies in memory: as one run, which the stage copies as it is; as
// one run for each member; or as one for each column.
enum { STAGE_ONE_RUN, STAGE_MEMBERS, STAGE_COLUMNS };

// A group has `members` whole matrices, or one of the `blocks` blocks of one matrix's outputs.
// Counting from the block's first output, it keeps element (i, j) of its m-th matrix at
//   m * member_size + origin + i * row_pitch + j * column_pitch + curve * j(j-1)/2
// and element k of its m-th x at x_start + m * window + halo + k.
typedef struct {
  unsigned blocks;
  int members;
  int outputs;
  int halo;
  int window;
  int x_start;
  int member_size;
  int origin;
  int row_pitch;
  int column_pitch;
  // The loads are `runs` columns from `first_column`, each `run_length` rows from row
  // run_top + skew * j.
  int runs;
  int first_column;
  int run_length;
  int run_top;
  int skew;
  int layout;           // STAGE_*
  unsigned per_window;  // reciprocals, for quotient()
  unsigned per_outputs;
  int saved_halo;  // other groups overwrite x, so the halo comes from scratch
} StageSchedule;

typedef struct {
  Shape shape;
  UpdateTerms terms;
  Index members;
  Place a;
  Place x;
  Place y;
  ScalarPlace alpha;
} UpdateArguments;

typedef struct {
  Shape shape;
  ProductTerms terms;
  Place a;
  Place x;
  Index blocks;
  Index chained;  // each block has a group; else each member has one
} SolveArguments;

typedef struct {
  Shape source_shape;
  ConversionTerms terms;
  Place source;
  Place target;
} ConversionArguments;
