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

// What neighbouring threads of tiles.cl have, and what one load brings.
enum { LAYOUT_CHANNELS, LAYOUT_COLUMNS, LAYOUT_COLUMN_VECTORS };

// n / value is high_product(2 * n, multiplier) >> shift, for any n under 2^31.
typedef struct {
  unsigned value;
  unsigned multiplier;
  unsigned shift;
} Divisor;

// As ImagePlace, for images of under 2 GiB.
typedef struct {
  Index offset;
  Index image;
  int channel;
  int row;
  int column;
  int unused;
} ShortPlace;

typedef struct {
  ShortPlace x, y;
  Divisor bundles;  // of channels
  Divisor tiles_down, tiles_across;
  unsigned tiles;  // in all
  int input_rows, input_columns;
  int output_rows, output_columns;
  int counts_padding;
  int unused;
} TileArguments;
