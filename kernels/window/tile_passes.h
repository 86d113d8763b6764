// The arithmetic of one tile, in each pass of pooling and of depthwise convolution.
//
// A gradient is gathered: a tile writes its own block of x's, from the patch of y's whose windows
// meet that block. Each term x'[i] += y'[o] * w[k] has a twin w'[k] += y'[o] * x[i], so the same
// patch gives the weights' gradient, and no term is in two tiles.

enum {
  TAPS = TAPS_DOWN * TAPS_ACROSS,
  WEIGHTS = CHANNELS * TAPS,
  READS_X = IS_FORWARD || FOLD == FOLD_MAX || SUMS_WEIGHTS,
  // The windows whose largest element is sought, and a pitch for the places within one.
  WINDOWS_DOWN = IS_FORWARD ? ROWS : Y_ROWS,
  WINDOWS_ACROSS = IS_FORWARD ? COLUMNS : Y_COLUMNS,
  WINDOWS = WINDOWS_DOWN * WINDOWS_ACROSS * CHANNELS,
  WINDOW_PITCH = TAPS_ACROSS * DILATION_ACROSS,
};

// What a thread keeps from tile to tile. Weights go channel by channel.
typedef struct {
  Value weights[WEIGHTS];
  Value bias[CHANNELS];
  Value sums[WEIGHTS];
} Filter;

// The tap that lies `distance` from a window's first, or -1.
FUNCTION int tap_at(int distance, int taps, int dilation) {
  return distance >= 0 && distance < taps * dilation && distance % dilation == 0
             ? distance / dilation
             : -1;
}

// Folds a row of inputs into a row of outputs, whose windows have it as their row `down`.
FUNCTION void fold_row(const Value* values, const Filter* filter, int down, Value* results) {
  UNROLL for (int j = 0; j < COLUMNS * CHANNELS; ++j) {
    const int c = j % CHANNELS;
    const Value* const window = values + j / CHANNELS * STRIDE_ACROSS * CHANNELS + c;
    if (FOLD == FOLD_WEIGHTED_SUM) {
      if (down == 0) results[j] = filter->bias[c];
      UNROLL for (int k = 0; k < TAPS_ACROSS; ++k) {
        results[j] += window[k * DILATION_ACROSS * CHANNELS] *
                      filter->weights[c * TAPS + down * TAPS_ACROSS + k];
      }
    } else {
      // This does not depend on `down`, so windows that overlap share it.
      Value row = window[0];
      UNROLL for (int k = 1; k < TAPS_ACROSS; ++k) {
        row = pool_pair(FOLD, row, window[k * DILATION_ACROSS * CHANNELS]);
      }
      results[j] = down == 0 ? row : pool_pair(FOLD, results[j], row);
    }
  }
}

FUNCTION void fold_windows(const unsigned* x, const Filter* filter, Value* results) {
  UNROLL for (int k = 0; k < X_ROWS; ++k) {
    Value values[PATCH_COLUMNS * CHANNELS];
    widen_row(false, x, k, values);
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const int down = tap_at(k - r * STRIDE_DOWN, TAPS_DOWN, DILATION_DOWN);
      if (down >= 0) fold_row(values, filter, down, results + r * COLUMNS * CHANNELS);
    }
  }
}

// How far a window's first tap that is not padding lies from its start.
FUNCTION int past_padding(int start, int padding, int dilation) {
  return padding == 0 ? 0 : (int)((unsigned)(max(-start, 0) + dilation - 1) / dilation) * dilation;
}

// The largest element of each window, and its place there: row * pitch + column. Where all are
// -infinity, as the padding is, that place is the first in the image.
FUNCTION void find_largest(const unsigned* x, int h, int w, int pitch, Value* largest,
                           int* places) {
  UNROLL for (int k = 0; k < X_ROWS; ++k) {
    Value values[PATCH_COLUMNS * CHANNELS];
    widen_row(false, x, k, values);
    UNROLL for (int j = 0; j < WINDOWS_ACROSS * CHANNELS; ++j) {
      const int left = j / CHANNELS * STRIDE_ACROSS;
      const Value* const window = values + left * CHANNELS + j % CHANNELS;
      Value best = window[0];
      int column = past_padding(w * STRIDE_ACROSS - X_LEFT + left, PADDING_ACROSS, DILATION_ACROSS);
      UNROLL for (int t = DILATION_ACROSS; t < WINDOW_PITCH; t += DILATION_ACROSS) {
        const bool wins = replaces(window[t * CHANNELS], best);
        best = wins ? window[t * CHANNELS] : best;
        column = wins ? t : column;
      }
      UNROLL for (int r = 0; r < WINDOWS_DOWN; ++r) {
        const int down = tap_at(k - r * STRIDE_DOWN, TAPS_DOWN, DILATION_DOWN);
        const int at = r * WINDOWS_ACROSS * CHANNELS + j;
        if (down == 0) {
          const int row = past_padding(h * STRIDE_DOWN - X_ABOVE + k, PADDING_DOWN, DILATION_DOWN);
          largest[at] = best;
          places[at] = row * pitch + column;
        } else if (down > 0) {
          const bool wins = replaces(best, largest[at]);
          largest[at] = wins ? best : largest[at];
          places[at] = wins ? down * DILATION_DOWN * pitch + column : places[at];
        }
      }
    }
  }
}

FUNCTION void store_indices(TileArguments a, const int* places, GLOBAL char* indices, int h,
                            int w) {
  UNROLL for (int j = 0; j < ROWS * COLUMNS; ++j) {
    const int row = h + j / COLUMNS;
    const int column = w + j % COLUMNS;
    const int start =
        (row * STRIDE_DOWN - PADDING_DOWN) * a.x.columns + column * STRIDE_ACROSS - PADDING_ACROSS;
    GLOBAL char* const to = indices + (row * a.indices.row + column * a.indices.column);
    // Two neighbours in memory go together.
    enum { PAIRS = WRITTEN_RUN * CHANNELS > 1 };
    UNROLL for (int c = 0; c < CHANNELS; ++c) {
      const int at = j * CHANNELS + c;
      if (at % (1 + PAIRS) == 0 && is_inside(a.indices, row, column)) {
        const unsigned words[4] = {
            (unsigned)(start + places[at]), 0,
            (unsigned)(start + (CHANNELS > 1 ? 0 : STRIDE_ACROSS) + places[at + PAIRS]), 0};
        store_bytes(to + 8 * c, PAIRS ? 16 : 8, words, WRITTEN_POLICY);
      }
    }
  }
}

// An average's divisor along one direction. It is 1 for a window that does not exist.
FUNCTION Value divisor_along(int start, int taps, int padding, int inputs, bool counts_padding) {
  if (HAS_ONE_DIVISOR) return (Value)taps;
  const int margin = counts_padding ? padding : 0;
  return (Value)max(1, min(start + taps, inputs + margin) - max(start, -margin));
}

// Divides the elements of y from (h, w) on.
FUNCTION void divide_row(TileArguments a, int h, int w, Value* sums) {
  const Value rows = divisor_along(h * STRIDE_DOWN - PADDING_DOWN, TAPS_DOWN, PADDING_DOWN,
                                   a.x.rows, a.counts_padding);
  UNROLL for (int j = 0; j < WINDOWS_ACROSS * CHANNELS; ++j) {
    const Value columns = divisor_along((w + j / CHANNELS) * STRIDE_ACROSS - PADDING_ACROSS,
                                        TAPS_ACROSS, PADDING_ACROSS, a.x.columns, a.counts_padding);
    // Elements share the reciprocals, unless the quotient is a result with all of its digits.
    sums[j] = IS_FORWARD && !IS_NARROW ? sums[j] / (rows * columns)
                                       : sums[j] * (1 / rows) * (1 / columns);
  }
}

// Adds to a row of the block the terms from a row of y's gradient, whose windows have it as their
// row `down`.
FUNCTION void gather_row(const Value* gradients, const int* places, const Value* inputs, int down,
                         Filter* filter, Value* results) {
  UNROLL for (int k = 0; k < TAPS_ACROSS; ++k) {
    UNROLL for (int j = 0; j < BLOCK_COLUMNS * CHANNELS; ++j) {
      const int start =
          j / CHANNELS + PADDING_ACROSS + Y_LEFT * STRIDE_ACROSS - k * DILATION_ACROSS;
      const int from = start / STRIDE_ACROSS * CHANNELS + j % CHANNELS;
      const int weight = j % CHANNELS * TAPS + down * TAPS_ACROSS + k;
      if (start % STRIDE_ACROSS != 0) continue;
      if (FOLD == FOLD_WEIGHTED_SUM) {
        if (WRITES_IMAGES) results[j] += gradients[from] * filter->weights[weight];
        if (SUMS_WEIGHTS) filter->sums[weight] += gradients[from] * inputs[j];
      } else if (FOLD == FOLD_AVERAGE ||
                 places[from] == down * DILATION_DOWN * WINDOW_PITCH + k * DILATION_ACROSS) {
        results[j] += gradients[from];
      }
    }
  }
}

FUNCTION void gather_gradients(TileArguments a, const unsigned* x, const unsigned* y, int h, int w,
                               Filter* filter, Value* results) {
  Value largest[WINDOWS];
  int places[WINDOWS];
  if (FOLD == FOLD_MAX) find_largest(x, h, w, WINDOW_PITCH, largest, places);
  UNROLL for (int j = 0; j < BLOCK_ROWS * BLOCK_COLUMNS * CHANNELS; ++j) {
    results[j] = FOLD == FOLD_WEIGHTED_SUM && WRITES_IMAGES ? filter->bias[j % CHANNELS] : 0;
  }
  Value inputs[BLOCK_ROWS][PATCH_COLUMNS * CHANNELS];
  UNROLL for (int i = 0; SUMS_WEIGHTS && i < BLOCK_ROWS; ++i) widen_row(false, x, i, inputs[i]);
  UNROLL for (int k = 0; k < Y_ROWS; ++k) {
    Value gradients[PATCH_COLUMNS * CHANNELS];
    widen_row(true, y, k, gradients);
    if (FOLD == FOLD_AVERAGE) divide_row(a, h - Y_ABOVE + k, w - Y_LEFT, gradients);
    UNROLL for (int down = 0; down < TAPS_DOWN; ++down) {
      const int i = (k - Y_ABOVE) * STRIDE_DOWN - PADDING_DOWN + down * DILATION_DOWN;
      if (i >= 0 && i < BLOCK_ROWS) {
        gather_row(gradients, places + k * WINDOWS_ACROSS * CHANNELS, inputs[i], down, filter,
                   results + i * BLOCK_COLUMNS * CHANNELS);
      }
    }
  }
}

// The tile whose first element of y is (h, w). `indices` points to its plane, and the others to its
// blocks.
FUNCTION void compute_tile(TileArguments a, int h, int w, TILE_MEMORY const char* x,
                           TILE_MEMORY const char* y, TILE_MEMORY char* written,
                           GLOBAL char* indices, Filter* filter) {
  unsigned x_patch[PATCH_ROWS * ROW_WORDS];
  unsigned y_patch[PATCH_ROWS * ROW_WORDS];
  if (!IS_FORWARD) load_patch(true, y, a.y, h, w, y_patch);
  if (READS_X) load_patch(false, x, a.x, h, w, x_patch);
  Value results[BLOCK_ROWS * BLOCK_COLUMNS * CHANNELS];
  if (!IS_FORWARD) {
    gather_gradients(a, x_patch, y_patch, h, w, filter, results);
  } else if (WRITES_INDICES) {
    int places[WINDOWS];
    find_largest(x_patch, h, w, a.x.columns, results, places);
    store_indices(a, places, indices, h, w);
  } else {
    fold_windows(x_patch, filter, results);
    UNROLL for (int r = 0; FOLD == FOLD_AVERAGE && r < ROWS; ++r) {
      divide_row(a, h + r, w, results + r * COLUMNS * CHANNELS);
    }
  }
  if (WRITES_IMAGES) store_block(results, written, a.written, h, w);
}
