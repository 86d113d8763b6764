// Where a matrix keeps its elements. The host compiles this file too.

// Element (i, j) is referenced when -above <= i - j <= below. A triangle with its diagonal has
// one bound at 0, and one without has it at -1.
//
// Every BLAS storage keeps (i, j) at j*pitch + curve*j(j-1)/2 + i:
//   full          pitch = ld      curve =  0
//   band          pitch = ld - 1  curve =  0  (counted from the first diagonal element)
//   packed upper  pitch = 1       curve = +1
//   packed lower  pitch = n - 1   curve = -1
typedef struct {
  Index rows;
  Index columns;
  Index below;
  Index above;
  Index pitch;
  Index curve;
} Shape;

FUNCTION Index smaller(Index a, Index b) { return a < b ? a : b; }
FUNCTION Index larger(Index a, Index b) { return a > b ? a : b; }

FUNCTION Index column_start(Shape shape, Index j) {
  return j * shape.pitch + ((shape.curve * j * (j - 1)) >> 1);
}

FUNCTION bool references(Shape shape, Index i, Index j) {
  return i - j <= shape.below && j - i <= shape.above;
}

// Column j holds rows [first_row, end_row), and row i holds columns [first_column, end_column).
FUNCTION Index first_row(Shape shape, Index j) { return larger(0, j - shape.above); }
FUNCTION Index end_row(Shape shape, Index j) { return smaller(shape.rows, j + shape.below + 1); }
FUNCTION Index first_column(Shape shape, Index i) { return larger(0, i - shape.below); }
FUNCTION Index end_column(Shape shape, Index i) {
  return smaller(shape.columns, i + shape.above + 1);
}
