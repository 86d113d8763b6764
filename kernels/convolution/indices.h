// Each pass of a convolution as a product of matrices. The host compiles this file too.
//
//   result[member, row, column] = bias[member, row] + the sum over the terms of
//                                 factor[member, row, term] * windows[member, column, term]
//
//   Pass              Factor    Windows of   Rows            Columns         Terms
//   forward           weights   x            y's channels    y's pixels      x's channels by taps
//   input gradient    weights   y            x's channels    x's pixels      y's channels by taps
//   weight gradient   y         x            y's channels    x's channels    y's pixels
//                                                            by taps
//
// A member is a group of channels. The matrix of windows is never stored. A column and a term each
// have three digits, and an element's offset and its pixel are linear in those six. The element is
// 0 if that pixel is outside the image. Offsets are in elements.

// What a step of one digit adds.
typedef struct {
  Index windows;
  Index other;  // for a column, to the offset in the result; for a term, to that in the factor
  Index down;
  Index across;
} Move;

// The fastest comes first.
typedef struct {
  Index extents[3];
  Move moves[3];
} Digits;

// Under a stride, each pixel of x is reached by only some taps. A *phase* is the pixels that share
// their taps, and is a product of its own. Any other pass has a single phase.
typedef struct {
  Move origin;  // of the columns
  Index factor;
  Index columns[2];  // the extents of the columns' first two digits
  Index taps[2];     // and of the terms' last two
} Phase;

// One direction of an input gradient.
typedef struct {
  Index inputs;
  Index taps;
  Index stride;
  Index padding;
  Index dilation;
  Index tap_step;  // between the taps of a phase
  Index x_stride;
  Index y_stride;
  Index weight_stride;
} Phasing;

typedef struct {
  Index offset;  // in bytes
  Index member;
  Index row;
} RowPlace;

// Element (member, row, channel, tap down, tap across) of the weights. The rows are the product's.
typedef struct {
  Index offset;  // in bytes
  Index member;
  Index row;
  Index channel;
  Index down;
  Index across;
} FilterPlace;

typedef struct {
  Index members;
  Index rows;
  Digits columns;  // with the greatest extents of any phase
  Digits terms;
  Index height;  // of the images that the windows are of
  Index width;
  Index phases;
  Phase first_phase;
  Phasing directions[2];  // across, and down
  RowPlace factor;
  RowPlace windows;  // has no rows
  RowPlace result;
  RowPlace bias;
} WindowProduct;

// Adds the part of one direction. Phases from tap_step on have no taps.
FUNCTION Coordinate enter_phase(Phase* phase, int direction, Phasing p, Coordinate number) {
  const Coordinate stride = (Coordinate)p.stride;
  const Coordinate tap_step = (Coordinate)p.tap_step;
  const Coordinate first_tap = number % tap_step;
  const Coordinate reach = first_tap * (Coordinate)p.dilation - (Coordinate)p.padding;
  const Coordinate first_input = ((reach + number / tap_step) % stride + stride) % stride;
  const Coordinate first_output = (first_input - reach) / stride;
  phase->columns[direction] = ((Coordinate)p.inputs - first_input + stride - 1) / stride;
  phase->taps[direction] =
      number < tap_step ? ((Coordinate)p.taps - first_tap + tap_step - 1) / tap_step : 0;
  phase->origin.windows += first_output * p.y_stride;
  phase->origin.other += first_input * p.x_stride;
  phase->factor += first_tap * p.weight_stride;
  return first_output;
}

FUNCTION Phase phase_of(Phasing across, Phasing down, Coordinate number) {
  Phase phase;
  phase.origin.windows = phase.origin.other = phase.factor = 0;
  phase.origin.across = enter_phase(&phase, 0, across, number % (Coordinate)across.stride);
  phase.origin.down = enter_phase(&phase, 1, down, number / (Coordinate)across.stride);
  return phase;
}
