// Gives each unit the value of its position, which rises by 1 along a row.
//
// An earlier file defines Terms and make_chunk(), which gives the values of VECTOR positions from a
// multiple of VECTOR. The index starts in the chunk `first_chunk`, at its head.
//
// Constants: GROUP_SIZE, CHUNKS, REALIGNS.

enum { GROUP_SLOTS = GROUP_SIZE * CHUNKS };

// From the first chunk's start to the row's.
FUNCTION Coordinate position_of(FillWalk walk, Slot slot) {
  return (Coordinate)walk.heads[INDEX] + slot.row[INDEX];
}

// The chunk that has this position.
FUNCTION Coordinate chunk_of(Coordinate position) {
  return position >> (VECTOR == 16 ? 4 : VECTOR == 8 ? 3 : VECTOR == 4 ? 2 : 1);
}

// A slot is a chunk of positions, wherever its units lie.
FUNCTION void fill_directly(unsigned group, FillWalk walk, Terms terms, u64 first_chunk,
                            GLOBAL char* target) {
  Coordinate n = (Coordinate)group * GROUP_SLOTS + thread_id();
  ROLLED for (int c = 0; c < CHUNKS && n < (Coordinate)walk.slots; ++c, n += GROUP_SIZE) {
    const Slot slot = find_slot(walk, n);
    const int head = head_of(walk, slot, INDEX);
    unsigned chunk[4];
    make_chunk(terms, first_chunk + (chunk_of(position_of(walk, slot)) + slot.number), chunk);
    store_chunk(target, walk, slot, slot.number * VECTOR - head,
                head == head_of(walk, slot, TARGET), chunk);
  }
}

// Whether the group's slots, from `first_slot`, are whole and aligned chunks of one long row.
FUNCTION bool is_inside_row(FillWalk walk, Coordinate first_slot) {
  const Coordinate first = first_slot * VECTOR - (Coordinate)walk.heads[TARGET];
  return RANK == 1 && ADJACENT && (REALIGNS || walk.heads[INDEX] == walk.heads[TARGET]) &&
         first >= 0 && first + GROUP_SLOTS * VECTOR <= (Coordinate)walk.row_length;
}

// The address of slot n, which is_inside_row has accepted.
FUNCTION GLOBAL char* address_in_row(FillWalk walk, GLOBAL char* target, Index slot) {
  return target + walk.starts[TARGET] + (slot * VECTOR - walk.heads[TARGET]) * UNIT_BYTES;
}

// The common case, with a quarter fewer instructions. A random fill is bound by those, not by
// memory.
FUNCTION void fill_inside_row(unsigned group, FillWalk walk, Terms terms, u64 first_chunk,
                              GLOBAL char* target) {
  const Index n = (Index)group * GROUP_SLOTS + thread_id();
  GLOBAL char* to = address_in_row(walk, target, n);
  const u64 end = first_chunk + n + GROUP_SLOTS;
  ROLLED for (u64 number = first_chunk + n; (unsigned)number != (unsigned)end;
              number += GROUP_SIZE) {
    unsigned chunk[4];
    make_chunk(terms, number, chunk);
    store_bytes(to, CHUNK_BYTES, chunk, POLICY_OF(TARGET));
    to += GROUP_SIZE * CHUNK_BYTES;
  }
}

// The 16 bytes of slot s, whose positions start `units` after those of chunk s.
FUNCTION void take_realigned(LOCAL const unsigned* planes, int s, int units, unsigned* chunk) {
  const int skew = (units & (VECTOR - 1)) * UNIT_BYTES;
  unsigned words[5];
  UNROLL for (int w = 0; w < 5; ++w) {
    const int from = w + (skew >> 2);
    words[w] = planes[(from & 3) * GROUP_SLOTS + (from >> 2) + s];
  }
  UNROLL for (int w = 0; w < 4; ++w) chunk[w] =
      (unsigned)(join_words(words[w], words[w + 1]) >> 8 * (skew & 3));
}

// A slot is an aligned chunk of memory, whose positions lie in two chunks. It makes the first, and
// takes the second from the next slot. Word w of each is in plane w, to avoid bank conflicts.
FUNCTION void fill_realigned(unsigned group, FillWalk walk, Terms terms, u64 first_chunk,
                             GLOBAL char* target, LOCAL unsigned* planes) {
  enum { OWN_SLOTS = GROUP_SLOTS - SHARED_SLOTS };
  const Coordinate first = (Coordinate)group * OWN_SLOTS;
  unsigned chunk[4];
  UNROLL_A_LITTLE for (int c = 0; c < CHUNKS; ++c) {
    const int s = c * GROUP_SIZE + thread_id();
    const Slot slot = find_slot(walk, first + s);
    const Coordinate start = position_of(walk, slot) - head_of(walk, slot, TARGET);
    make_chunk(terms, first_chunk + (chunk_of(start) + slot.number), chunk);
    UNROLL for (int w = 0; w < 4; ++w) planes[w * GROUP_SLOTS + s] = chunk[w];
  }
  group_barrier();
  if (is_inside_row(walk, first)) {
    GLOBAL char* const to = address_in_row(walk, target, first + thread_id());
    UNROLL for (int s = 0; s < GROUP_SLOTS; s += GROUP_SIZE) {
      if (s + GROUP_SIZE > OWN_SLOTS && s + thread_id() >= OWN_SLOTS) break;
      take_realigned(planes, s + thread_id(), (int)(walk.heads[INDEX] - walk.heads[TARGET]), chunk);
      store_bytes(to + s * CHUNK_BYTES, CHUNK_BYTES, chunk, POLICY_OF(TARGET));
    }
    return;
  }
  ROLLED for (int s = thread_id(); s < OWN_SLOTS; s += GROUP_SIZE) {
    if (first + s >= (Coordinate)walk.slots) break;
    const Slot slot = find_slot(walk, first + s);
    const int head = head_of(walk, slot, TARGET);
    take_realigned(planes, s, head_of(walk, slot, INDEX) - head, chunk);
    store_chunk(target, walk, slot, slot.number * VECTOR - head, true, chunk);
  }
}

KERNEL(GROUP_SIZE)
void fill_positions(FIRST_GROUP FillWalk walk, Terms terms, u64 first_chunk, GLOBAL char* target) {
  LOCAL_ARRAY unsigned planes[REALIGNS ? 4 * GROUP_SLOTS : 1];
  if (REALIGNS) {
    fill_realigned(group_id(), walk, terms, first_chunk, target, planes);
  } else if (is_inside_row(walk, (Coordinate)group_id() * GROUP_SLOTS)) {
    fill_inside_row(group_id(), walk, terms, first_chunk, target);
  } else {
    fill_directly(group_id(), walk, terms, first_chunk, target);
  }
}
