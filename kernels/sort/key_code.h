// A key is an element's bits, changed so that their order as an unsigned number is the sort's. No
// two elements share a key. The host compiles this file too.
//
// A real's sign is flipped, and if it was negative its other bits too. That puts the negative NaNs
// first, so their count is subtracted, which carries them round to the end. A descending sort
// takes the negative of a real, and the complement of an integer.
//
// It needs the type Key, and KEY_BYTES, which may be less than its size.

FUNCTION Key key_mask(void) { return ~(Key)0 >> 8 * (sizeof(Key) - KEY_BYTES); }
FUNCTION Key top_bit(void) { return key_mask() ^ key_mask() >> 1; }

FUNCTION Key folded(Key key, KeyCode code) {
  return (key & top_bit()) != 0 ? key : key ^ (Key)code.magnitude;
}

FUNCTION Key encoded(Key bits, KeyCode code) {
  return (folded(bits ^ (Key)code.flip, code) - (Key)code.nans) & key_mask();
}

FUNCTION Key decoded(Key key, KeyCode code) {
  return (folded(key + (Key)code.nans, code) ^ (Key)code.flip) & key_mask();
}

// The largest key that is not a NaN's.
FUNCTION Key last_number(KeyCode code) { return key_mask() - 2 * (Key)code.nans; }

// One key for both zeros, and one for all NaNs.
FUNCTION Key merged(Key key, KeyCode code) {
  const Key step = code.nans != 0 ? 1 : 0;
  const Key nan = last_number(code) + step;
  const Key lower_zero = top_bit() - (Key)code.nans - 1;
  return key == lower_zero ? lower_zero + step : key < nan ? key : nan;
}
