// Any pass of pooling or depthwise convolution with a small window. A thread loads all that a tile
// needs to registers at once, and the caches serve what its neighbours load too.
//
// Constants: each direction's TAPS, STRIDE, PADDING and DILATION; those of patches.h; FOLD and the
// pass; HAS_ONE_DIVISOR (of an average); IS_INTERLEAVED (neighbouring threads have neighbouring
// bundles); COLUMN_STEP (of every array, or 0); GROUP_SIZE and OCCUPANCY.

// `extra` has the indices of a max, or the partial sums of the weights' gradient.
RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void compute_tiles(FIRST_GROUP TileArguments a, GLOBAL const char* x, GLOBAL const char* y,
                   GLOBAL const char* weights, GLOBAL const char* bias, GLOBAL char* written,
                   GLOBAL char* extra) {
  LOCAL_ARRAY Value workspace[WORKSPACE_VALUES];
  const Share share = share_of(a, group_id());
  const int bundle = share.first_bundle + share.bundle;
  wait_for_previous_kernel();
  Filter filter[1];
  start_filter(a, share, weights, bias, filter);
  const unsigned first = share.slice * a.steps * a.members;
  const unsigned end = share.is_active ? min(a.items, first + a.steps * a.members) : 0;
  ROLLED for (unsigned item = first + share.member; item < end; item += a.members) {
    unsigned n = item;
    const int w = take_digit(&n, a.items_across) * COLUMNS;
    const int h = take_digit(&n, a.items_down) * ROWS;
    compute_tile(
        a, h, w, x + plane_offset(a.x, n, bundle) + tile_offset(a.x, false, h, w),
        y + plane_offset(a.y, n, bundle) + tile_offset(a.y, true, h, w),
        written + plane_offset(a.written, n, bundle) + tile_offset(a.written, IS_FORWARD, h, w),
        extra + plane_offset(a.indices, n, bundle), filter);
    // Only a filter is worth keeping for another step.
    if (FOLD != FOLD_WEIGHTED_SUM) break;
  }
  if (SUMS_WEIGHTS) store_partials(a, share, filter, workspace, (GLOBAL Value*)extra);
}
