// Sums across a warp (a wavefront or sub-group) of WARP_SIZE threads, with shuffles. warp_local.h
// has the same interface.

enum { WARP_WORKSPACE_PER_THREAD = 0 };

// The value of the lane whose number differs by the bits of `mask`.
FUNCTION Value warp_exchange(Value value, int mask, LOCAL Value* workspace) {
  unsigned words[VALUE_WORDS];
  to_words(value, words);
  UNROLL for (int k = 0; k < VALUE_WORDS; ++k) words[k] = shuffle_xor(words[k], mask);
  return from_words(words);
}

// Adds each of `count` values across the warp, and stores the totals. `count` is a power of two,
// at most WARP_SIZE. Every thread of the group must call this together. `values` is overwritten.
//
// While a lane has several values it trades one half for its partner's other half, so `count`
// sums cost about count + log2(WARP_SIZE / count) exchanges, not count * log2(WARP_SIZE).
FUNCTION void warp_sums(Value* values, int count, LOCAL Value* totals, LOCAL Value* workspace) {
  const int lane = thread_id() % WARP_SIZE;
  UNROLL for (int mask = WARP_SIZE / 2; mask > 0; mask /= 2) {
    const int kept = count * mask / WARP_SIZE;
    const bool keeps_upper = (lane & mask) != 0;
    UNROLL for (int k = 0; k < count / 2; ++k) {
      if (k < kept) {
        const Value low = values[k];
        const Value high = values[k + kept];
        values[k] =
            add(keeps_upper ? high : low, warp_exchange(keeps_upper ? low : high, mask, workspace));
      }
    }
    if (kept == 0) values[0] = add(values[0], warp_exchange(values[0], mask, workspace));
  }
  if (lane % (WARP_SIZE / count) == 0) totals[lane / (WARP_SIZE / count)] = values[0];
}

// The value that lane `owner` of the group's first warp has. Other warps get something else.
FUNCTION Value warp_broadcast(Value value, int owner, LOCAL Value* workspace) {
  unsigned words[VALUE_WORDS];
  to_words(value, words);
  UNROLL for (int k = 0; k < VALUE_WORDS; ++k) words[k] = shuffle_from(words[k], owner);
  return from_words(words);
}
