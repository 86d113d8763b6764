// The numbers of a launch of product.cl. The host compiles this file too.

typedef struct {
  Index rows;
  Index columns;
  Index members;
  Index row_tiles;
  Index column_tiles;
  Index splits;  // which take the tiles along the summed axis in turn
} TiledProduct;
