// Scans states across a whole group: within each team, and then over the teams' totals. Every
// thread of the group must call these together. It has at most LANES teams.

enum { TEAMS = GROUP_SIZE / LANES };

// Gets `count` states from a lane of the thread's team.
FUNCTION void take_from_lane(const State* own, int count, int lane, LOCAL unsigned* workspace,
                             State* others) {
#if SHUFFLES
  UNROLL for (int s = 0; s < count; ++s) {
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      others[s].words[w] = shuffle_from(own[s].words[w], lane);
    }
  }
#else
  exchange(own, count, (thread_id() ^ lane) & (LANES - 1), workspace, others);
#endif
}

// Turns the states of a team's first `lanes` lanes into running ones.
FUNCTION void scan_in_team(Operands p, State* states, int count, int lanes,
                           LOCAL unsigned* workspace) {
  const int lane = thread_id() & (LANES - 1);
  UNROLL_A_LOT for (int distance = 1; distance < lanes; distance *= 2) {
    State others[RUNS];
    take_from_lane(states, count, (lane - distance) & (LANES - 1), workspace, others);
    UNROLL for (int s = 0; s < count; ++s) {
      states[s] = either(lane >= distance, combine(p.scalars, others[s], states[s]), states[s]);
    }
  }
}

// Lists the `totals` of each team's last lane: all the first ones, then all the second. Every team
// gets the whole list, one entry for each lane in each of `rounds`.
FUNCTION void share_team_totals(const State* totals, int count, LOCAL unsigned* workspace,
                                State* rounds) {
  const int lane = thread_id() & (LANES - 1);
  UNROLL for (int s = 0; s < count; ++s) {
    LOCAL unsigned* const entry =
        workspace + (s * TEAMS + (unsigned)thread_id() / LANES) * STATE_WORDS;
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      if (lane == LANES - 1) entry[w] = totals[s].words[w];
    }
  }
  group_barrier();
  UNROLL for (int r = 0; r * LANES < count * TEAMS; ++r) {
    const int entry = min(r * LANES + lane, count * TEAMS - 1);
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      rounds[r].words[w] = workspace[entry * STATE_WORDS + w];
    }
  }
  group_barrier();
}

FUNCTION State fold_in_group(Operands p, State own, LOCAL unsigned* workspace) {
  State states[1] = {own};
  scan_in_team(p, states, 1, LANES, workspace);
  State teams[1];
  share_team_totals(states, 1, workspace, teams);
  scan_in_team(p, teams, 1, TEAMS, workspace);
  take_from_lane(teams, 1, TEAMS - 1, workspace, states);
  return states[0];
}

// Every thread's first run comes before any second one. Gives in `starts` the fold of all that
// comes before each run, and returns the fold of all. `totals` is overwritten.
FUNCTION State scan_in_group(Operands p, State* totals, LOCAL unsigned* workspace, State* starts) {
  enum { WIDTH = RUNS * TEAMS < LANES ? RUNS * TEAMS : LANES, RUNS_IN_ROUND = WIDTH / TEAMS };
  const int lane = thread_id() & (LANES - 1);
  scan_in_team(p, totals, RUNS, LANES, workspace);
  take_from_lane(totals, RUNS, (lane - 1) & (LANES - 1), workspace, starts);
  State rounds[RUNS];
  share_team_totals(totals, RUNS, workspace, rounds);
  scan_in_team(p, rounds, RUNS / RUNS_IN_ROUND, WIDTH, workspace);

  State total = identity(p.scalars);
  UNROLL for (int r = 0; r < RUNS; ++r) {
    const State* const round = rounds + r / RUNS_IN_ROUND;
    const int entry = r % RUNS_IN_ROUND * TEAMS + (unsigned)thread_id() / LANES;
    State taken[1];
    take_from_lane(round, 1, (entry - 1) & (LANES - 1), workspace, taken);
    const State before_team = either(entry > 0, combine(p.scalars, total, taken[0]), total);
    starts[r] = either(lane > 0, combine(p.scalars, before_team, starts[r]), before_team);
    if (r % RUNS_IN_ROUND == RUNS_IN_ROUND - 1) {
      take_from_lane(round, 1, WIDTH - 1, workspace, taken);
      total = combine(p.scalars, total, taken[0]);
    }
  }
  return total;
}
