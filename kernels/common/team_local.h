// Sums across a team of LANES threads through local memory, for devices with no shuffles.
// team_shuffle.h has the same interface.

// Kernels provide this many Values of workspace for each thread and each value summed at once.
enum { TEAM_WORKSPACE_PER_THREAD = 1 };

// The value of the lane whose number differs by the bits of `mask`. Every thread of the group must
// call this together.
FUNCTION Value team_exchange(Value value, int mask, LOCAL Value* workspace) {
  workspace[thread_id()] = value;
  group_barrier();
  const Value other = workspace[thread_id() ^ mask];
  group_barrier();
  return other;
}

// Adds each of `count` values across the team, and stores the totals. `count` is a power of two,
// at most LANES. Every thread of the group must call this together.
FUNCTION void team_sums(Value* values, int count, LOCAL Value* totals, LOCAL Value* workspace) {
  const int lane = thread_id() % LANES;
  LOCAL Value* const shared = workspace + (thread_id() - lane) * count;
  UNROLL for (int k = 0; k < count; ++k) shared[lane * count + k] = values[k];
  group_barrier();
  if (lane < count) {
    Value total = shared[lane];
    for (int other = 1; other < LANES; ++other) total = add(total, shared[other * count + lane]);
    totals[lane] = total;
  }
  group_barrier();
}

// The value that lane `owner` of the group's first team has. Successive calls must alternate
// between odd and even owners. Every thread of the group must call this together.
FUNCTION Value team_broadcast(Value value, int owner, LOCAL Value* workspace) {
  if (thread_id() == owner) workspace[owner % 2] = value;
  group_barrier();
  return workspace[owner % 2];
}
