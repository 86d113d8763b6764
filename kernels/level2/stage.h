// Copies operands to a stage: an array of Values in local memory, aligned to 128 bytes. A matrix
// keeps its own type there, so its places count Elements.
//
// Where the device copies in the background, all that a group needs is in flight at once, and
// takes no registers. Elsewhere unrolling keeps a few loads in flight.

enum { BLOCK = 16 / sizeof(Element) };

// The threads that share a copy, and this one's place among them.
typedef struct {
  int thread;
  int threads;
} Crew;

FUNCTION Crew whole_group(void) {
  const Crew crew = {thread_id(), GROUP_SIZE};
  return crew;
}

// n / d, for n and d under 2^15, from d's reciprocal: 2^30 / d, rounded up.
FUNCTION int quotient(int n, unsigned reciprocal) { return (int)high_product(4U * n, reciprocal); }

FUNCTION void stage_value(LOCAL Value* to, GLOBAL const Value* from, int policy) {
  // A copy of 16 bytes passes L1 by, and fetches a sector for each thread unless they are in a row.
  enum { PART = IS_NARROW ? 4 : ALIGNMENT < 8 ? ALIGNMENT : 8 };
  UNROLL for (int k = 0; k < sizeof(Value); k += PART) {
    start_copy((LOCAL char*)to + k, (GLOBAL const char*)from + k, PART, policy);
  }
}

FUNCTION void stage_element(LOCAL Value* stage, int place, GLOBAL const Element* from, int policy) {
  if (IS_NARROW) {
    unsigned bits;
    load_bytes(from, 2, &bits, policy);
    ((LOCAL unsigned short*)stage)[place] = (unsigned short)bits;
  } else {
    stage_value(stage + place, (GLOBAL const Value*)from, policy);
  }
}

FUNCTION Value staged_element(LOCAL const Value* stage, int place) {
  return widen(((LOCAL const Element*)stage)[place]);
}

// Copies `count` adjacent elements, in aligned blocks but for the ends. `room` starts a line of
// 128 bytes, and the result is where the first element went. That keeps its place within a line, or
// else a background copy may fetch each sector twice.
FUNCTION int stage_run(LOCAL Value* stage, int room, GLOBAL const Element* from, int policy,
                       int count, Crew crew) {
  const unsigned lead = (unsigned)(Index)from & 127;
  const int to = room + lead / sizeof(Element);
  const bool has_blocks = ALIGNMENT == sizeof(Element) || lead % sizeof(Element) == 0;
  const int head = has_blocks ? min(-to & (BLOCK - 1), count) : count;
  const int body = (count - head) & -BLOCK;
  UNROLL_COPIES for (int k = head + crew.thread * BLOCK; k < head + body;
                     k += crew.threads * BLOCK) {
    start_copy((LOCAL Element*)stage + to + k, from + k, 16, policy);
  }
  ROLLED for (int e = crew.thread; e < count - body; e += crew.threads) {
    const int k = e < head ? e : e + body;
    stage_element(stage, to + k, from + k, policy);
  }
  return to;
}

// As stage_run, for a vector from its element at `first`.
FUNCTION int stage_vector(LOCAL Value* stage, int room, GLOBAL const char* first, Place place,
                          int policy, int count, Crew crew) {
  if (place.step == 1 && !IS_NARROW) {
    return stage_run(stage, room, (GLOBAL const Element*)first, policy, count, crew);
  }
  UNROLL_COPIES for (int k = crew.thread; k < count; k += crew.threads) {
    if (IS_NARROW) {
      stage[room + k] = vector_get(first, place, policy, k);
    } else {
      stage_value(stage + room + k, (GLOBAL const Value*)first + k * place.step, policy);
    }
  }
  return room;
}

// After this every thread sees the whole stage, and may overwrite what was copied.
FUNCTION void finish_staging(void) {
  finish_copies();
  group_barrier_with_global();
}

// Adds `count` terms. The distance between elements starts at `step` and grows by `growth`.
FUNCTION Value add_terms(LOCAL const Value* stage, int a, int step, int growth, int x, int count,
                         bool conjugate, Value sum) {
  if (IS_COMPLEX && conjugate) {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(conjugate_if(true, staged_element(stage, a)), stage[x + k], sum);
    }
  } else {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(staged_element(stage, a), stage[x + k], sum);
    }
  }
  return sum;
}

// beta times a staged element of y, which is not read if beta is 0.
FUNCTION Value scaled_stage(Value beta, LOCAL const Value* stage, int y) {
  return is_zero(beta) ? zero() : scaled_by(beta, stage[y]);
}
