// What the host passes to the kernels of tile_product.cl. The host compiles this file too.

typedef struct {
  Tiling tiling;
  Partials partials;
  ProductTerms terms;
  Index outputs;
  Index a_offset;
  VectorPlace x;
  VectorPlace y;
  ScalarPlace alpha;
  ScalarPlace beta;
} ProductArguments;
