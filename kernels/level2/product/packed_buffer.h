// A whole triangle is packed in the local buffer, whatever its storage in memory.

FUNCTION Shape packed_shape(Shape triangle) {
  const bool is_lower = triangle.below > 0;
  triangle.pitch = is_lower ? triangle.rows - 1 : 1;
  triangle.curve = is_lower ? -1 : 1;
  return triangle;
}

// column_start, in 32 bits.
FUNCTION int packed_column(Shape shape, int j) {
  return j * (int)shape.pitch + (int)shape.curve * (j * (j - 1) >> 1);
}

// Copies columns [first, end) from storage with this pitch. `origin` is where element (0, 0)
// belongs. A thread keeps to one row, and starts at the longest column, as its neighbours do.
FUNCTION void pack_columns(LOCAL Value* buffer, int origin, Shape packed, GLOBAL const Element* a,
                           Index pitch, int first, int end, ThreadSet threads) {
  const bool is_lower = packed.below > 0;  // Mesa miscompiles a test of this curve
  const int j = is_lower ? first : end - 1;
  const int end_row = is_lower ? (int)packed.rows : end;
  ROLLED for (int i = (is_lower ? first : 0) + threads.rank; i < end_row; i += threads.size) {
    const int count = is_lower ? min(i + 1, end) - first : end - max(i, first);
    GLOBAL const Element* from = a + j * pitch + i;
    int to = origin + packed_column(packed, j) + i;
    int step = is_lower ? (int)packed.pitch - j : -j;
    UNROLL_A_LITTLE for (int k = 0; k < count; ++k) {
      copy_element(buffer, to, from, A_POLICY);
      from += is_lower ? pitch : -pitch;
      to += step;
      step += (int)packed.curve;
    }
  }
}
