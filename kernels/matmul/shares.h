// The tiles of a product's two sides in local memory, and the threads' shares of their sums. Side 0
// is a, whose lines are rows, and side 1 is b, whose lines are columns. A tile has DEPTH terms of
// LINES lines, in runs that lie ALONG_DEPTH or along the lines.

#define OF(side, NAME) ((side) == 0 ? NAME##_A : NAME##_B)
#define ROUNDED_UP(count, step) (((count) + (step) - 1) / (step))

FUNCTION int local_index(int side, int member, int line, int term) {
  return OF(side, START) + member * OF(side, MEMBER_PITCH) +
         (OF(side, ALONG_DEPTH) ? line * OF(side, PITCH) + term : term * OF(side, PITCH) + line);
}

// A thread's share of the sums: HELD_A rows by HELD_B columns of one member, over one slice of the
// terms. Its place says which lines those are.
typedef struct {
  int member;
  int slice;
  int places[2];
} Share;

typedef struct {
  Value of[HELD_A][HELD_B];
} Sums;
