// Moves a tile's elements between memory and registers.
//
// A tile is ROWS x COLUMNS elements of y, and the block of x that is STRIDE times as large, in each
// of a bundle of CHANNELS. What it reads of an array is a patch: X_ROWS x X_COLUMNS elements, from
// X_ABOVE rows above its block and X_LEFT columns to the left, and likewise for y. One access moves
// a bundle, or else X_RUN or Y_RUN columns. Those divide a row, so a run is inside or outside.

enum {
  ELEMENT_BYTES = sizeof(Element),
  BLOCK_ROWS = ROWS * STRIDE_DOWN,
  BLOCK_COLUMNS = COLUMNS * STRIDE_ACROSS,
  WRITTEN_ROWS = IS_FORWARD ? ROWS : BLOCK_ROWS,
  WRITTEN_COLUMNS = IS_FORWARD ? COLUMNS : BLOCK_COLUMNS,
  WRITTEN_RUN = IS_FORWARD ? Y_RUN : X_RUN,
  WRITTEN_POLICY = POLICY_OF(4),
  PATCH_ROWS = X_ROWS > Y_ROWS ? X_ROWS : Y_ROWS,
  PATCH_COLUMNS = X_COLUMNS > Y_COLUMNS ? X_COLUMNS : Y_COLUMNS,
  // A load's words stay packed, from the slot of the first column that it serves. It may bring
  // twice the columns that it serves.
  SLOT_WORDS = CHANNELS > 1 ? CHANNELS* ELEMENT_BYTES / 4 : 2,
  ROW_WORDS = PATCH_COLUMNS * SLOT_WORDS,
};

FUNCTION int column_step(PlanePlace place) {
  return COLUMN_STEP > 0 ? COLUMN_STEP * ELEMENT_BYTES : place.column;
}

// From a plane's first element to the tile whose first element of y is (h, w).
FUNCTION int tile_offset(PlanePlace place, bool is_y, int h, int w) {
  return h * (is_y ? 1 : STRIDE_DOWN) * place.row +
         w * (is_y ? 1 : STRIDE_ACROSS) * column_step(place);
}

FUNCTION bool is_inside(PlanePlace place, int row, int column) {
  return ((unsigned)row < (unsigned)place.rows) & ((unsigned)column < (unsigned)place.columns);
}

// The columns of one load, counted from the block's first.
typedef struct {
  int first;
  int count;
  int slot;
} Run;

// The load that brings column k of a patch. Those at its ends are no longer than they need be.
FUNCTION Run run_with(bool is_y, int k) {
  const int whole = is_y ? Y_RUN : X_RUN;
  const int left = is_y ? Y_LEFT : X_LEFT;
  const int aligned = (k - left) & -whole;
  const bool is_leading = aligned < -left;
  const int needed =
      is_leading ? aligned + whole + left : (is_y ? Y_COLUMNS : X_COLUMNS) - left - aligned;
  Run run;
  run.count = needed >= whole ? whole : needed > 4 ? 8 : needed > 2 ? 4 : needed;
  run.first = is_leading ? aligned + whole - run.count : aligned;
  run.slot = is_leading ? 0 : aligned + left;
  return run;
}

// What is outside the image becomes 0, or -infinity in the x of a max.
FUNCTION void load_patch(bool is_y, TILE_MEMORY const char* block, PlanePlace place, int h, int w,
                         unsigned* patch) {
  const unsigned lowest = !IS_NARROW ? 0xFF800000U : IS_BF16 ? 0xFF80FF80U : 0xFC00FC00U;
  const int top = is_y ? h : h * STRIDE_DOWN;
  const int left = is_y ? w : w * STRIDE_ACROSS;
  // The pointers advance. Otherwise each load's distance is kept in registers from step to step.
  block -= (is_y ? Y_ABOVE : X_ABOVE) * place.row + (is_y ? Y_LEFT : X_LEFT) * column_step(place);
  UNROLL for (int i = 0; i < PATCH_ROWS; ++i, block += place.row) {
    const int row = i - (is_y ? Y_ABOVE : X_ABOVE);
    TILE_MEMORY const char* from = block;
    UNROLL for (int k = 0; k < PATCH_COLUMNS; ++k, from += column_step(place)) {
      const Run run = run_with(is_y, k);
      if (i < (is_y ? Y_ROWS : X_ROWS) && k < (is_y ? Y_COLUMNS : X_COLUMNS) && k == run.slot) {
        const int bytes = run.count * CHANNELS * ELEMENT_BYTES;
        unsigned* const words = patch + i * ROW_WORDS + k * SLOT_WORDS;
        UNROLL for (int j = 0; j < 4; ++j) {
          if (4 * j < bytes) words[j] = FOLD == FOLD_MAX && !is_y ? lowest : 0;
        }
        if (is_inside(place, top + row, left + run.first)) {
          load_run(from + (run.first + (is_y ? Y_LEFT : X_LEFT) - k) * ELEMENT_BYTES, bytes, words,
                   is_y ? Y_POLICY : X_POLICY);
        }
      }
    }
  }
}

// Row i of a patch, with the channels of each column together.
FUNCTION void widen_row(bool is_y, const unsigned* patch, int i, Value* values) {
  UNROLL for (int j = 0; j < PATCH_COLUMNS * CHANNELS; ++j) {
    const int k = j / CHANNELS;
    const Run run = run_with(is_y, k);
    if (k < (is_y ? Y_COLUMNS : X_COLUMNS)) {
      values[j] = element_in_words(patch + i * ROW_WORDS + run.slot * SLOT_WORDS,
                                   j - (run.first + (is_y ? Y_LEFT : X_LEFT)) * CHANNELS);
    }
  }
}

FUNCTION void store_block(const Value* values, TILE_MEMORY char* block, PlanePlace place, int h,
                          int w) {
  enum { BYTES = WRITTEN_RUN * CHANNELS * ELEMENT_BYTES };
  const int top = IS_FORWARD ? h : h * STRIDE_DOWN;
  const int left = IS_FORWARD ? w : w * STRIDE_ACROSS;
  UNROLL for (int i = 0; i < WRITTEN_ROWS; ++i, block += place.row) {
    TILE_MEMORY char* to = block;
    UNROLL for (int k = 0; k < WRITTEN_COLUMNS; k += WRITTEN_RUN) {
      const Value* const run = values + (i * WRITTEN_COLUMNS + k) * CHANNELS;
      const Value twice[2] = {run[0], run[0]};
      unsigned words[4];
      UNROLL for (int j = 0; 4 * j < BYTES; ++j) {
        words[j] = word_of_elements(BYTES == 2 ? twice : run, j);
      }
      if (is_inside(place, top + i, left + k)) store_run(to, BYTES, words, WRITTEN_POLICY);
      to += WRITTEN_RUN * column_step(place);
    }
  }
}
