// Sums across a warp of WARP_SIZE threads through local memory, for devices with no shuffles.
// warp_shuffle.h has the same interface.

// Kernels provide this many Values of workspace for each thread and each value summed at once.
enum { WARP_WORKSPACE_PER_THREAD = 1 };

// The value of the lane whose number differs by the bits of `mask`. Every thread of the group must
// call this together.
FUNCTION Value warp_exchange(Value value, int mask, LOCAL Value* workspace) {
  workspace[thread_id()] = value;
  group_barrier();
  const Value other = workspace[thread_id() ^ mask];
  group_barrier();
  return other;
}

// Adds each of `count` values across the warp, and stores the totals. `count` is a power of two,
// at most WARP_SIZE. Every thread of the group must call this together.
FUNCTION void warp_sums(Value* values, int count, LOCAL Value* totals, LOCAL Value* workspace) {
  const int lane = thread_id() % WARP_SIZE;
  LOCAL Value* const shared = workspace + (thread_id() - lane) * count;
  UNROLL for (int k = 0; k < count; ++k) shared[lane * count + k] = values[k];
  group_barrier();
  if (lane < count) {
    Value total = shared[lane];
    for (int other = 1; other < WARP_SIZE; ++other)
      total = add(total, shared[other * count + lane]);
    totals[lane] = total;
  }
  group_barrier();
}

// The value that lane `owner` of the group's first warp has. Successive calls must alternate
// between odd and even owners. Every thread of the group must call this together.
FUNCTION Value warp_broadcast(Value value, int owner, LOCAL Value* workspace) {
  if (thread_id() == owner) workspace[owner % 2] = value;
  group_barrier();
  return workspace[owner % 2];
}
