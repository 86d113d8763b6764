// What the host passes to the kernels that fill arrays. The host compiles this file too.
//
// A part is one number of an element: complex elements and 4-bit pairs have two. A real travels as
// its bits, because a device may lack double.

// The parts of element i are (start + i * step) * scale, but for the last element's. On a device
// with no double, start and step are each the sum of two floats.
typedef struct {
  u64 start[2];
  u64 step[2];
  u64 scale;
  u64 last_index;
  u64 last[2];  // as stored
} SequenceTerms;

// An element is kept if its column minus its row is from `lowest` to `highest`, and otherwise 0.
typedef struct {
  Index lowest;
  Index highest;
  unsigned value[4];  // if there is no source: 16 bytes of the element that is kept
} BandTerms;
