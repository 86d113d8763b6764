// A vendor's BLAS that prints its matrix products, and runs nothing. Built with FAKE_HIP it has the
// names of hipBLAS 3.

#include <stdio.h>

#ifdef FAKE_HIP
#define NAMED(cuda, hip) hip
#else
#define NAMED(cuda, hip) cuda
#endif

static char only_handle;

int NAMED(cublasCreate_v2, hipblasCreate)(void** handle) {
  *handle = &only_handle;
  return 0;
}

int NAMED(cublasSetStream_v2, hipblasSetStream)(void* handle, void* stream) {
  return printf("stream %p\n", stream) < 0 || handle != &only_handle;
}

int NAMED(cublasSetAtomicsMode, hipblasSetAtomicsMode)(void* handle, int mode) {
  return printf("atomics %d\n", mode) < 0 || handle != &only_handle;
}

int cublasSetMathMode(void* handle, int mode) { return handle != &only_handle || mode != 16; }

int cublasSetWorkspace_v2(void* handle, void* memory) { return handle != &only_handle || !memory; }

int NAMED(cublasGemmStridedBatchedEx, hipblasGemmStridedBatchedEx)(
    void* handle, int form_a, int form_b, int m, int n, int k, void* alpha, void* a, int type_a,
    int pitch_a, long long stride_a, void* b, int type_b, int pitch_b, long long stride_b,
    void* beta, void* c, int type_c, int pitch_c, long long stride_c, int count, int compute) {
  printf("gemm %d %d, %d %d %d, %d %d %d, %d %d %d, %lld %lld %lld, %d, %d\n", form_a, form_b, m, n, k, type_a,
         type_b, type_c, pitch_a, pitch_b, pitch_c, stride_a, stride_b, stride_c, count, compute);
  return fflush(stdout) || handle != &only_handle || !alpha || !a || !b || !beta || !c;
}
