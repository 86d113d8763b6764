// How threads find their share of a strided array. The host compiles this file too.
//
// A row runs along one axis, and is cut into slots of 16 bytes. A unit is what one stride counts.
// An index is an operand with no memory: a unit's position, or its column minus its row.

enum { TARGET, INDEX, SOURCE, FILL_OPERANDS };
enum { FILL_AXES = 9, CHUNK_BYTES = 16 };

typedef struct {
  Index extent;  // of the rows' axis, in slots
  Index multiplier;
  Index shift;
  Index strides[FILL_OPERANDS];
} FillAxis;

typedef struct {
  Index slots;
  Index row_length;
  Index starts[FILL_OPERANDS];  // in bytes; for the index, its first value
  Index heads[FILL_OPERANDS];   // in units, from a multiple of 16 bytes to the start
  FillAxis axes[FILL_AXES];     // the fastest first
} FillWalk;

// Where chunks are realigned, a group's last slots are also the next group's first.
enum { SHARED_SLOTS = 8 };
