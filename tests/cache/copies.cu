// Copies of each size through headrace/cache.hpp, for any compiler. With nvcc it is also a program.

#include "headrace/cache.hpp"

#if defined(__CUDACC__) || defined(__HIP__)
#define KERNEL extern "C" __attribute__((global))
#else
#define KERNEL extern "C"
#endif

struct alignas(16) Four {
  float parts[4];
};

struct Three {
  int parts[3];
};

struct Record {
  Four four;
  double real;
  Three three;
  short word;
  char byte;
  char unused;
  long long spare;
};

namespace cache = headrace::cache;

KERNEL void copy_record(const Record* from, Record* to, long long k) {
#if defined(__HIP__)
  k += __builtin_amdgcn_workitem_id_x();  // a uniform address would take the scalar cache
#endif
  cache::store(&to[k].four, cache::load(&from[k].four));
  cache::store(&to[k].real, cache::load(&from[k].real));
  cache::store(&to[k].three, cache::load(&from[k].three));
  cache::Pointer<short>{&to[k].word}[0] = *cache::Pointer<const short>{&from[k].word};
  cache::Pointer<char>{&to[k].byte}[0] += cache::load(&from[k].byte);
}

#ifdef __NVCC__
#include <cuda_fp16.h>

#include <cstring>

__global__ void copy_halves(cache::Pointer<const __half2> from, cache::Pointer<__half2> to) {
  *to = *from;
}

int main() {
  Record* records = nullptr;
  if (cudaMallocManaged(&records, 2 * sizeof(Record)) != cudaSuccess) return 2;
  records[0] = {{1, 2, 3, 4}, 5, {6, 7, 8}, -9, 10, 0, 0};
  records[1] = {};
  copy_record<<<1, 1>>>(records, records + 1, 0);
  if (cudaDeviceSynchronize() != cudaSuccess) return 2;
  return std::memcmp(records, records + 1, sizeof(Record)) == 0 ? 0 : 1;
}
#endif
