// The arguments of the kernels that pool and convolve. The host compiles this file too.

enum { FOLD_MAX, FOLD_AVERAGE, FOLD_WEIGHTED_SUM };
enum { PASS_FORWARD, PASS_INPUT_GRADIENT, PASS_WEIGHT_GRADIENT };

// In bytes.
typedef struct {
  Index offset;
  Index image;
  Index channel;
  Index row;
  Index column;
} ImagePlace;

// Along one direction, tap k of output i reads input i * stride + k * dilation - padding.
typedef struct {
  Index inputs;
  Index outputs;
  Index taps;
  Index stride;
  Index padding;
  Index dilation;
} Direction;

typedef struct {
  ImagePlace x, y, weights, bias, indices;
  Direction down, across;
  Index images;
  Index groups;
  Index group_inputs;
  Index group_outputs;
  Index fold;
  int counts_padding;
  int channels_first;  // neighbouring threads have neighbouring channels, and not columns
} DirectArguments;

// n / value is high_product(2 * n, multiplier) >> shift, for any n under 2^31.
typedef struct {
  unsigned value;
  unsigned multiplier;
  unsigned shift;
} Divisor;

// As ImagePlace, for planes that span under 2 GiB.
typedef struct {
  Index offset;
  Index image;
  Index channel;
  Index bytes;  // from the first element to the end of the last, if no stride is negative
  int row;
  int column;
  int rows;
  int columns;
} PlanePlace;

// A group has `bundles` bundles of channels, and `members` threads for each. The work of a bundle
// is a list of items, of which a group takes one slice, in `steps` steps. An item is a tile of one
// image, or for a staged kernel a box of tiles.
typedef struct {
  PlanePlace x, y;  // as they are read
  PlanePlace written, indices;
  ImagePlace weights, bias;
  Divisor blocks;      // the groups that share a slice
  Divisor neighbours;  // whichever of `bundles` and `members` runs along a warp
  Divisor items_down, items_across;
  Divisor box_across;
  int box_down;
  int bundles, members;
  int all_bundles;
  unsigned items;
  int steps;
  int counts_padding;
} TileArguments;

// The bytes of a cache line. A copy in local memory keeps its place within one.
enum { LINE_BYTES = 128 };
