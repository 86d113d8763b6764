// Pooling and depthwise convolution with a small window.
//
// A thread has a tile of ROWS x COLUMNS outputs in each of a bundle of CHANNELS. It loads all that
// they need to registers at once, and the caches serve what its neighbours load too. The last tile
// of a row or column is moved back to fit, so only loads near a tile's edge can miss the image.
//
// Constants: FOLD, TAPS_DOWN, TAPS_ACROSS, STRIDE_DOWN, STRIDE_ACROSS, PADDING_DOWN,
// PADDING_ACROSS, DILATION, OVERHANGS (the last window may pass the padding), LAYOUT, CHANNELS,
// ROWS, COLUMNS, GROUP_SIZE.

enum {
  SPAN_DOWN = (ROWS - 1) * STRIDE_DOWN + (TAPS_DOWN - 1) * DILATION + 1,
  SPAN_ACROSS = (COLUMNS - 1) * STRIDE_ACROSS + (TAPS_ACROSS - 1) * DILATION + 1,
  // The inputs of a row that come as one run. They follow PADDING_ACROSS others.
  BODY = LAYOUT == LAYOUT_COLUMN_VECTORS ? COLUMNS * STRIDE_ACROSS : 0,
  PIXEL_WORDS = (CHANNELS * ELEMENT_BYTES + 3) / 4,
  ROW_WORDS = (SPAN_ACROSS + STRIDE_ACROSS) * PIXEL_WORDS,
  TAPS = TAPS_DOWN * TAPS_ACROSS,
  // A bundle's filter is its weights, tap by tap, and then its biases, in blocks of four Values.
  FILTER_BLOCKS = ((TAPS + 1) * CHANNELS + 3) / 4,
};

FUNCTION int take_digit(unsigned* number, Divisor base) {
  const unsigned rest = high_product(2 * *number, base.multiplier) >> base.shift;
  const unsigned digit = *number - rest * base.value;
  *number = rest;
  return (int)digit;
}

// Block b of bundle k goes to filters[b * bundles + k], so that neighbours load it together.
KERNEL(GROUP_SIZE)
void pack_filters(FIRST_GROUP ImagePlace weights_place, ImagePlace bias_place, Divisor bundles,
                  GLOBAL const char* weights, GLOBAL const char* bias, GLOBAL Value* filters) {
  let_next_kernel_start();
  const unsigned slot = group_id() * GROUP_SIZE + thread_id();
  unsigned block = slot / 4;
  const int bundle = take_digit(&block, bundles);
  if (block >= FILTER_BLOCKS) return;
  const int k = (int)(4 * block + slot % 4);
  const int c = bundle * CHANNELS + k % CHANNELS;
  const int tap = k / CHANNELS;
  filters[slot] = tap < TAPS ? load_at(weights, weights_place, WEIGHTS_POLICY, c, 0,
                                       tap / TAPS_ACROSS, tap % TAPS_ACROSS)
                  : bias     ? load_at(bias, bias_place, BIAS_POLICY, 0, c, 0, 0)
                             : 0;
}

FUNCTION void load_filter(GLOBAL const float4* filters, int bundle, int bundles, Value* filter) {
  UNROLL for (int b = 0; b < FILTER_BLOCKS; ++b) {
    const float4 block = filters[b * bundles + bundle];
    filter[4 * b] = block.x, filter[4 * b + 1] = block.y;
    filter[4 * b + 2] = block.z, filter[4 * b + 3] = block.w;
  }
}

// Whether input k of a span from `start` is in the image. Most are known to be when compiling.
FUNCTION bool is_inside(int k, int span, int stride, int padding, int start, int inputs) {
  const int margin = padding + (OVERHANGS ? stride - 1 : 0);
  return (k >= padding || start >= -k) && (k < span - margin || inputs - start > k);
}

FUNCTION bool is_in_body(int k) { return k >= PADDING_ACROSS && k < PADDING_ACROSS + BODY; }

// One row of a tile's inputs, from `left`. What is outside the image becomes the fold's identity.
FUNCTION void load_row(GLOBAL const char* from, int step, bool row_is_inside, int left, int columns,
                       unsigned* words) {
  const unsigned lowest = !IS_NARROW ? 0xFF800000U : IS_BF16 ? 0xFF80FF80U : 0xFC00FC00U;
  UNROLL for (int k = 0; k < ROW_WORDS; ++k) words[k] = FOLD == FOLD_MAX ? lowest : 0;
  if (BODY > 0 && row_is_inside) {
    load_run(from + PADDING_ACROSS * ELEMENT_BYTES, BODY, words + PADDING_ACROSS);
  }
  UNROLL for (int k = 0; k < SPAN_ACROSS; ++k) {
    if (!is_in_body(k) && row_is_inside &&
        is_inside(k, SPAN_ACROSS, STRIDE_ACROSS, PADDING_ACROSS, left, columns)) {
      load_run(from + (Index)k * step, CHANNELS, words + k * PIXEL_WORDS);
    }
  }
}

FUNCTION void widen_row(const unsigned* words, Value* values) {
  UNROLL for (int j = 0; j < SPAN_ACROSS * CHANNELS; ++j) {
    const int k = j / CHANNELS;
    values[j] = is_in_body(k) ? element_in_words(words + PADDING_ACROSS, k - PADDING_ACROSS)
                              : element_in_words(words + k * PIXEL_WORDS, j % CHANNELS);
  }
}

// Folds a row of inputs into a row of outputs, whose windows have it as their row `down`.
FUNCTION void fold_row(const Value* values, const Value* filter, int down, Value* results) {
  UNROLL for (int j = 0; j < COLUMNS * CHANNELS; ++j) {
    const int c = j % CHANNELS;
    const Value* const window = values + j / CHANNELS * STRIDE_ACROSS * CHANNELS + c;
    if (FOLD == FOLD_WEIGHTED_SUM) {
      if (down == 0) results[j] = filter[TAPS * CHANNELS + c];
      UNROLL for (int k = 0; k < TAPS_ACROSS; ++k) {
        results[j] +=
            window[k * DILATION * CHANNELS] * filter[(down * TAPS_ACROSS + k) * CHANNELS + c];
      }
    } else {
      // This does not depend on `down`, so windows that overlap share it.
      Value row = window[0];
      UNROLL for (int k = 1; k < TAPS_ACROSS; ++k) row = pool_pair(FOLD, row, window[k * CHANNELS]);
      results[j] = down == 0 ? row : pool_pair(FOLD, results[j], row);
    }
  }
}

FUNCTION Value divisor_along(int start, int taps, int padding, int inputs, bool counts_padding) {
  if (padding == 0 && !OVERHANGS) return (Value)taps;
  const int margin = counts_padding ? padding : 0;
  return (Value)(min(start + taps, inputs + margin) - max(start, -margin));
}

FUNCTION void divide_row(TileArguments a, int top, int left, Value* sums) {
  const Value rows = divisor_along(top, TAPS_DOWN, PADDING_DOWN, a.input_rows, a.counts_padding);
  UNROLL for (int j = 0; j < COLUMNS * CHANNELS; ++j) {
    const Value columns = divisor_along(left + j / CHANNELS * STRIDE_ACROSS, TAPS_ACROSS,
                                        PADDING_ACROSS, a.input_columns, a.counts_padding);
    // Outputs share the reciprocals, whose error is far below a narrow element's last place.
    sums[j] = IS_NARROW ? sums[j] * (1 / rows) * (1 / columns) : sums[j] / (rows * columns);
  }
}

// One row of a tile's outputs, but for its first `skipped`.
FUNCTION void store_row(const Value* results, int skipped, GLOBAL char* to, int step) {
  if (BODY > 0) {
    store_run(results, COLUMNS, to);
  } else if (LAYOUT == LAYOUT_COLUMNS && IS_NARROW && COLUMNS == 2) {
    // Half of the rows of an odd width are aligned, and 2-byte stores are slow.
    const unsigned word = word_of_elements(results, 0);
    const bool is_whole = (skipped | ((int)(Index)to & 3)) == 0;
    const unsigned high = word >> 16;
    if (is_whole) store_bytes(to, 4, &word, Y_POLICY);
    if (!is_whole && skipped == 0) store_bytes(to, 2, &word, Y_POLICY);
    if (!is_whole) store_bytes(to + 2, 2, &high, Y_POLICY);
  } else {
    UNROLL for (int i = 0; i < COLUMNS; ++i) {
      if (i == COLUMNS - 1 || i >= skipped) {
        store_run(results + i * CHANNELS, CHANNELS, to + (Index)i * step);
      }
    }
  }
}

KERNEL(GROUP_SIZE)
void fold_tiles(FIRST_GROUP TileArguments a, GLOBAL const char* x, GLOBAL const float4* filters,
                GLOBAL char* y) {
  unsigned n = group_id() * GROUP_SIZE + thread_id();
  if (n >= a.tiles) return;
  int bundle = LAYOUT == LAYOUT_CHANNELS ? take_digit(&n, a.bundles) : 0;
  const int first_column = take_digit(&n, a.tiles_across) * COLUMNS;
  const int first_row = take_digit(&n, a.tiles_down) * ROWS;
  if (LAYOUT != LAYOUT_CHANNELS) bundle = take_digit(&n, a.bundles);
  const int h = ROWS == 1 ? first_row : min(first_row, a.output_rows - ROWS);
  const int w =
      COLUMNS == 1 || BODY > 0 ? first_column : min(first_column, a.output_columns - COLUMNS);
  const int top = h * STRIDE_DOWN - PADDING_DOWN;
  const int left = w * STRIDE_ACROSS - PADDING_ACROSS;
  const int x_step = LAYOUT == LAYOUT_CHANNELS ? a.x.column : ELEMENT_BYTES;
  const int y_step = LAYOUT == LAYOUT_CHANNELS ? a.y.column : ELEMENT_BYTES;

  x += a.x.offset + n * a.x.image +
       (bundle * CHANNELS * a.x.channel + top * a.x.row + left * x_step);
  unsigned inputs[SPAN_DOWN][ROW_WORDS];
  UNROLL for (int k = 0; k < SPAN_DOWN; ++k) {
    load_row(x + (Index)k * a.x.row, x_step,
             is_inside(k, SPAN_DOWN, STRIDE_DOWN, PADDING_DOWN, top, a.input_rows), left,
             a.input_columns, inputs[k]);
  }
  Value filter[4 * FILTER_BLOCKS];
  if (FOLD == FOLD_WEIGHTED_SUM) {
    wait_for_previous_kernel();
    load_filter(filters, bundle, (int)a.bundles.value, filter);
  }

  Value results[ROWS][COLUMNS * CHANNELS];
  UNROLL for (int k = 0; k < SPAN_DOWN; ++k) {
    Value values[SPAN_ACROSS * CHANNELS];
    widen_row(inputs[k], values);
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const int below = k - r * STRIDE_DOWN;
      if (below >= 0 && below < TAPS_DOWN * DILATION && below % DILATION == 0) {
        fold_row(values, filter, below / DILATION, results[r]);
      }
    }
  }

  y += a.y.offset + n * a.y.image + (bundle * CHANNELS * a.y.channel + h * a.y.row + w * y_step);
  UNROLL for (int r = 0; r < ROWS; ++r) {
    if (FOLD == FOLD_AVERAGE) divide_row(a, top + r * STRIDE_DOWN, left, results[r]);
    // A tile that was moved back overlaps its neighbour, which stores the outputs that both have.
    if (r == ROWS - 1 || r >= first_row - h) {
      store_row(results[r], first_column - w, y + (Index)r * a.y.row, y_step);
    }
  }
}
