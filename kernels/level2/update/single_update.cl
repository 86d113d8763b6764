// The rank update of one matrix, with a group for each tile.
//
// Constants: ROW_SHIFT.

enum { PANEL_WIDTH = GROUP_SIZE / THREADS_DOWN * COLUMNS_PER_STEP };

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void update_single(FIRST_GROUP SingleUpdate single, GLOBAL char* a_memory, GLOBAL char* x_memory,
                   GLOBAL char* y_memory, GLOBAL char* alpha_memory) {
  const UpdateArguments p = {single.shape,
                             single.terms,
                             1,
                             single_place(single.a_offset, 1, 0),
                             single_place(single.x.offset, single.x.step, 0),
                             single_place(single.y.offset, single.y.step, 0),
                             single_scalar(single.alpha)};
  const Tiling tiling = {single.shape, ROW_SHIFT, PANEL_WIDTH,
                         ((Coordinate)single.shape.columns + PANEL_WIDTH - 1) / PANEL_WIDTH,
                         single.slots_per_pair};
  update_tile(p, 0, tile_of_group(tiling, group_id()), a_memory, x_memory, y_memory, alpha_memory);
}
