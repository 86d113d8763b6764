// The plain kernels that measure the roof. They move `count` blocks of 16 bytes.
//
// Constants: GROUP_SIZE, BLOCKS_PER_THREAD.

typedef struct __attribute__((aligned(16))) {
  unsigned words[4];
} Block;

FUNCTION Index block_index(int turn) {
  return ((Index)group_id() * BLOCKS_PER_THREAD + turn) * GROUP_SIZE + thread_id();
}

// Sets *found if some block is all ones, which makes every load count.
KERNEL(GROUP_SIZE)
void read_blocks(Index count, GLOBAL const Block* source, GLOBAL unsigned* found) {
  Block blocks[BLOCKS_PER_THREAD];
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(turn);
    blocks[turn] = source[i < count ? i : count - 1];
  }
  bool seen = false;
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Block b = blocks[turn];
    seen |= (b.words[0] & b.words[1] & b.words[2] & b.words[3]) == ~0U;
  }
  if (seen) *found = 1;
}

// Word w becomes w * multiplier, so the data does not compress.
KERNEL(GROUP_SIZE)
void fill_blocks(Index count, unsigned multiplier, GLOBAL Block* target) {
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(turn);
    Block block;
    UNROLL for (int k = 0; k < 4; ++k) block.words[k] = (unsigned)(4 * i + k) * multiplier;
    if (i < count) target[i] = block;
  }
}

KERNEL(GROUP_SIZE)
void copy_blocks(Index count, GLOBAL const Block* source, GLOBAL Block* target) {
  Block blocks[BLOCKS_PER_THREAD];
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(turn);
    blocks[turn] = source[i < count ? i : count - 1];
  }
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    if (block_index(turn) < count) target[block_index(turn)] = blocks[turn];
  }
}
