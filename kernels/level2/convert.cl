// Sets each stored element of a matrix from another; see conversion_terms.h.
//
// Constants: GROUP_SIZE. A group has one tile of the target.

enum { SOURCE_POLICY = POLICY_OF(0), TARGET_POLICY = POLICY_OF(1) };

FUNCTION Value source_element(ConversionArguments p, GLOBAL const Element* source, Index i,
                              Index j) {
  if (i == j && p.terms.diagonal == DIAGONAL_UNIT) return from_real(1);
  const bool mirrored = i != j && !references(p.source_shape, i, j);
  if (mirrored && (p.terms.mirror == SUM_NONE || !references(p.source_shape, j, i))) return zero();
  const Value stored = load_element(
      source + column_start(p.source_shape, mirrored ? i : j) + (mirrored ? j : i), SOURCE_POLICY);
  if (i == j && p.terms.diagonal == DIAGONAL_REAL) return from_real(real_of(stored));
  return conjugate_if(mirrored && p.terms.mirror == SUM_CONJUGATE, stored);
}

KERNEL(GROUP_SIZE)
void convert_tiles(FIRST_GROUP ConversionArguments p, Tiling tiling, unsigned slots,
                   GLOBAL char* source_memory, GLOBAL char* target_memory) {
  const unsigned member = group_id() / slots;
  const Tile tile = tile_of_slot(tiling, group_id() % slots);
  GLOBAL const Element* const source = matrix_at(source_memory, p.source, member);
  GLOBAL Element* const target = matrix_at(target_memory, p.target, member);
  const int row = thread_id() & ((1 << tiling.row_shift) - 1);
  if (row >= tile.rows) return;

  const Index i = tile.row + row;
  ROLLED for (int c = thread_id() >> tiling.row_shift; c < tile.columns;
              c += GROUP_SIZE >> tiling.row_shift) {
    const Index j = tile.column + c;
    if (!references(tiling.shape, i, j)) continue;
    const Value value =
        source_element(p, source, p.terms.transposed ? j : i, p.terms.transposed ? i : j);
    store_element(conjugate_if(p.terms.conjugate, value),
                  target + column_start(tiling.shape, j) + i, TARGET_POLICY);
  }
}
