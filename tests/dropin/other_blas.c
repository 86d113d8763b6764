/* A BLAS whose plain names have another binary interface. Its results are marks. */

#include <stdint.h>

#ifdef ILP64
int64_t isamax_(const int64_t* n, const float* x, const int64_t* incx) { return *n > 0; }
double dnrm2_(const int64_t* n, const double* x, const int64_t* incx) { return *n; }
double cblas_dnrm2(int64_t n, const double* x, int64_t incx) { return incx; }
#else
void zdotu_(double* result, const int* n, const double* x, const int* incx, const double* y,
            const int* incy) {
  result[0] = *n;
  result[1] = *incy;
}
#endif
