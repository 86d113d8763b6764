// n / divisor. In 32 bits it uses the two numbers that src/gpu/division.hpp finds for the divisor.
FUNCTION Coordinate quotient(Coordinate n, Index divisor, Index multiplier, Index shift) {
  if (sizeof(Coordinate) > 4) return n / divisor;
  return (high_product((unsigned)n, (unsigned)multiplier) + (unsigned)n) >> (int)shift;
}
