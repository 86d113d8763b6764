// Keys in memory take KEY_BYTES each.

FUNCTION Key load_key(GLOBAL const char* keys, Index k) {
  if (KEY_BYTES == 1) return ((GLOBAL const u8*)keys)[k];
  if (KEY_BYTES == 2) return ((GLOBAL const u16*)keys)[k];
  return ((GLOBAL const Key*)keys)[k];
}

FUNCTION void store_key(GLOBAL char* keys, Index k, Key key) {
  if (KEY_BYTES == 1) {
    ((GLOBAL u8*)keys)[k] = (u8)key;
  } else if (KEY_BYTES == 2) {
    ((GLOBAL u16*)keys)[k] = (u16)key;
  } else {
    ((GLOBAL Key*)keys)[k] = key;
  }
}
