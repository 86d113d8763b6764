// Adds the slices' partial sums of a depthwise convolution's weight gradient, in a fixed order. A
// group has `width` neighbouring weights, which is a power of two.
//
// Constants: GROUP_SIZE.

KERNEL(GROUP_SIZE)
void add_partials(FIRST_GROUP ImagePlace place, Index count, int slices, int width, int taps_down,
                  int taps_across, GLOBAL const Value* partials, GLOBAL char* weights) {
  LOCAL_ARRAY Value sums[GROUP_SIZE];
  const Index weight = (Index)group_id() * width + thread_id() % width;
  const int step = GROUP_SIZE / width;
  const int end = weight < count ? slices : 0;
  wait_for_previous_kernel();
  Value sum = 0;
  for (int slice = thread_id() / width; slice < end; slice += 8 * step) {
    Value terms[8];
    UNROLL for (int k = 0; k < 8; ++k) {
      terms[k] = slice + k * step < end ? partials[(slice + k * step) * count + weight] : 0;
    }
    UNROLL for (int k = 0; k < 8; ++k) sum += terms[k];
  }
  sums[thread_id()] = sum;
  group_barrier();
  if (thread_id() < width && weight < count) {
    for (int k = thread_id() + width; k < GROUP_SIZE; k += width) sum += sums[k];
    const int tap = (int)(weight % (taps_down * taps_across));
    weights += place.offset + weight / (taps_down * taps_across) * place.image +
               tap / taps_across * place.row + tap % taps_across * place.column;
    store_element(sum, (GLOBAL Element*)weights, WEIGHTS_POLICY);
  }
}
