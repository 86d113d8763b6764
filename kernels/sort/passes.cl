// A pass splits each segment into buckets. One kernel finds and stores each key's digit, which is
// the number of its bucket, and reserves room for its group's keys. Another moves the items. No
// group waits for another, and the order within a bucket is left to chance.
//
// A segment has at most GROUP_SIZE buckets. Its groups take its tiles in turn.

enum { DIGIT_WORDS = ITEMS / 4 };

KERNEL(GROUP_SIZE)
void take_sample(FIRST_GROUP SOURCE_PARAMETER, Sample sample, KeyCode code, GLOBAL char* scratch,
                 SOURCE_MEMORIES) {
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  const Index k = (Index)group_id() * GROUP_SIZE + thread_id();
  const Index line = k >> sample.bits;
  if (line >= sample.lines) return;
  const Index position = sampled_position(sample, line, k - (line << sample.bits));
  store_key(scratch + sample.keys, k,
            key_of(source_bits(line * sample.length, position, true), code));
}

// The thread's digits in the tile that starts `done` items into a segment.
FUNCTION GLOBAL char* digits_at(Pass pass, GLOBAL char* scratch, Segment segment, Index done) {
  const Index tile = (u64)(place_of(pass.segments, segment) + done) / TILE + segment.node;
  return scratch + pass.digits + tile * TILE + thread_id() * ITEMS;
}

FUNCTION unsigned digit_in(const unsigned* digits, int e) {
  return digits[e / 4] >> 8 * (e % 4) & 255;
}

// How many of that tile's items are the thread's first or come after it.
FUNCTION int items_left(Segment segment, Index done) {
  return (int)min(segment.count - done, (Index)TILE) - thread_id();
}

// Such a thread's atomic operations need no branches, and so overlap.
FUNCTION bool has_all_items(int left) { return (ITEMS - 1) * GROUP_SIZE < left; }

FUNCTION GLOBAL unsigned* offset_of_part(Pass pass, GLOBAL char* scratch, Segment segment,
                                         int part) {
  return (GLOBAL unsigned*)(scratch + pass.offsets) +
         ((segment.node * pass.parts + part) << pass.bits) + thread_id();
}

FUNCTION GLOBAL unsigned* total_of_bucket(Pass pass, GLOBAL char* scratch, Segment segment) {
  return (GLOBAL unsigned*)(scratch + pass.totals) + (segment.node << pass.bits) + thread_id();
}

// Before the first pass a tie is the item's position. `first` is a place.
FUNCTION Position tie_at(Pass pass, GLOBAL const Position* ties, Index first, Index done, int k,
                         bool exists) {
  if (pass.segments.line_bits == 0) return (Position)done + k;
  return exists ? (ties + first)[k] : 0;
}

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void count_digits(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                  GLOBAL char* tie_memory, GLOBAL char* scratch, SOURCE_MEMORIES) {
  LOCAL_ARRAY Key tree[GROUP_SIZE];
  LOCAL_ARRAY Position tree_ties[GROUP_SIZE];
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  LOCAL_ARRAY unsigned has_common_keys[1];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  GLOBAL const Position* const ties = (GLOBAL const Position*)(tie_memory + tie_offset);
  const int thread = thread_id();
  const int bits = (int)pass.bits;
  const int part = group_id() % (unsigned)pass.parts;
  const unsigned slot = group_id() / (unsigned)pass.parts;
  if (is_listed(pass.segments, scratch, slot)) {
    const Segment segment = segment_in(pass.segments, scratch, slot);
    counts[thread] = 0;
    if (thread == 0) has_common_keys[0] = 0;
    group_barrier();
    if (thread > 0 && thread < 1 << bits) {
      const Index entry = (segment.node << bits) + thread;
      tree[thread] = ((GLOBAL const Key*)(scratch + pass.splitter_keys))[entry];
      tree_ties[thread] = ((GLOBAL const Position*)(scratch + pass.splitter_ties))[entry];
      if (tree_ties[thread] != last_item().tie) has_common_keys[0] = 1;
    }
    group_barrier();

    for (Index done = (Index)part * TILE; done < segment.count; done += pass.parts * TILE) {
      const Index first = place_of(pass.segments, segment) + done;
      const int left = items_left(segment, done);
      Key keys[ITEMS];
      unsigned entries[ITEMS];
      UNROLL for (int e = 0; e < ITEMS; ++e) {
        keys[e] = source_bits(first + thread, e * GROUP_SIZE, e * GROUP_SIZE < left);
        entries[e] = 1;
      }
      if (pass.segments.line_bits == 0) {
        UNROLL for (int e = 0; e < ITEMS; ++e) keys[e] = key_of(keys[e], code);
      }
      if (has_common_keys[0] != 0) {
        Position own[ITEMS];
        UNROLL for (int e = 0; e < ITEMS; ++e) {
          const int k = e * GROUP_SIZE + thread;
          own[e] = HAS_TIES
                       ? tie_at(pass, ties, first, done, k, e * GROUP_SIZE < left)
                       : scrambled((unsigned)(first + (pass.segments.line_bits << 27)) + k) >> 1;
        }
        ROLLED for (int step = 0; step < bits; ++step) {
          UNROLL for (int e = 0; e < ITEMS; ++e) {
            const Item splitter = item_of(tree[entries[e]], tree_ties[entries[e]]);
            entries[e] += entries[e] + precedes_by_both(splitter, item_of(keys[e], own[e]));
          }
        }
      } else {
        const Key root = tree[1];
        UNROLL for (int e = 0; e < ITEMS; ++e) entries[e] = (root < keys[e] ? 3 : 2) * sizeof(Key);
        // Counting in bytes saves an instruction in four.
        ROLLED for (int step = 1; step < bits; ++step) {
          UNROLL for (int e = 0; e < ITEMS; ++e) {
            const Key splitter = *(LOCAL const Key*)((LOCAL const char*)tree + entries[e]);
            entries[e] *= 2;
            if (splitter < keys[e]) entries[e] += sizeof(Key);
          }
        }
        UNROLL for (int e = 0; e < ITEMS; ++e) entries[e] /= sizeof(Key);
      }
      unsigned digits[4] = {0, 0, 0, 0};
      UNROLL for (int e = 0; e < ITEMS; ++e) {
        entries[e] -= 1U << bits;
        digits[e / 4] += entries[e] << 8 * (e % 4);
      }
      if (has_all_items(left)) {
        UNROLL for (int e = 0; e < ITEMS; ++e) add_local(&counts[entries[e]], 1);
      } else {
        UNROLL for (int e = 0; e < ITEMS; ++e) {
          if (e * GROUP_SIZE < left) add_local(&counts[entries[e]], 1);
        }
      }
      store_plainly(digits_at(pass, scratch, segment, done), ITEMS, digits);
    }
    group_barrier();
    if (thread < 1 << bits) {
      *offset_of_part(pass, scratch, segment, part) =
          add_global(total_of_bucket(pass, scratch, segment), counts[thread]);
    }
    group_barrier();
  }
}

// The thread's bucket. One past the last is empty. It ends with a barrier.
FUNCTION Segment find_bucket(Pass pass, GLOBAL char* scratch, Segment segment,
                             LOCAL unsigned* workspace) {
  const unsigned count =
      thread_id() < 1 << pass.bits ? *total_of_bucket(pass, scratch, segment) : 0;
  unsigned total;
  Segment bucket;
  bucket.node = (segment.node << pass.bits) + thread_id();
  bucket.first =
      segment.first + sum_before(sizeof(Position) > 4 ? count & 0xFFFF : count, workspace, &total);
  bucket.count = count;
  group_barrier();
  if (sizeof(Position) > 4) {
    bucket.first += (Index)sum_before(count >> 16, workspace, &total) << 16;
    group_barrier();
  }
  return bucket;
}

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void move_items(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                Index next_list, Items target, GLOBAL char* tie_memory, GLOBAL char* scratch,
                GLOBAL char* target_keys, GLOBAL char* target_ties, SOURCE_MEMORIES) {
  DECLARE_TILE(tile);
  LOCAL_ARRAY u8 tile_digits[TILE];
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  LOCAL_ARRAY unsigned starts[GROUP_SIZE];
  LOCAL_ARRAY Position shifts[GROUP_SIZE];  // from a place in the tile to a position in the line
  LOCAL_ARRAY unsigned workspace[SUM_WORKSPACE_WORDS];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  GLOBAL const Position* const ties = (GLOBAL const Position*)(tie_memory + tie_offset);
  const int thread = thread_id();
  const int part = group_id() % (unsigned)pass.parts;
  const Segment segment = segment_in(pass.segments, scratch, group_id() / (unsigned)pass.parts);
  const bool has_bucket = thread < 1 << pass.bits;
  const unsigned offset = has_bucket ? *offset_of_part(pass, scratch, segment, part) : 0;
  counts[thread] = 0;
  const Segment bucket = find_bucket(pass, scratch, segment, workspace);
  if (has_bucket && part == 0) ((GLOBAL Segment*)(scratch + next_list))[bucket.node] = bucket;
  Position next = (Position)bucket.first + offset;
  const Index place = place_of(pass.segments, segment);
  const ItemArray line =
      item_array(target_keys, target_ties, target, place - segment.first + thread);

  for (Index done = (Index)part * TILE; done < segment.count; done += pass.parts * TILE) {
    const int left = items_left(segment, done);
    unsigned digits[4];
    load_plainly(digits_at(pass, scratch, segment, done), ITEMS, digits);
    Item items[ITEMS];
    UNROLL for (int e = 0; e < ITEMS; ++e) {
      const int k = e * GROUP_SIZE;
      items[e].key = source_bits(place + done + thread, k, k < left);
      items[e].tie = HAS_TIES ? tie_at(pass, ties, place + done, done, k + thread, k < left) : 0;
    }

    // Atomic operations on one word take turns, and in ordered data all would be on one.
    bool has_one_digit = has_all_items(left);
    UNROLL for (int w = 0; w < DIGIT_WORDS; ++w) has_one_digit &=
        digits[w] == digit_in(digits, 0) * 0x01010101U;
    unsigned ranks[ITEMS];
    if (has_one_digit) {
      const unsigned rank = add_local(&counts[digit_in(digits, 0)], ITEMS);
      UNROLL for (int e = 0; e < ITEMS; ++e) ranks[e] = rank + (e ^ rank / 32 % ITEMS);
    } else if (has_all_items(left)) {
      UNROLL for (int e = 0; e < ITEMS; ++e) ranks[e] = add_local(&counts[digit_in(digits, e)], 1);
    } else {
      UNROLL for (int e = 0; e < ITEMS; ++e) ranks[e] =
          e * GROUP_SIZE < left ? add_local(&counts[digit_in(digits, e)], 1) : 0;
    }
    group_barrier();

    const unsigned count = counts[thread];
    unsigned total;
    const unsigned start = sum_before(count, workspace, &total);
    counts[thread] = 0;
    starts[thread] = start;
    shifts[thread] = next - start;
    next += count;
    if (pass.segments.line_bits == 0) {
      UNROLL for (int e = 0; e < ITEMS; ++e) items[e].key = key_of(items[e].key, code);
    }
    group_barrier();

    UNROLL for (int e = 0; e < ITEMS; ++e) ranks[e] += starts[digit_in(digits, e)];
    UNROLL for (int e = 0; e < ITEMS; ++e) {
      if (e * GROUP_SIZE >= left) continue;
      put_item(tile, ranks[e], items[e]);
      tile_digits[ranks[e]] = (u8)digit_in(digits, e);
    }
    group_barrier();

    UNROLL for (int e = 0; e < ITEMS; ++e) {
      const int k = e * GROUP_SIZE + thread;
      if (e * GROUP_SIZE >= left) continue;
      const Position shift = shifts[tile_digits[k]];
      store_item(line, (sizeof shift == 4 ? (Index)(int)shift : (Index)shift) + e * GROUP_SIZE,
                 get_item(tile, k));
    }
  }
}

// Takes the place of move_items where few ranks are wanted. It reads, moves and lists only the
// buckets that hold those.
KERNEL(GROUP_SIZE)
void move_wanted_items(FIRST_GROUP SOURCE_PARAMETER, Pass pass, KeyCode code, Index tie_offset,
                       Segments next, Items target, Wanted wanted, GLOBAL char* tie_memory,
                       GLOBAL char* scratch, SOURCE_MEMORIES) {
  LOCAL_ARRAY unsigned counts[GROUP_SIZE];
  LOCAL_ARRAY Position starts[GROUP_SIZE];
  LOCAL_ARRAY u8 is_wanted[GROUP_SIZE];
  LOCAL_ARRAY unsigned workspace[SUM_WORKSPACE_WORDS];
  BEGIN_SOURCE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  GLOBAL const Position* const ties = (GLOBAL const Position*)(tie_memory + tie_offset);
  const int thread = thread_id();
  const int part = group_id() % (unsigned)pass.parts;
  const unsigned slot = group_id() / (unsigned)pass.parts;
  if (is_listed(pass.segments, scratch, slot)) {
    const Segment segment = segment_in(pass.segments, scratch, slot);
    const Segment bucket = find_bucket(pass, scratch, segment, workspace);
    is_wanted[thread] = wants_any(wanted, bucket.first, bucket.first + bucket.count);
    if (is_wanted[thread]) {
      counts[thread] = *offset_of_part(pass, scratch, segment, part);
      starts[thread] = (Position)bucket.first;
      if (part == 0) {
        const unsigned own = add_global((GLOBAL unsigned*)(scratch + next.listed), 1);
        ((GLOBAL Segment*)(scratch + next.list))[own] = bucket;
      }
    }
    group_barrier();

    const Index place = place_of(pass.segments, segment);
    const ItemArray line = item_array(scratch, scratch, target, place - segment.first);
    for (Index done = (Index)part * TILE; done < segment.count; done += pass.parts * TILE) {
      const int left = items_left(segment, done);
      GLOBAL const char* const own_digits = digits_at(pass, scratch, segment, done);
      unsigned digits[4];
      load_plainly(own_digits, ITEMS, digits);
      unsigned chosen = 0;
      UNROLL for (int e = 0; e < ITEMS; ++e) chosen |=
          (unsigned)(e * GROUP_SIZE < left & is_wanted[digit_in(digits, e)]) << e;
      for (; chosen != 0; chosen &= chosen - 1) {
        const int e = 31 - leading_zeros(chosen & -chosen);
        const int k = e * GROUP_SIZE + thread;
        const Key bits = source_bits(place + done, k, true);
        const Item item = item_of(pass.segments.line_bits == 0 ? key_of(bits, code) : bits,
                                  HAS_TIES ? tie_at(pass, ties, place + done, done, k, true) : 0);
        const u8 digit = (u8)own_digits[e];
        store_item(line, starts[digit] + add_local(&counts[digit], 1), item);
      }
    }
    group_barrier();
  }
}
