// The numbers of this folder's launches. The host compiles this file too.

typedef struct {
  Index value;
  Index multiplier;
  Index shift;
} Radix;

// A group's number has these digits, the fastest first, and then its split.
typedef struct {
  Radix row_tiles;
  Radix phases;
  Radix column_tiles;
  Radix members;
  Index splits;  // which take the tiles along the terms in turn
  Radix column_digits[2];
  Radix term_digits[2];
  Radix fewer_taps;  // the terms' second digit, in phases that have one tap less
  Index stores_vectors;
  Index partials;  // their offset in bytes
} TileGrid;

// A line has four digits, with a stride for each in the source and in the target.
typedef struct {
  Index from_offset;  // in bytes
  Index to_offset;
  Index rows;
  Index row;  // their stride in the source
  Index lines;
  Radix digits[3];
  Index from[4];
  Index to[4];
  Radix vector_blocks;
} Packing;

// A group of pack.cl has this many lines, of a block of vectors.
enum { PACKED_LINES = 16 };

// Winograd's transform of an array: 36 planes for each member, of channels by lines. A line is a
// tile of an image, or a row of the weights. One thread has a line of a channel.
typedef struct {
  Index offset;  // in bytes
  Index plane;
  Index channel;  // 1 if channels are the fastest digit of a thread's number
  Index line;
  Radix digits[2];
  Index threads;
  Index lines;  // that exist; the others are zeros
} Planes;

// Images in tiles of 4 by 4 pixels, which are numbered across, then down, then by image.
typedef struct {
  Index offset;  // in bytes
  Index image;
  Index member;
  Index channel;
  Index row;
  Index column;
  Index height;
  Index width;
  Index top;  // of the first tile
  Index left;
  Radix tiles[2];
  Index first_tile;
  Index has_vectors;  // a row of a tile is one
} TiledImages;
