// Any rank updates, with a group for each tile.

RESIDENT_KERNEL(GROUP_SIZE, RESIDENT_GROUPS)
void update_tiles(FIRST_GROUP UpdateArguments p, Tiling tiling, unsigned slots,
                  GLOBAL char* a_memory, GLOBAL char* x_memory, GLOBAL char* y_memory,
                  GLOBAL char* alpha_memory) {
  const unsigned member = group_id() / slots;
  update_tile(p, member, tile_of_group(tiling, group_id() - member * slots), a_memory, x_memory,
              y_memory, alpha_memory);
}
