// Computes the values of a prologue where a kernel would load them. A place counts its points, line
// after line. Value j of a point is the words value_of(&values, j); a short one has other bits
// above it, and a boolean is 0 or 1.

enum { VALUES = OPERANDS - INPUTS };

// A kernel begins with this, to have `p` and `memories`.
#define BEGIN_PROLOGUE \
  READ_OPERANDS;       \
  const Memory memories[OPERANDS] = {MEMORIES}

FUNCTION int value_bytes(int j) { return bytes_of(INPUTS + j); }
#define value_of(values, j) ((values)->words[INPUTS + (j)])

FUNCTION Offsets offsets_at(Operands p, Coordinate place) {
  return moved_to_point(no_offsets(), p, 0, RANK, place);
}

FUNCTION Elements values_at(Operands p, const Memory* memories, Coordinate place) {
  return finish(p.scalars, identity(p.scalars),
                load_elements(p, memories, 0, INPUTS, offsets_at(p, place)));
}

// Loads what the `count` places from `place` need: at least 1, and with VECTOR or more, whole
// vectors. `place` is a multiple of VECTOR. Several loads should precede their values_in().
FUNCTION void load_places(Operands p, const Memory* memories, Coordinate place, int count,
                          Chunks* chunks) {
  load_chunks(p, memories, 0, INPUTS, offsets_at(p, place), p.axes[0], count, chunks);
}

// The values at place e of those. Past their count, they mean nothing.
FUNCTION Elements values_in(Operands p, const Chunks* chunks, int e) {
  return finish(p.scalars, identity(p.scalars), elements_of(chunks, 0, INPUTS, p.axes[0], e));
}
