// Shares out the tiles. A thread keeps one bundle of channels, so it loads their weights once, and
// sums their gradients in registers.

enum { SUMS_PITCH = GROUP_SIZE + 1, WORKSPACE_VALUES = SUMS_WEIGHTS ? WEIGHTS * SUMS_PITCH : 1 };

FUNCTION int take_digit(unsigned* number, Divisor base) {
  const unsigned rest = high_product(2 * *number, base.multiplier) >> base.shift;
  const unsigned digit = *number - rest * base.value;
  *number = rest;
  return (int)digit;
}

// A thread's part of the work.
typedef struct {
  unsigned slice;
  int first_bundle;  // this and their count are the group's
  int bundles;
  int bundle;  // from that first
  int member;
  bool is_active;
} Share;

FUNCTION Share share_of(TileArguments a, unsigned group) {
  Share share;
  share.first_bundle = take_digit(&group, a.blocks) * a.bundles;
  share.slice = group;
  share.bundles = min(a.bundles, a.all_bundles - share.first_bundle);
  unsigned slow = thread_id();
  const int fast = take_digit(&slow, a.neighbours);
  share.bundle = IS_INTERLEAVED ? fast : (int)slow;
  share.member = IS_INTERLEAVED ? (int)slow : fast;
  share.is_active = share.bundle < share.bundles && share.member < a.members;
  return share;
}

FUNCTION Index plane_offset(PlanePlace place, unsigned image, int bundle) {
  return place.offset + image * place.image + bundle * CHANNELS * place.channel;
}

FUNCTION void start_filter(TileArguments a, Share share, GLOBAL const char* weights,
                           GLOBAL const char* bias, Filter* filter) {
  if (FOLD != FOLD_WEIGHTED_SUM) return;
  UNROLL for (int k = 0; k < WEIGHTS; ++k) filter->sums[k] = 0;
  if (!WRITES_IMAGES) return;
  const int first = (share.first_bundle + min(share.bundle, share.bundles - 1)) * CHANNELS;
  UNROLL for (int k = 0; k < WEIGHTS; ++k) {
    filter->weights[k] = load_at(weights, a.weights, WEIGHTS_POLICY, first + k / TAPS, 0,
                                 k % TAPS / TAPS_ACROSS, k % TAPS_ACROSS);
  }
  UNROLL for (int c = 0; c < CHANNELS; ++c) {
    filter->bias[c] = bias ? load_at(bias, a.bias, BIAS_POLICY, 0, first + c, 0, 0) : 0;
  }
}

// Adds the sums of each bundle's members, and stores them in the slice's row of partial sums. Every
// thread of the group must call this together.
FUNCTION void store_partials(TileArguments a, Share share, const Filter* filter,
                             LOCAL Value* workspace, GLOBAL Value* partials) {
  let_next_kernel_start();
  UNROLL for (int k = 0; k < WEIGHTS; ++k) workspace[k * SUMS_PITCH + thread_id()] =
      filter->sums[k];
  group_barrier();
  partials += ((Index)share.slice * a.all_bundles + share.first_bundle) * WEIGHTS;
  for (int k = thread_id(); k < share.bundles * WEIGHTS; k += GROUP_SIZE) {
    LOCAL const Value* const terms =
        workspace + k % WEIGHTS * SUMS_PITCH + k / WEIGHTS * (IS_INTERLEAVED ? 1 : a.members);
    Value sum = 0;
    ROLLED for (int first = 0; first < a.members; first += 8) {
      Value some = 0;
      UNROLL for (int j = 0; j < 8; ++j) {
        if (first + j < a.members) some += terms[(first + j) * (IS_INTERLEAVED ? a.bundles : 1)];
      }
      sum += some;
    }
    partials[k] = sum;
  }
}
