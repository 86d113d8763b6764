// Where a batch of band systems A x = b keeps its elements. The host compiles this file too.

enum { BAND_LOWER, BAND_MAIN, BAND_UPPER, BAND_B, BAND_X, BAND_STATUS, BAND_OPERANDS };
enum { BAND_AXES = 7 };

// In bytes. A(i, i - k) is at offset + i * step + k * across of BAND_LOWER, and A(i, i + k)
// likewise of BAND_UPPER. For b, x and the status, `across` leads from one right side to the next.
typedef struct {
  Index offset;
  Index step;
  Index across;
  Index strides[BAND_AXES];
} BandOperand;

// Each member of the batch has a matrix and `sides` right sides, and a byte of status for each.
typedef struct {
  Index n;
  Index below;
  Index above;
  Index sides;
  Index members;
  Index rank;
  Index extents[BAND_AXES];  // from the fastest axis
  BandOperand operands[BAND_OPERANDS];
} BandSystems;
