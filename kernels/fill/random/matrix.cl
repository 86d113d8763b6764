// Sets each stored element of a matrix from its position.
//
// Constants: GROUP_SIZE, ENGINE. A group has one tile.

KERNEL(GROUP_SIZE)
void fill_matrix(FIRST_GROUP RandomKey key, MatrixTerms terms, Place place, Tiling tiling,
                 unsigned slots, GLOBAL char* memory) {
  const unsigned member = group_id() / slots;
  const Tile tile = tile_of_slot(tiling, group_id() % slots);
  GLOBAL Element* const matrix = matrix_at(memory, place, member);
  const int row = thread_id() & ((1 << tiling.row_shift) - 1);
  if (row >= tile.rows) return;

  const Index i = tile.row + row;
  const u64 row_start = terms.first + member * terms.member_step + i * terms.row_step;
  ROLLED for (int c = thread_id() >> tiling.row_shift; c < tile.columns;
              c += GROUP_SIZE >> tiling.row_shift) {
    const Index j = tile.column + c;
    if (!references(tiling.shape, i, j)) continue;
    unsigned block[BLOCK_WORDS];
    make_block(ENGINE, key, row_start + j * terms.column_step, block);
    Real real;
    Real imaginary;
    matrix_element(terms, i == j, join_words(block[0], block[1]), join_words(block[2], block[3]),
                   &real, &imaginary);
    unsigned words[4];
    real_to_words(real, words);
    real_to_words(imaginary, words + REAL_BITS / 32);
    store_element(from_words(words), matrix + column_start(tiling.shape, j) + i, A_POLICY);
  }
}
