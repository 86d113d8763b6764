// What the host passes to a kernel that works on tiles: see tile.h. The host compiles this file
// too. In a program it comes before operands.h.

#define TILED

// How an operand's part of a tile lies in local memory. Its rows are copied in slots of 16 bytes.
typedef struct {
  Index first;  // the offsets of the slots that lie wholly in the operand
  Index last;
  int place;  // in the local buffer, in bytes
  int slots;  // of a row
  unsigned slots_reciprocal;
  int all_slots;
} TileCopy;

// A tile's lines run along one axis. Each is cut into `parts` slices, which threads share out.
typedef struct {
  int lines;
  unsigned lines_reciprocal;
  int parts;  // in a scan, the points of each
  unsigned parts_reciprocal;
  int near_shift;   // 2^near_shift neighbouring threads have the same line
  int sharers;      // threads that have one line; in a fold, those that have one output
  int slices;       // of each output of a fold
  int only_totals;  // of a scan's segments, for a second launch to start from
  unsigned blocks;  // of the outputs of a fold, or of the lines of a scan
  unsigned splits;  // of the tiles of one block, among groups
  int finish_shift;
  unsigned split_length;
  Index steps;  // the tiles of one block
} SliceSchedule;
