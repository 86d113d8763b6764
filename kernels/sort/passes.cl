// A pass splits each segment into buckets. One kernel finds and stores each key's digit, which is
// the number of its bucket, and reserves room in each bucket for each tile. Another moves the
// items. No group waits for another, and the order within a bucket is left to chance.
//
// A few neighbouring tiles reserve their room together. They are then moved at the same time, and
// the cache joins their short runs into whole sectors.

enum { MAX_BUCKETS = GROUP_SIZE < 256 ? GROUP_SIZE : 256, DIGIT_WORDS = ITEMS / 4 };

KERNEL(GROUP_SIZE)
void take_sample(FIRST_GROUP SOURCE_PARAMETER, Sample sample, KeyCode code, GLOBAL char* workspace,
                 SOURCE_MEMORIES) {
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index line = k >> sample.bits;
  if (line >= sample.lines) return;
  const Index position = sampled_position(sample, line, k - (line << sample.bits));
  store_key(workspace + sample.keys, k,
            key_of(source_bits(line * sample.length, position, true), code));
}

// The tiles of all segments are numbered together. A segment's last tile may be empty.
FUNCTION Index first_tile_of(Segments segments, Segment segment) {
  return (u64)place_of(segments, segment) / TILE + segment.node;
}

FUNCTION int tile_count(Segments segments, Segment segment) {
  return (int)(((u64)place_of(segments, segment) % TILE + segment.count) / TILE) + 1;
}

// The thread's digits in a tile.
FUNCTION GLOBAL char* digits_at(Pass pass, GLOBAL char* workspace, Index tile) {
  return workspace + pass.digits + tile * TILE + thread_id() * ITEMS;
}

FUNCTION unsigned digit_in(const unsigned* digits, int e) {
  return digits[e / 4] >> 8 * (e % 4) & 255;
}

// In the tile that starts `done` items into a segment: how many items there are from the thread's
// first on.
FUNCTION int items_left(Segment segment, Index done) {
  return (int)min(segment.count - done, (Index)TILE) - thread_id();
}

FUNCTION bool has_all_items(int left) { return (ITEMS - 1) * GROUP_SIZE < left; }

// Does `step` for each item e of the thread. With all items it has no branches, so the steps
// overlap.
#define FOR_ITEMS(e, left, step)                                                      \
  do {                                                                                \
    if (has_all_items(left)) {                                                        \
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) step;                              \
    } else {                                                                          \
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) if (e * GROUP_SIZE < (left)) step; \
    }                                                                                 \
  } while (0)

// The bucket of the next two functions. A thread past the last repeats one.
FUNCTION int own_digit(Pass pass) { return thread_id() & ((1 << pass.bits) - 1); }

FUNCTION GLOBAL unsigned* offset_in_bucket(Pass pass, GLOBAL char* workspace, Index tile) {
  return (GLOBAL unsigned*)(workspace + pass.offsets) + (tile << pass.bits) + own_digit(pass);
}

FUNCTION GLOBAL unsigned* total_of_bucket(Pass pass, GLOBAL char* workspace, Segment segment) {
  return (GLOBAL unsigned*)(workspace + pass.totals) + (segment.node << pass.bits) +
         own_digit(pass);
}

// Of item k of a tile, whose own `ties` are given. Before the first pass a tie is a position.
FUNCTION Position tie_at(Pass pass, GLOBAL const Position* ties, Index done, int k, bool exists) {
  if (pass.segments.line_bits == 0) return (Position)done + thread_id() + k;
  return exists ? (ties + thread_id())[k] : 0;
}

// The leaves of a tree of splitters that the keys lead to. Counting in bytes saves an instruction
// in four.
FUNCTION void descend(LOCAL const Key* tree, int bits, const Key* keys, unsigned* entries) {
  const Key root = tree[1];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) entries[e] = (root < keys[e] ? 3 : 2) * sizeof(Key);
  ROLLED for (int step = 1; step < bits; ++step) {
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
      const Key splitter = *(LOCAL const Key*)((LOCAL const char*)tree + entries[e]);
      entries[e] *= 2;
      if (splitter < keys[e]) entries[e] += sizeof(Key);
    }
  }
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) entries[e] /= sizeof(Key);
}

FUNCTION void descend_with_ties(LOCAL const Item* tree, int bits, const Key* keys,
                                const Position* ties, unsigned* entries) {
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) entries[e] = 1;
  ROLLED for (int step = 0; step < bits; ++step) {
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) entries[e] +=
        entries[e] + precedes_by_both(tree[entries[e]], item_of(keys[e], ties[e]));
  }
}

// Counts the thread's leaves, and stores them as digits.
FUNCTION void count_leaves(unsigned* entries, int bits, int left, LOCAL unsigned* counts,
                           GLOBAL char* stored) {
  unsigned digits[4] = {0, 0, 0, 0};
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
    entries[e] -= 1U << bits;
    digits[e / 4] += entries[e] << 8 * (e % 4);
  }
  store_plainly(stored, ITEMS, digits);
  FOR_ITEMS(e, left, add_local(&counts[entries[e]], 1));
}

RESIDENT_KERNEL(GROUP_SIZE, 1024 / GROUP_SIZE)
void count_digits(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                  GLOBAL char* tie_memory, GLOBAL char* workspace, SOURCE_MEMORIES) {
  LOCAL_ARRAY Key tree[MAX_BUCKETS];
  LOCAL_ARRAY Item tree_with_ties[MAX_BUCKETS];
  LOCAL_ARRAY unsigned counts[MAX_TILES_TOGETHER][MAX_BUCKETS];
  LOCAL_ARRAY unsigned has_common_keys[1];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int thread = thread_id();
  const int bits = (int)pass.bits;
  const int together = (int)pass.tiles_together;
  const unsigned slot = group_id() / (unsigned)pass.parts;
  if (is_listed(pass.segments, workspace, slot)) {
    const Segment segment = segment_in(pass.segments, workspace, slot);
    if (thread == 0) has_common_keys[0] = 0;
    group_barrier();
    if (thread > 0 && thread < 1 << bits) {
      const Index entry = (segment.node << bits) + thread;
      const Item splitter =
          item_of(((GLOBAL const Key*)(workspace + pass.splitter_keys))[entry],
                  ((GLOBAL const Position*)(workspace + pass.splitter_ties))[entry]);
      tree[thread] = splitter.key;
      tree_with_ties[thread] = splitter;
      if (splitter.tie != last_item().tie) has_common_keys[0] = 1;
    }
    const Index first_tile = first_tile_of(pass.segments, segment);
    const int tiles = tile_count(pass.segments, segment);
    for (int start = group_id() % (unsigned)pass.parts * together; start < tiles;
         start += (int)pass.parts * together) {
      const int own_tiles = min(together, tiles - start);
      UNROLL_A_LOT for (int t = 0; t < MAX_TILES_TOGETHER; ++t) {
        if (thread < MAX_BUCKETS) counts[t][thread] = 0;
      }
      if (thread < own_tiles)
        ((GLOBAL Segment*)(workspace + pass.tile_segments))[first_tile + start + thread] = segment;
      group_barrier();

      ROLLED for (int t = 0; t < own_tiles; ++t) {
        const Index done = (Index)(start + t) * TILE;
        const Index first = place_of(pass.segments, segment) + done;
        const int left = items_left(segment, done);
        if (left <= 0) break;
        Key keys[ITEMS];
        UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] =
            source_bits(first + thread, e * GROUP_SIZE, e * GROUP_SIZE < left);
        if (pass.segments.line_bits == 0) {
          UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] = key_of(keys[e], code);
        }
        unsigned entries[ITEMS];
        if (has_common_keys[0] == 0) {
          descend(tree, bits, keys, entries);
        } else {
          GLOBAL const Position* const stored =
              (GLOBAL const Position*)(tie_memory + tie_offset) + first;
          const unsigned draw =
              scrambled((unsigned)(first + (pass.segments.line_bits << 27)) + thread);
          Position ties[ITEMS];
          UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
            ties[e] = HAS_TIES ? tie_at(pass, stored, done, e * GROUP_SIZE, e * GROUP_SIZE < left)
                               : (draw + scrambled(e)) >> 1;
          }
          descend_with_ties(tree_with_ties, bits, keys, ties, entries);
        }
        count_leaves(entries, bits, left, counts[t],
                     digits_at(pass, workspace, first_tile + start + t));
      }
      group_barrier();

      if (thread < 1 << bits) {
        unsigned total = 0;
        UNROLL_A_LOT for (int t = 0; t < MAX_TILES_TOGETHER; ++t) total += counts[t][thread];
        unsigned offset = add_global(total_of_bucket(pass, workspace, segment), total);
        for (int t = 0; t < own_tiles; offset += counts[t++][thread])
          *offset_in_bucket(pass, workspace, first_tile + start + t) = offset;
      }
    }
    group_barrier();
  }
}

// The thread's bucket. One past the last is empty. A barrier must precede the next use of `sums`.
FUNCTION Segment find_bucket(Pass pass, GLOBAL char* workspace, Segment segment,
                             LOCAL unsigned* sums) {
  const unsigned count =
      *total_of_bucket(pass, workspace, segment) * (thread_id() < 1 << pass.bits);
  unsigned total;
  Segment bucket;
  bucket.node = (segment.node << pass.bits) + thread_id();
  bucket.first =
      segment.first + sum_before(sizeof(Position) > 4 ? count & 0xFFFF : count, sums, &total);
  bucket.count = count;
  if (sizeof(Position) > 4) {
    group_barrier();
    bucket.first += (Index)sum_before(count >> 16, sums, &total) << 16;
    group_barrier();
  }
  return bucket;
}

// Gives each of the thread's items a rank among the tile's that have its digit.
FUNCTION void draw_ranks(const unsigned* digits, int left, LOCAL unsigned* counts,
                         unsigned* ranks) {
  // Atomic operations on one word take turns, and in ordered data all would be on one.
  bool has_one_digit = has_all_items(left);
  UNROLL_A_LOT for (int w = 0; w < DIGIT_WORDS; ++w) has_one_digit &=
      digits[w] == digit_in(digits, 0) * 0x01010101U;
  if (has_one_digit) {
    const unsigned rank = add_local(&counts[digit_in(digits, 0)], ITEMS);
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) ranks[e] = rank + (e ^ rank / 32 % ITEMS);
  } else {
    FOR_ITEMS(e, left, ranks[e] = add_local(&counts[digit_in(digits, e)], 1));
  }
}

// The position in its line, less the thread's number, of the thread's item e of an ordered tile.
FUNCTION Index target_of(LOCAL const Position* shifts, LOCAL const u8* digits, int e) {
  const Position shift = shifts[digits[e * GROUP_SIZE + thread_id()]];
  return (sizeof shift == 4 ? (Index)(int)shift : (Index)shift) + e * GROUP_SIZE;
}

// A group orders one tile by digit in local memory, first its keys and then its ties, so that
// neighbouring threads write to neighbouring places.
RESIDENT_KERNEL(GROUP_SIZE, (GROUP_SIZE == 512 ? 1024 : 768) / GROUP_SIZE)
void move_items(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                Index next_list, Items target, GLOBAL char* tie_memory, GLOBAL char* workspace,
                GLOBAL char* target_keys, GLOBAL char* target_ties, SOURCE_MEMORIES) {
  LOCAL_ARRAY u64
      ordered[sizeof(Key) == 8 || (HAS_TIES && sizeof(Position) == 8) ? TILE : TILE / 2];
  LOCAL_ARRAY u8 ordered_digits[TILE];
  LOCAL_ARRAY unsigned starts[MAX_BUCKETS];  // their counts at first
  LOCAL_ARRAY Position shifts[MAX_BUCKETS];  // from a place in the tile to a position in the line
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int thread = thread_id();
  const Segment segment = ((GLOBAL const Segment*)(workspace + pass.tile_segments))[group_id()];
  const bool has_bucket = thread < 1 << pass.bits;
  const unsigned offset = *offset_in_bucket(pass, workspace, group_id());
  unsigned digits[4];
  load_plainly(digits_at(pass, workspace, group_id()), ITEMS, digits);
  const Index done = (group_id() - first_tile_of(pass.segments, segment)) * TILE;
  const Index first = place_of(pass.segments, segment) + done;
  const int left = items_left(segment, done);
  Key keys[ITEMS];
  UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] =
      source_bits(first + thread, e * GROUP_SIZE, e * GROUP_SIZE < left);

  if (has_bucket) starts[thread] = 0;
  const Segment bucket = find_bucket(pass, workspace, segment, sums);
  if (has_bucket && done == 0) ((GLOBAL Segment*)(workspace + next_list))[bucket.node] = bucket;
  unsigned ranks[ITEMS];
  draw_ranks(digits, left, starts, ranks);
  group_barrier();

  unsigned total;
  const unsigned start = sum_before(has_bucket ? starts[thread] : 0, sums, &total);
  if (has_bucket) {
    starts[thread] = start;
    shifts[thread] = (Position)bucket.first + offset - start;
  }
  if (pass.segments.line_bits == 0) {
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) keys[e] = key_of(keys[e], code);
  }
  group_barrier();

  FOR_ITEMS(e, left, ranks[e] += starts[digit_in(digits, e)]);
  FOR_ITEMS(e, left,
            (((LOCAL Key*)ordered)[ranks[e]] = keys[e],
             ordered_digits[ranks[e]] = (u8)digit_in(digits, e)));
  group_barrier();

  GLOBAL const Position* const stored = (GLOBAL const Position*)(tie_memory + tie_offset) + first;
  Position ties[ITEMS];
  if (HAS_TIES) FOR_ITEMS(e, left, ties[e] = tie_at(pass, stored, done, e * GROUP_SIZE, true));
  const ItemArray line =
      item_array(target_keys, target_ties, target, first - done - segment.first + thread);
  FOR_ITEMS(e, left,
            store_key(line.keys, target_of(shifts, ordered_digits, e),
                      ((LOCAL const Key*)ordered)[e * GROUP_SIZE + thread]));
  if (HAS_TIES) {
    group_barrier();
    FOR_ITEMS(e, left, ((LOCAL Position*)ordered)[ranks[e]] = ties[e]);
    group_barrier();
    FOR_ITEMS(e, left,
              line.ties[target_of(shifts, ordered_digits, e)] =
                  ((LOCAL const Position*)ordered)[e * GROUP_SIZE + thread]);
    group_barrier();
  }
}

// Takes the place of move_items where few ranks are wanted. It reads, moves and lists only the
// buckets that hold those.
KERNEL(GROUP_SIZE)
void move_wanted_items(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                       Segments next, Items target, Wanted wanted, GLOBAL char* tie_memory,
                       GLOBAL char* workspace, SOURCE_MEMORIES) {
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  LOCAL_ARRAY Position starts[GROUP_SIZE];
  LOCAL_ARRAY u8 is_wanted[GROUP_SIZE];
  LOCAL_ARRAY unsigned sums[SUM_WORKSPACE_WORDS];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const int thread = thread_id();
  const int together = (int)pass.tiles_together;
  const int part = group_id() % (unsigned)pass.parts;
  const unsigned slot = group_id() / (unsigned)pass.parts;
  // An idle group looks at the first segment too: PoCL 5 loses a count across a barrier in a
  // branch.
  const bool has_work = is_listed(pass.segments, workspace, slot);
  const Segment segment = segment_in(pass.segments, workspace, has_work ? slot : 0);
  const Segment bucket = find_bucket(pass, workspace, segment, sums);
  is_wanted[thread] = wants_any(wanted, bucket.first, bucket.first + bucket.count);
  starts[thread] = (Position)bucket.first;
  if (is_wanted[thread] && has_work && part == 0) {
    const unsigned own = add_global((GLOBAL unsigned*)(workspace + next.listed), 1);
    ((GLOBAL Segment*)(workspace + next.list))[own] = bucket;
  }
  group_barrier();
  const Index place = place_of(pass.segments, segment);
  const ItemArray line = item_array(workspace, workspace, target, place - segment.first);
  const Index first_tile = first_tile_of(pass.segments, segment);
  const int tiles = has_work ? tile_count(pass.segments, segment) : 0;
  for (int start = part * together; start < tiles; start += (int)pass.parts * together) {
    counts[thread] = *offset_in_bucket(pass, workspace, first_tile + start);
    group_barrier();
    ROLLED for (int t = start; t < min(start + together, tiles); ++t) {
      const Index done = (Index)t * TILE;
      const int left = items_left(segment, done);
      GLOBAL const char* const own_digits = digits_at(pass, workspace, first_tile + t);
      GLOBAL const Position* const stored =
          (GLOBAL const Position*)(tie_memory + tie_offset) + place + done;
      unsigned digits[4];
      load_plainly(own_digits, ITEMS, digits);
      unsigned chosen = 0;
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) chosen |=
          (unsigned)(e * GROUP_SIZE < left && is_wanted[digit_in(digits, e)]) << e;
      for (; chosen != 0; chosen &= chosen - 1) {
        const int e = 31 - leading_zeros(chosen & -chosen);
        const Key bits = source_bits(place + done + thread, e * GROUP_SIZE, true);
        const Item item = item_of(pass.segments.line_bits == 0 ? key_of(bits, code) : bits,
                                  HAS_TIES ? tie_at(pass, stored, done, e * GROUP_SIZE, true) : 0);
        const u8 digit = (u8)own_digits[e];
        store_item(line, starts[digit] + add_local(&counts[digit], 1), item);
      }
    }
    group_barrier();
  }
}
