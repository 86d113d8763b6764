// Copies an array so that its rows are adjacent, and pads those with zeros to whole vectors. A
// thread has one vector of one line. A warp has two vectors of several lines, so that it uses whole
// sectors whether the source runs along the rows or along the lines.

KERNEL(GROUP_SIZE)
void pack(FIRST_GROUP Packing p, GLOBAL const char* from, GLOBAL char* to) {
  const int width = 16 / sizeof(Element);
  const int thread = thread_id();
  Coordinate line = group_id();
  const Coordinate vector = take_digit(&line, p.vector_blocks) * (GROUP_SIZE / PACKED_LINES) +
                            thread / (2 * PACKED_LINES) * 2 + thread % 2;
  line = line * PACKED_LINES + thread / 2 % PACKED_LINES;
  const bool exists = line < p.lines && vector * width < p.rows;
  GLOBAL const Element* source =
      (GLOBAL const Element*)(from + p.from_offset) + vector * width * p.row;
  GLOBAL Element* target = (GLOBAL Element*)(to + p.to_offset) + vector * width;
  UNROLL for (int k = 0; k < 4; ++k) {
    const Coordinate digit = k < 3 ? take_digit(&line, p.digits[k % 3]) : line;
    source += digit * p.from[k];
    target += digit * p.to[k];
  }
  wait_for_previous_kernel();
  if (!exists) return;
  unsigned words[4];
  UNROLL for (int e = 0; e < width; ++e) {
    unsigned element[2] = {0, 0};
    if (vector * width + e < p.rows) load_plainly(source + e * p.row, sizeof(Element), element);
    put_element(words, sizeof(Element), e, element);
  }
  store_plainly(target, 16, words);
}
