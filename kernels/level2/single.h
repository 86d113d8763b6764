// Short arguments, for a call with one member and no table. The host compiles this file too.
//
// On an H100, every fourth launch with more bytes of arguments than this starts 1 us late when the
// caches are cold.
enum { PROMPT_ARGUMENT_BYTES = 192 };

typedef struct {
  Index offset;
  Index step;
} SingleVector;

typedef struct {
  Index offset;
  unsigned words[4];
} SingleScalar;

// These two must not start as the structs that are made from them do: NVRTC 13.0 then can crash.
typedef struct {
  Index a_offset;
  Index rows;
  Index columns;
  Index pitch;
  SingleVector x;
  SingleVector y;
  SingleScalar alpha;
  SingleScalar beta;
  int narrow_x;
  int narrow_y;
  int sum;  // SUM_*
  int down_shift;
} SingleProduct;

typedef struct {
  Index a_offset;
  Shape shape;
  UpdateTerms terms;
  SingleVector x;
  SingleVector y;
  SingleScalar alpha;
  Index slots_per_pair;
} SingleUpdate;

FUNCTION Place single_place(Index offset, Index step, int narrow) {
  const Place place = {offset, 0, step, 0, narrow};
  return place;
}

FUNCTION ScalarPlace single_scalar(SingleScalar scalar) {
  const ScalarPlace place = {single_place(scalar.offset, 1, 0),
                             {scalar.words[0], scalar.words[1], scalar.words[2], scalar.words[3]}};
  return place;
}
