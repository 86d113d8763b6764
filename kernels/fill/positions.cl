// Gives each unit the value of its position, which rises by 1 along a row.
//
// An earlier file defines Terms and make_chunk(), which gives the values of VECTOR positions from a
// multiple of VECTOR. The index starts in the chunk `first_chunk`, at its head.
//
// Constants: GROUP_SIZE, CHUNKS, REALIGNS.

// From the first chunk's start to the row's.
FUNCTION Coordinate position_of(FillWalk walk, Slot slot) {
  return (Coordinate)walk.heads[INDEX] + slot.row[INDEX];
}

// The chunk that has this position.
FUNCTION Coordinate chunk_of(Coordinate position) {
  return position >> (VECTOR == 16 ? 4 : VECTOR == 8 ? 3 : VECTOR == 4 ? 2 : 1);
}

// A slot is a chunk of positions, wherever its units lie.
FUNCTION void fill_directly(FillWalk walk, Terms terms, u64 first_chunk, GLOBAL char* target) {
  Coordinate n = (Coordinate)group_id() * (GROUP_SIZE * CHUNKS) + thread_id();
  ROLLED for (int c = 0; c < CHUNKS && n < (Coordinate)walk.slots; ++c, n += GROUP_SIZE) {
    const Slot slot = find_slot(walk, n);
    const int head = head_of(walk, slot, INDEX);
    unsigned chunk[4];
    make_chunk(terms, first_chunk + (chunk_of(position_of(walk, slot)) + slot.number), chunk);
    store_chunk(target, walk, slot, slot.number * VECTOR - head,
                head == head_of(walk, slot, TARGET), chunk);
  }
}

enum { GROUP_SLOTS = GROUP_SIZE * CHUNKS };

// A slot is an aligned chunk of memory, whose positions lie in two chunks. It makes the first, and
// takes the second from the next slot. Word w of each is in plane w, so that no bank is hit twice.
FUNCTION void fill_realigned(FillWalk walk, Terms terms, u64 first_chunk, GLOBAL char* target,
                             LOCAL unsigned* planes) {
  const Coordinate first = (Coordinate)group_id() * (GROUP_SLOTS - SHARED_SLOTS);
  ROLLED for (int s = thread_id(); s < GROUP_SLOTS; s += GROUP_SIZE) {
    const Slot slot = find_slot(walk, first + s);
    const Coordinate start = position_of(walk, slot) - head_of(walk, slot, TARGET);
    unsigned chunk[4];
    make_chunk(terms, first_chunk + (chunk_of(start) + slot.number), chunk);
    UNROLL for (int w = 0; w < 4; ++w) planes[w * GROUP_SLOTS + s] = chunk[w];
  }
  group_barrier();
  ROLLED for (int s = thread_id(); s < GROUP_SLOTS - SHARED_SLOTS; s += GROUP_SIZE) {
    if (first + s >= (Coordinate)walk.slots) break;
    const Slot slot = find_slot(walk, first + s);
    const int head = head_of(walk, slot, TARGET);
    const int skew = ((head_of(walk, slot, INDEX) - head) & (VECTOR - 1)) * UNIT_BYTES;
    unsigned words[5];
    UNROLL for (int w = 0; w < 5; ++w) {
      const int from = w + (skew >> 2);
      words[w] = planes[(from & 3) * GROUP_SLOTS + (from >> 2) + s];
    }
    UNROLL for (int w = 0; w < 4; ++w) words[w] =
        (unsigned)(join_words(words[w], words[w + 1]) >> 8 * (skew & 3));
    store_chunk(target, walk, slot, slot.number * VECTOR - head, true, words);
  }
}

KERNEL(GROUP_SIZE)
void fill_positions(FillWalk walk, Terms terms, u64 first_chunk, GLOBAL char* target) {
  LOCAL_ARRAY unsigned planes[REALIGNS ? 4 * GROUP_SLOTS : 1];
  if (REALIGNS) {
    fill_realigned(walk, terms, first_chunk, target, planes);
  } else {
    fill_directly(walk, terms, first_chunk, target);
  }
}
