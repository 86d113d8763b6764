// Trades states between the threads of a group, which is a grid with 2^fast_shift threads along its
// vectors. Either those threads or the others share each fold.
//
// Constants: GROUP_SIZE, SHUFFLES, and ACROSS: a vector runs across folds, and not along one.

typedef struct {
  int fold;  // the thread's place among the group's folds
  int folds;
  int place;  // and among the threads that share its fold
  int places;
  int first_mask;  // the lowest bit of thread_id() in which those threads differ
} Role;

FUNCTION Role role_of_thread(int fast_shift, bool across) {
  const int fast = thread_id() & ((1 << fast_shift) - 1);
  const int slow = thread_id() >> fast_shift;
  const Role of_vectors = {fast, 1 << fast_shift, slow, GROUP_SIZE >> fast_shift, 1 << fast_shift};
  const Role of_terms = {slow, GROUP_SIZE >> fast_shift, fast, 1 << fast_shift, 1};
  return across ? of_vectors : of_terms;
}

// Gets `count` states from the thread whose number differs by `mask`: those of their words that
// have a bit in `words`. Every thread of the group must call this together. The workspace has
// STATE_WORDS for each of their states.
FUNCTION void exchange_words(const State* own, int count, int words, int mask,
                             LOCAL unsigned* workspace, State* others) {
#if SHUFFLES
  if (mask < WARP_SIZE) {
    UNROLL for (int s = 0; s < count; ++s) {
      UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
        if (has(words, w)) others[s].words[w] = shuffle_xor(own[s].words[w], mask);
      }
    }
    return;
  }
#endif
  UNROLL for (int s = 0; s < count; ++s) {
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      if (has(words, w))
        workspace[(s * STATE_WORDS + w) * GROUP_SIZE + thread_id()] = own[s].words[w];
    }
  }
  group_barrier();
  UNROLL for (int s = 0; s < count; ++s) {
    UNROLL for (int w = 0; w < STATE_WORDS; ++w) {
      if (has(words, w))
        others[s].words[w] = workspace[(s * STATE_WORDS + w) * GROUP_SIZE + (thread_id() ^ mask)];
    }
  }
  group_barrier();
}

FUNCTION void exchange(const State* own, int count, int mask, LOCAL unsigned* workspace,
                       State* others) {
  exchange_words(own, count, -1, mask, workspace, others);
}

FUNCTION State either(bool first, State a, State b) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) a.words[w] = first ? a.words[w] : b.words[w];
  return a;
}

FUNCTION State load_state(GLOBAL const unsigned* scratch, Index place) {
  State state;
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) state.words[w] = scratch[place * STATE_WORDS + w];
  return state;
}

FUNCTION void store_state(GLOBAL unsigned* scratch, Index place, State state) {
  UNROLL for (int w = 0; w < STATE_WORDS; ++w) scratch[place * STATE_WORDS + w] = state.words[w];
}

// The thread's share of `count` stored states: those at first, first + stride, ...
FUNCTION State fold_stored_states(Operands p, Role role, GLOBAL const unsigned* scratch,
                                  Index first, unsigned count, Index stride) {
  enum { IN_FLIGHT = 4 };
  State state = identity(p.scalars);
  ROLLED for (unsigned step = role.place; step < count; step += IN_FLIGHT * role.places) {
    State loaded[IN_FLIGHT];
    UNROLL for (int k = 0; k < IN_FLIGHT; ++k) {
      const unsigned n = step + k * role.places;
      loaded[k] = either(n < count, load_state(scratch, min(n, count - 1) * stride + first),
                         identity(p.scalars));
    }
    state = combine(p.scalars, state,
                    combine(p.scalars, combine(p.scalars, loaded[0], loaded[1]),
                            combine(p.scalars, loaded[2], loaded[3])));
  }
  return state;
}
