// The terms of y = alpha * (R x + C'x + D x) + beta * y. The host compiles this file too.
//
// R and C are the same referenced elements, summed along rows and along columns. A product has one
// of the two, and a mirrored product has both, from one read. D is a diagonal kept out of them.

enum { SUM_NONE, SUM_PLAIN, SUM_CONJUGATE };
enum { DIAGONAL_NONE, DIAGONAL_STORED, DIAGONAL_CONJUGATE, DIAGONAL_REAL, DIAGONAL_UNIT };

typedef struct {
  Index rows;      // SUM_*
  Index columns;   // SUM_*
  Index diagonal;  // DIAGONAL_*
} ProductTerms;
