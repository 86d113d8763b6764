// Copies the weights so that the rows of the product are adjacent, and pads those with zeros. A
// group has a few rows of a few channels, so that it uses whole sectors on both sides.

KERNEL(GROUP_SIZE)
void pack_weights(FIRST_GROUP Packing p, GLOBAL const char* from, GLOBAL char* to) {
  const int channels_at_once = GROUP_SIZE / PACKED_ROWS;
  const unsigned row_blocks = (unsigned)((p.padded_rows + PACKED_ROWS - 1) / PACKED_ROWS);
  const unsigned channel_blocks =
      (unsigned)((p.channels + channels_at_once - 1) / channels_at_once);
  const unsigned block = group_id() / row_blocks;
  const Index row = (Index)(group_id() % row_blocks) * PACKED_ROWS + thread_id() % PACKED_ROWS;
  const Index channel =
      (Index)(block % channel_blocks) * channels_at_once + thread_id() / PACKED_ROWS;
  const Index member = block / channel_blocks;
  GLOBAL const Element* const source = (GLOBAL const Element*)(from + p.from.offset) +
                                       member * p.from.member + row * p.from.row +
                                       channel * p.from.channel;
  GLOBAL Element* const target =
      (GLOBAL Element*)(to + p.to.offset) + member * p.to.member + row + channel * p.to.channel;
  wait_for_previous_kernel();
  if (row >= p.padded_rows || channel >= p.channels) return;
  const int taps_across = (int)p.taps_across;
  const int taps = (int)p.taps_down * taps_across;
  ROLLED for (int first = 0; first < taps; first += 9) {
    Element elements[9];
    UNROLL for (int k = 0; k < 9; ++k) {
      const int down = (first + k) / taps_across;
      const int across = (first + k) % taps_across;
      elements[k] = first + k < taps && row < p.rows
                        ? source[down * p.from.down + across * p.from.across]
                        : 0;
    }
    UNROLL for (int k = 0; k < 9; ++k) {
      if (first + k < taps) target[(first + k) * p.to.across] = elements[k];
    }
  }
}
