// Takes the fastest digit out of a number.
FUNCTION Coordinate take_digit(Coordinate* number, Radix radix) {
  const Coordinate whole = *number;
  *number = quotient(whole, radix.value, radix.multiplier, radix.shift);
  return whole - *number * (Coordinate)radix.value;
}

FUNCTION bool is_within(Coordinate position, Index extent) {
  if (sizeof(Coordinate) == 4) return (unsigned)position < (unsigned)extent;
  return position >= 0 && position < extent;
}
