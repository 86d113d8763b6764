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
  Index row_shift;    // row i goes with element i + row_shift of x and y
  Index column_shift;
  unsigned slots;  // of one member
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

// A group has one of the `blocks` blocks of one member's outputs. Counting from the block's first
// output, its buffer has element (i, j) at i * row_pitch + j * column_pitch from an origin.
typedef struct {
  unsigned blocks;
  int outputs;
  int width;   // diagonals
  int before;  // the halo: elements of x that a block needs before and after its own
  int after;
  int step_columns;  // of a wide band, in the buffer at a time
  int origin;
  int row_pitch;
  int column_pitch;
  int x_start;  // with room for a halo before it
  int y_start;
  unsigned per_column;  // the reciprocal of the copies that a column takes, for quotient()
  int saved_halo;       // other groups overwrite x, so the halo comes from scratch
} BandSchedule;

// A group has `members` whole matrices. Each takes member_size of the buffer, for itself, x and y.
typedef struct {
  int members;
  int member_threads;  // the threads that share one member
  int member_size;
  int elements;  // to visit in a copy
  int pitch;     // in the buffer
  int x_start;
  int x_length;
  int y_start;
  unsigned per_member_threads;  // reciprocals, for quotient()
  unsigned per_rows;
} SmallSchedule;

// A group has one member. Its buffer holds a panel of columns, x, the row sums, the column sums,
// and then the warps' workspace.
typedef struct {
  int panel_size;  // in Elements, at most
  int x_start;
  int sums_start;
} PackedSchedule;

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
