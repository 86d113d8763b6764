// Copies operands to the local buffer: an array of Values in local memory, aligned to 128 bytes. A
// matrix keeps its own type there, so its indices count Elements.
//
// With asynchronous copies (cp.async), all that a group needs is in flight at once, and takes no
// registers. Elsewhere unrolling keeps a few loads in flight.

enum { BLOCK = 16 / sizeof(Element) };

// The threads that share a copy, and this one's rank among them.
typedef struct {
  int rank;
  int size;
} ThreadSet;

FUNCTION ThreadSet whole_group(void) {
  const ThreadSet threads = {thread_id(), GROUP_SIZE};
  return threads;
}

// n / d, for n and d under 2^15, from d's reciprocal: 2^30 / d, rounded up.
FUNCTION int quotient(int n, unsigned reciprocal) { return (int)high_product(4U * n, reciprocal); }

FUNCTION void copy_value(LOCAL Value* to, GLOBAL const Value* from, int policy) {
  // A 16-byte cp.async bypasses L1, so unless it is coalesced it fetches a sector for each thread.
  enum { PART = IS_NARROW ? 4 : ALIGNMENT < 8 ? ALIGNMENT : 8 };
  UNROLL for (int k = 0; k < sizeof(Value); k += PART) {
    start_copy((LOCAL char*)to + k, (GLOBAL const char*)from + k, PART, policy);
  }
}

FUNCTION void copy_element(LOCAL Value* buffer, int place, GLOBAL const Element* from, int policy) {
  if (IS_NARROW) {
    unsigned bits;
    load_bytes(from, 2, &bits, policy);
    ((LOCAL unsigned short*)buffer)[place] = (unsigned short)bits;
  } else {
    copy_value(buffer + place, (GLOBAL const Value*)from, policy);
  }
}

FUNCTION Value buffered_element(LOCAL const Value* buffer, int place) {
  return widen(((LOCAL const Element*)buffer)[place]);
}

// Copies `count` adjacent elements, in aligned blocks but for the ends. `room` starts a line of
// 128 bytes, and the result is where the first element went. That keeps its place within a line, or
// else a background copy may fetch each sector twice.
FUNCTION int copy_run(LOCAL Value* buffer, int room, GLOBAL const Element* from, int policy,
                      int count, ThreadSet threads) {
  const unsigned lead = (unsigned)(Index)from & 127;
  const int to = room + lead / sizeof(Element);
  const bool has_blocks = ALIGNMENT == sizeof(Element) || lead % sizeof(Element) == 0;
  const int head = has_blocks ? min(-to & (BLOCK - 1), count) : count;
  const int body = (count - head) & -BLOCK;
  UNROLL_COPIES for (int k = head + threads.rank * BLOCK; k < head + body;
                     k += threads.size * BLOCK) {
    start_copy((LOCAL Element*)buffer + to + k, from + k, 16, policy);
  }
  ROLLED for (int e = threads.rank; e < count - body; e += threads.size) {
    const int k = e < head ? e : e + body;
    copy_element(buffer, to + k, from + k, policy);
  }
  return to;
}

// As copy_run, for a vector from its element at `first`.
FUNCTION int copy_vector(LOCAL Value* buffer, int room, GLOBAL const char* first, Place place,
                         int policy, int count, ThreadSet threads) {
  if (place.step == 1 && !IS_NARROW) {
    return copy_run(buffer, room, (GLOBAL const Element*)first, policy, count, threads);
  }
  UNROLL_COPIES for (int k = threads.rank; k < count; k += threads.size) {
    if (IS_NARROW) {
      buffer[room + k] = vector_get(first, place, policy, k);
    } else {
      copy_value(buffer + room + k, (GLOBAL const Value*)first + k * place.step, policy);
    }
  }
  return room;
}

// After this every thread sees the whole buffer, and may overwrite what was copied.
FUNCTION void wait_for_copies(void) {
  finish_copies();
  group_barrier_with_global();
}

// Adds `count` terms. The distance between elements starts at `step` and grows by `growth`.
FUNCTION Value add_terms(LOCAL const Value* buffer, int a, int step, int growth, int x, int count,
                         bool conjugate, Value sum) {
  if (IS_COMPLEX && conjugate) {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(conjugate_if(true, buffered_element(buffer, a)), buffer[x + k], sum);
    }
  } else {
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k, a += step, step += growth) {
      sum = multiply_add(buffered_element(buffer, a), buffer[x + k], sum);
    }
  }
  return sum;
}

// The sum of `count` terms whose elements are `step` apart, by a power of two of neighbouring
// threads. `rule` is a SUM_*. Every thread of the group must call this together.
FUNCTION Value sum_together(LOCAL const Value* buffer, int a, int step, int x, int count,
                            Index rule, int threads, LOCAL Value* workspace) {
  const Real sign = rule == SUM_CONJUGATE ? -1 : 1;
  Value sum = zero();
  UNROLL_A_LITTLE for (int k = thread_id() % threads; k < count; k += threads) {
    sum = multiply_add(scale_imaginary(sign, buffered_element(buffer, a + k * step)), buffer[x + k],
                       sum);
  }
  UNROLL_A_LOT for (int mask = 1; mask < threads; mask *= 2) {
    sum = add(sum, warp_exchange(sum, mask, workspace));
  }
  return sum;
}

// beta times a buffered element of y, which is not read if beta is 0.
FUNCTION Value scaled_buffered_y(Value beta, LOCAL const Value* buffer, int y) {
  return is_zero(beta) ? zero() : scaled_by(beta, buffer[y]);
}
