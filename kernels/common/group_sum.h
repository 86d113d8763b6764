// The exclusive running sum of one count for each thread of a group.
//
// Constants: GROUP_SIZE, a multiple of WARP_SIZE.

enum { SUM_WORKSPACE_WORDS = GROUP_SIZE / WARP_SIZE + (SHUFFLES ? 0 : GROUP_SIZE) };

// The sum of the earlier threads' counts. Every thread must call this together, and pass a barrier
// before the workspace is written again.
FUNCTION unsigned sum_before(unsigned count, LOCAL unsigned* workspace, unsigned* total) {
  enum { WARPS = GROUP_SIZE / WARP_SIZE };
  const int lane = thread_id() % WARP_SIZE;
  const int warp = thread_id() / WARP_SIZE;
  unsigned sum = count;
#if SHUFFLES
  UNROLL for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
    const unsigned earlier = shuffle_from(sum, max(lane - distance, 0));
    if (lane >= distance) sum += earlier;
  }
#else
  workspace[WARPS + thread_id()] = count;
  group_barrier();
  for (int k = thread_id() - lane; k < thread_id(); ++k) sum += workspace[WARPS + k];
#endif
  if (lane == WARP_SIZE - 1) workspace[warp] = sum;
  group_barrier();
  *total = 0;
  UNROLL for (int w = 0; w < WARPS; ++w) {
    if (w < warp) sum += workspace[w];
    *total += workspace[w];
  }
  return sum - count;
}
