// A bitonic network over a tile in local memory. In each round a thread takes the 16 items whose
// numbers differ in four neighbouring bits, and makes those bits' steps in registers.
//
// ITEMS is 16.

// Where item k is kept, so that a round's loads fall in different banks.
FUNCTION unsigned swizzled(unsigned k) { return k ^ (k >> 4 & 31); }

FUNCTION void order(Item* items, int low, int high) {
  const Item a = items[low];
  const Item b = items[high];
  const bool swaps = precedes(b, a);
  items[low] =
      item_of(HAS_TIES ? (swaps ? b.key : a.key) : min(a.key, b.key), swaps ? b.tie : a.tie);
  items[high] =
      item_of(HAS_TIES ? (swaps ? a.key : b.key) : max(a.key, b.key), swaps ? a.tie : b.tie);
}

// Batcher's odd-even merge sort, of each 2^bits items, of which each 2^sorted_bits are in order.
FUNCTION void sort_in_registers(Item* items, int sorted_bits, int bits) {
  UNROLL_A_LOT for (int level = 0; level < 4; ++level) {
    if (level < sorted_bits || level >= bits) continue;
    UNROLL_A_LOT for (int bit = 3; bit >= 0; --bit) {
      UNROLL_A_LOT for (int k = 0; k < ITEMS; ++k) {
        const int other = k + (1 << bit);
        const bool is_upper = (k >> bit & 1) != 0;
        const bool is_pair = bit == level ? !is_upper : bit < level && is_upper;
        if (is_pair && other >> (level + 1) == k >> (level + 1)) order(items, k, other);
      }
    }
  }
}

// The first item of the thread's 16, which differ from bit `low` up. In every other block of a
// merge but the last, it takes them backwards, and so sorts them downwards.
FUNCTION unsigned first_in_round(int low, int merge, int bits) {
  const unsigned thread = thread_id();
  const unsigned first = thread >> low << (low + 4) | (thread & ((1U << low) - 1));
  return swizzled(merge < bits && (first >> merge & 1) != 0 ? first | 15U << low : first);
}

// Sorts each 2^bits of the first `count` items, which is a multiple of that. The tile has them
// swizzled. It begins and ends with a barrier.
FUNCTION void sort_tile(ItemTile tile, int bits, int count) {
  const bool has_items = thread_id() * ITEMS < count;
  Item items[ITEMS];
  group_barrier();
  if (has_items) {
    const unsigned first = first_in_round(0, 4, bits);
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) items[e] = get_item(tile, first ^ e);
    sort_in_registers(items, 0, bits);
    UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) put_item(tile, first ^ e, items[e]);
  }
  group_barrier();
  ROLLED for (int merge = 5, top = 5; merge <= bits; top = top > 4 ? top - 4 : ++merge) {
    const int low = max(top - 4, 0);
    if (has_items) {
      unsigned slots[ITEMS];
      slots[0] = first_in_round(low, merge, bits);
      UNROLL_A_LOT for (int bit = 0; bit < 4; ++bit) {
        UNROLL_A_LOT for (int e = 0; e < ITEMS / 2; ++e) {
          if (e < 1 << bit) slots[e + (1 << bit)] = slots[e] ^ swizzled(1U << (low + bit));
        }
      }
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) items[e] = get_item(tile, slots[e]);
      UNROLL_A_LOT for (int bit = 3; bit >= 0; --bit) {
        if (bit >= top) continue;
        UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) {
          if ((e >> bit & 1) == 0) order(items, e, e + (1 << bit));
        }
      }
      UNROLL_A_LOT for (int e = 0; e < ITEMS; ++e) put_item(tile, slots[e], items[e]);
    }
    group_barrier();
  }
}
