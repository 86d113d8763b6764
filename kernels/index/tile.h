// The places that one count of a selection covers. The host compiles this file too.

enum { SELECTION_TILE = 8192, SELECTION_TILE_WORDS = SELECTION_TILE / 32 };
