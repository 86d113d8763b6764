// Finds and moves the elements of an expression's operands, of any types, as words.
//
// The printed expression gives OPERANDS, TERM_INPUTS, INPUTS, ADDRESSES, TERM_OUTPUTS and
// bytes_of(). Every loop over operands is unrolled, so each test of one is made by the compiler.
//
// Constants: RANK, VECTOR, and these, with one bit for each operand. ADJACENT: along the kernel's
// vectors it has stride 1, and they are aligned. REPEATED: it has stride 0 there. IN_PARTS: it is
// complex, and aligned only as its parts. SAME_STRIDES: it has those of the operand before it.

typedef struct {
  Index extent;
  Index multiplier;  // these two divide by the extent, in 32 bits
  Index shift;
  Index strides[OPERANDS];
} Axis;

typedef struct {
  Index starts[OPERANDS];  // in bytes; for an index, its first value
  Scalars scalars;
  Axis axes[RANK];
#ifdef TILED
  Axis sides[RANK];  // see tile.h
  Index last_sides[RANK];
  Index halo;
  TileCopy copies[OPERANDS];
#endif
} Operands;

// A kernel takes the first as a parameter, and begins with the second, to have its Operands as p.
// Functions take p by value: NVRTC compiles references 10% faster, but OpenCL C has none.
#ifdef OPERANDS_IN_MEMORY
#define OPERANDS_PARAMETER GLOBAL const Operands* stored_operands
#define READ_OPERANDS const Operands p = *stored_operands
#else
#define OPERANDS_PARAMETER Operands p
#define READ_OPERANDS
#endif

typedef struct {
  Coordinate of[OPERANDS];
} Offsets;

// Up to VECTOR elements of each operand, packed as in memory. An index has its first value here.
typedef struct {
  unsigned words[OPERANDS][4];
} Chunks;

typedef GLOBAL char* Memory;

FUNCTION bool has(int set, int k) { return (set >> k & 1) != 0; }
FUNCTION bool is_index(int k) { return bytes_of(k) == 0; }
FUNCTION Coordinate lesser(Coordinate a, Coordinate b) { return a < b ? a : b; }

FUNCTION Coordinate divided(Coordinate n, Axis axis) {
  return quotient(n, axis.extent, axis.multiplier, axis.shift);
}

FUNCTION Offsets no_offsets(void) {
  Offsets offsets;
  UNROLL for (int k = 0; k < OPERANDS; ++k) offsets.of[k] = 0;
  return offsets;
}

FUNCTION Offsets moved(Offsets offsets, Axis axis, Coordinate steps) {
  UNROLL for (int k = 0; k < OPERANDS; ++k) {
    offsets.of[k] = k > 0 && has(SAME_STRIDES, k)
                        ? offsets.of[k - 1]
                        : offsets.of[k] + steps * (Coordinate)axis.strides[k];
  }
  return offsets;
}

// Moves to point n of axes [first, end), of which the first is the fastest.
FUNCTION Offsets moved_to_point(Offsets offsets, Operands p, int first, int end, Coordinate n) {
  UNROLL for (int a = first; a < end; ++a) {
    const Coordinate rest = a + 1 < end ? divided(n, p.axes[a]) : 0;
    offsets = moved(offsets, p.axes[a], n - rest * (Coordinate)p.axes[a].extent);
    n = rest;
  }
  return offsets;
}

FUNCTION Memory address_of(Operands p, const Memory* memories, int k, Coordinate offset) {
  return memories[k] + p.starts[k] + (Index)offset * bytes_of(k);
}

FUNCTION void load_element(Operands p, const Memory* memories, int k, Coordinate offset,
                           unsigned* element) {
  const Memory from = address_of(p, memories, k, offset);
  const int half_bytes = bytes_of(k) / 2;
  if (has(ADDRESSES, k)) {
    element[0] = (unsigned)(u64)from;
    element[1] = (unsigned)((u64)from >> 32);
  } else if (is_index(k)) {
    element[0] = (unsigned)(p.starts[k] + offset);
    element[1] = sizeof(Coordinate) > 4 ? (unsigned)((p.starts[k] + offset) >> 32) : 0;
  } else if (has(IN_PARTS, k)) {
    load_bytes(from, half_bytes, element, POLICY_OF(k));
    load_bytes(from + half_bytes, half_bytes, element + half_bytes / 4, POLICY_OF(k));
  } else {
    load_bytes(from, bytes_of(k), element, POLICY_OF(k));
  }
}

FUNCTION void store_element(Operands p, const Memory* memories, int k, Coordinate offset,
                            const unsigned* element) {
  const Memory to = address_of(p, memories, k, offset);
  const int half_bytes = bytes_of(k) / 2;
  if (has(IN_PARTS, k)) {
    store_bytes(to, half_bytes, element, POLICY_OF(k));
    store_bytes(to + half_bytes, half_bytes, element + half_bytes / 4, POLICY_OF(k));
  } else {
    store_bytes(to, bytes_of(k), element, POLICY_OF(k));
  }
}

// Loads `count` elements along `axis` for operands [first, end). With fewer than VECTOR, the last
// one fills the rest of a chunk.
FUNCTION void load_chunks(Operands p, const Memory* memories, int first, int end, Offsets at,
                          Axis axis, int count, Chunks* chunks) {
  UNROLL for (int k = first; k < end; ++k) {
    if (has(TERM_OUTPUTS, k)) continue;
    if (VECTOR == 1 || is_index(k) || has(REPEATED, k)) {
      load_element(p, memories, k, at.of[k], chunks->words[k]);
    } else if (has(ADJACENT, k) && count >= VECTOR) {
      load_bytes(address_of(p, memories, k, at.of[k]), VECTOR * bytes_of(k), chunks->words[k],
                 POLICY_OF(k));
    } else {
      UNROLL for (int e = 0; e < VECTOR; ++e) {
        unsigned element[4];
        load_element(p, memories, k, moved(at, axis, min(e, count - 1)).of[k], element);
        put_element(chunks->words[k], bytes_of(k), e, element);
      }
    }
  }
}

// Stores the first `count` elements of outputs [first, end).
FUNCTION void store_some_chunks(Operands p, const Memory* memories, int first, int end, Offsets at,
                                Axis axis, int count, const Chunks* chunks) {
  UNROLL for (int k = first; k < end; ++k) {
    if (VECTOR > 1 && has(ADJACENT, k) && count >= VECTOR) {
      store_bytes(address_of(p, memories, k, at.of[k]), VECTOR * bytes_of(k), chunks->words[k],
                  POLICY_OF(k));
    } else {
      UNROLL for (int e = 0; e < VECTOR; ++e) {
        unsigned element[4];
        take_element(chunks->words[k], bytes_of(k), e, element);
        if (e < count) store_element(p, memories, k, moved(at, axis, e).of[k], element);
      }
    }
  }
}

FUNCTION void store_chunks(Operands p, const Memory* memories, Offsets at, Axis axis, int count,
                           const Chunks* chunks) {
  store_some_chunks(p, memories, INPUTS, OPERANDS, at, axis, count, chunks);
}

// Element e of the chunks of operands [first, end).
FUNCTION Elements elements_of(const Chunks* chunks, int first, int end, Axis axis, int e) {
  Elements elements;
  UNROLL for (int k = first; k < end; ++k) {
    const unsigned* const words = chunks->words[k];
    if (has(TERM_OUTPUTS, k)) continue;
    if (has(ADDRESSES, k)) {
      take_element(words, 8, 0, elements.words[k]);
    } else if (is_index(k)) {
      const Coordinate value =
          (Coordinate)join_words(words[0], words[1]) + e * (Coordinate)axis.strides[k];
      elements.words[k][0] = (unsigned)value;
      elements.words[k][1] = sizeof(Coordinate) > 4 ? (unsigned)((Index)value >> 32) : 0;
    } else {
      take_element(words, bytes_of(k), has(REPEATED, k) ? 0 : e, elements.words[k]);
    }
  }
  return elements;
}

// Sets element e of the outputs' chunks, from `state` and that element of the other chunks.
FUNCTION void finish_in_chunks(Operands p, State state, Axis axis, int e, Chunks* chunks) {
  Elements elements = elements_of(chunks, TERM_INPUTS, INPUTS, axis, e);
  elements = finish(p.scalars, state, elements);
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k) {
    put_element(chunks->words[k], bytes_of(k), e, elements.words[k]);
  }
}

FUNCTION Elements load_elements(Operands p, const Memory* memories, int first, int end,
                                Offsets at) {
  Elements elements;
  UNROLL for (int k = first; k < end; ++k) {
    if (!has(TERM_OUTPUTS, k)) load_element(p, memories, k, at.of[k], elements.words[k]);
  }
  return elements;
}

// Computes the outputs at one point, and stores them.
FUNCTION void finish_point(Operands p, const Memory* memories, State state, Offsets at) {
  const Elements elements =
      finish(p.scalars, state, load_elements(p, memories, TERM_INPUTS, INPUTS, at));
  UNROLL for (int k = INPUTS; k < OPERANDS; ++k)
      store_element(p, memories, k, at.of[k], elements.words[k]);
}
