// The terms of a rank update. The host compiles this file too.
//
//   A(i, j) += a * f(x[i]) * g(y[j])  +  b * f(y[i]) * g(x[j])
//
// f conjugates if conjugate_rows, and g if conjugate_columns. a is alpha, conjugated if
// conjugate_alpha. The second term is there only if rank is 2; b is conj(a) if hermitian, else a.
// If hermitian, the diagonal's imaginary part is not read, and becomes 0.

typedef struct {
  int rank;
  int hermitian;
  int conjugate_rows;
  int conjugate_columns;
  int conjugate_alpha;
  int real_alpha;  // an alpha on the device has the real type
} UpdateTerms;
