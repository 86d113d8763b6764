// A point of arange or linspace. The host compiles this file too.

// The index is `first` + `offset`, so that a chunk converts one long integer.
FUNCTION Real point_on_line(u64 start, u64 step, u64 scale, i64 first, int offset) {
  if (REAL_BITS == 64) {
    // The product is rounded before the sum, as in NumPy. No compiler can fuse this one.
    const Real distance = fma((Real)first + (Real)offset, real_from(step), (Real)0);
    return (distance + real_from(start)) * real_from(scale);
  }
  const Real index = (Real)first;
  const Real rest = (Real)(int)(first - (i64)index + offset);
  const Real small =
      fma(rest, real_from(step), fma(index, real_from(step >> 32), real_from(start >> 32)));
  return (fma(index, real_from(step), real_from(start)) + small) * real_from(scale);
}
