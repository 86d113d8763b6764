// Scans states across a whole group: within each warp, and then over the warps' totals. Every
// thread of the group must call these together. It has at most WARP_SIZE warps.

enum { WARPS = GROUP_SIZE / WARP_SIZE };

// Gets `count` states from a lane of the thread's warp.
FUNCTION void take_from_lane(const State* own, int count, int lane, LOCAL unsigned* workspace,
                             State* others) {
#if SHUFFLES
  UNROLL for (int s = 0; s < count; ++s) {
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      others[s].words[w] = shuffle_from(own[s].words[w], lane);
    }
  }
#else
  exchange(own, count, (thread_id() ^ lane) & (WARP_SIZE - 1), workspace, others);
#endif
}

// Turns the states of a warp's first `lanes` lanes into running ones.
FUNCTION void scan_in_warp(Operands p, State* states, int count, int lanes,
                           LOCAL unsigned* workspace) {
  const int lane = thread_id() & (WARP_SIZE - 1);
  UNROLL_A_LOT for (int distance = 1; distance < lanes; distance *= 2) {
    State others[RUNS];
    take_from_lane(states, count, (lane - distance) & (WARP_SIZE - 1), workspace, others);
    UNROLL for (int s = 0; s < count; ++s) {
      states[s] = either(lane >= distance, combine(p.scalars, others[s], states[s]), states[s]);
    }
  }
}

// Lists the `totals` of each warp's last lane: all the first ones, then all the second. Every warp
// gets the whole list, one entry for each lane in each of `rounds`.
FUNCTION void share_warp_totals(const State* totals, int count, LOCAL unsigned* workspace,
                                State* rounds) {
  const int lane = thread_id() & (WARP_SIZE - 1);
  UNROLL for (int s = 0; s < count; ++s) {
    LOCAL unsigned* const entry =
        workspace + (s * WARPS + (unsigned)thread_id() / WARP_SIZE) * STATE_WORDS;
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      if (lane == WARP_SIZE - 1) entry[w] = totals[s].words[w];
    }
  }
  group_barrier();
  UNROLL for (int r = 0; r * WARP_SIZE < count * WARPS; ++r) {
    const int entry = min(r * WARP_SIZE + lane, count * WARPS - 1);
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      rounds[r].words[w] = workspace[entry * STATE_WORDS + w];
    }
  }
  group_barrier();
}

FUNCTION State fold_in_group(Operands p, State own, LOCAL unsigned* workspace) {
  State states[1] = {own};
  scan_in_warp(p, states, 1, WARP_SIZE, workspace);
  State warps[1];
  share_warp_totals(states, 1, workspace, warps);
  scan_in_warp(p, warps, 1, WARPS, workspace);
  take_from_lane(warps, 1, WARPS - 1, workspace, states);
  return states[0];
}

// Every thread's first run comes before any second one. Gives in `starts` the fold of all that
// comes before each run, and returns the fold of all. `totals` is overwritten.
FUNCTION State scan_in_group(Operands p, State* totals, LOCAL unsigned* workspace, State* starts) {
  enum {
    WIDTH = RUNS * WARPS < WARP_SIZE ? RUNS * WARPS : WARP_SIZE,
    RUNS_IN_ROUND = WIDTH / WARPS
  };
  const int lane = thread_id() & (WARP_SIZE - 1);
  scan_in_warp(p, totals, RUNS, WARP_SIZE, workspace);
  take_from_lane(totals, RUNS, (lane - 1) & (WARP_SIZE - 1), workspace, starts);
  State rounds[RUNS];
  share_warp_totals(totals, RUNS, workspace, rounds);
  scan_in_warp(p, rounds, RUNS / RUNS_IN_ROUND, WIDTH, workspace);

  State total = identity(p.scalars);
  UNROLL for (int r = 0; r < RUNS; ++r) {
    const State* const round = rounds + r / RUNS_IN_ROUND;
    const int entry = r % RUNS_IN_ROUND * WARPS + (unsigned)thread_id() / WARP_SIZE;
    State taken[1];
    take_from_lane(round, 1, (entry - 1) & (WARP_SIZE - 1), workspace, taken);
    const State before_warp = either(entry > 0, combine(p.scalars, total, taken[0]), total);
    starts[r] = either(lane > 0, combine(p.scalars, before_warp, starts[r]), before_warp);
    if (r % RUNS_IN_ROUND == RUNS_IN_ROUND - 1) {
      take_from_lane(round, 1, WIDTH - 1, workspace, taken);
      total = combine(p.scalars, total, taken[0]);
    }
  }
  return total;
}
