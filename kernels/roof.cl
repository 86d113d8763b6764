// The plain kernels that measure the roof. They move `count` blocks of 16 bytes.
//
// Constants: GROUP_SIZE, BLOCKS_PER_THREAD, PIECES_PER_GROUP.

typedef struct __attribute__((aligned(16))) {
  unsigned words[4];
} Block;

FUNCTION Index block_index(unsigned piece, int turn) {
  return ((Index)piece * BLOCKS_PER_THREAD + turn) * GROUP_SIZE + thread_id();
}

FUNCTION bool is_all_ones(Block b) {
  return (b.words[0] & b.words[1] & b.words[2] & b.words[3]) == ~0U;
}

// Sets *found if some block is all ones, so that the compiler cannot drop any load.
KERNEL(GROUP_SIZE)
void read_blocks(FIRST_GROUP Index count, GLOBAL const Block* source, GLOBAL unsigned* found) {
  Block blocks[BLOCKS_PER_THREAD];
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(group_id(), turn);
    blocks[turn] = source[i < count ? i : count - 1];
  }
  bool seen = false;
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) { seen |= is_all_ones(blocks[turn]); }
  if (seen) *found = 1;
}

// Reads a source of `pieces_in_set` pieces cyclically. A piece is what a group of read_blocks
// reads.
KERNEL(GROUP_SIZE)
void reread_blocks(FIRST_GROUP Index pieces, unsigned pieces_in_set, GLOBAL const Block* source,
                   GLOBAL unsigned* found) {
  const Index first = (Index)group_id() * PIECES_PER_GROUP;
  const int count = (int)min(pieces - first, (Index)PIECES_PER_GROUP);
  unsigned piece = (unsigned)(first % pieces_in_set);
  bool seen = false;
  UNROLL_A_LITTLE for (int k = 0; k < count; ++k) {
    UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
      seen |= is_all_ones(source[block_index(piece, turn)]);
    }
    piece = piece + 1 < pieces_in_set ? piece + 1 : 0;
  }
  if (seen) *found = 1;
}

// Word w becomes w * multiplier, so the data does not compress.
KERNEL(GROUP_SIZE)
void fill_blocks(FIRST_GROUP Index count, unsigned multiplier, GLOBAL Block* target) {
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(group_id(), turn);
    Block block;
    UNROLL for (int k = 0; k < 4; ++k) block.words[k] = (unsigned)(4 * i + k) * multiplier;
    if (i < count) target[i] = block;
  }
}

KERNEL(GROUP_SIZE)
void copy_blocks(FIRST_GROUP Index count, GLOBAL const Block* source, GLOBAL Block* target) {
  Block blocks[BLOCKS_PER_THREAD];
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    const Index i = block_index(group_id(), turn);
    blocks[turn] = source[i < count ? i : count - 1];
  }
  UNROLL for (int turn = 0; turn < BLOCKS_PER_THREAD; ++turn) {
    if (block_index(group_id(), turn) < count) target[block_index(group_id(), turn)] = blocks[turn];
  }
}
