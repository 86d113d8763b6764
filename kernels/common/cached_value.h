// A Value in memory, under a cache policy.

// The cache policy of each level 2 operand, in the order of the host's access_of.
enum { A_POLICY = POLICY_OF(0), X_POLICY = POLICY_OF(1), Y_POLICY = POLICY_OF(2) };

enum { PIECE = sizeof(Value) > sizeof(Real) ? ALIGNMENT : sizeof(Value) };

// For a product's matrix. Streaming it leaves L2 to the partial sums.
FUNCTION int read_once(int policy) { return hints_loads(policy) ? policy : CACHE_STREAMING; }

FUNCTION Value load_value(GLOBAL const Value* from, int policy) {
  if (!hints_loads(policy)) return load(from);
  unsigned words[4];
  UNROLL for (int k = 0; k < sizeof(Value) / 4; k += PIECE / 4) {
    load_bytes((GLOBAL const unsigned*)from + k, PIECE, words + k, policy);
  }
  return from_words(words);
}

FUNCTION void store_value(Value value, GLOBAL Value* to, int policy) {
  if (policy == CACHE_DEFAULT) {
    store(value, to);
    return;
  }
  unsigned words[4];
  to_words(value, words);
  UNROLL for (int k = 0; k < sizeof(Value) / 4; k += PIECE / 4) {
    store_bytes((GLOBAL unsigned*)to + k, PIECE, words + k, policy);
  }
}
