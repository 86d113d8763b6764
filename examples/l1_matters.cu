// Does L1 matter to my kernel? Build it with and without, and compare the times:
//
//   nvcc -O3 -arch=native -I../include l1_matters.cu -o with_l1
//   nvcc -O3 -arch=native -I../include l1_matters.cu -o without_l1
//   -DHEADRACE_CACHE_POLICY=bypass-l1

#include <cstdio>
#include <cstdlib>
#include <headrace/cache.hpp>

using headrace::cache::Pointer;

constexpr int count = 1 << 26;
constexpr int table_size = 1 << 12;
constexpr int group_size = 256;

__device__ unsigned scrambled(unsigned n) { return (n ^ n >> 15) * 0x9E3779B1U; }

// Every thread reads the same small table, over and over.
__global__ void look_up(Pointer<const float> table, Pointer<float> y) {
  const unsigned i = blockIdx.x * group_size + threadIdx.x;
  unsigned key = i;
  float sum = 0;
  for (int k = 0; k < 16; ++k) {
    key = scrambled(key + 1);
    sum += table[(key >> 16) % table_size];
  }
  y[i] = sum;
}

// Each element is read once.
__global__ void scale(Pointer<const float4> x, Pointer<float4> y) {
  const unsigned i = blockIdx.x * group_size + threadIdx.x;
  const float4 v = x[i];
  y[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};
}

__global__ void fill(float* x) {
  const unsigned i = blockIdx.x * group_size + threadIdx.x;
  x[i] = scrambled(scrambled(i)) * 0x1p-32F;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class Launch>
void print_time(const char* name, const Launch& launch) {
  constexpr int calls = 20;
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  launch();
  check(cudaEventRecord(start));
  for (int call = 0; call < calls; ++call) launch();
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  check(cudaGetLastError());
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  std::printf("%-8s %8.1f us\n", name, 1e3 * milliseconds / calls);
}

int main() {
  float* x = nullptr;
  float* y = nullptr;
  check(cudaMalloc(&x, count * sizeof(float)));
  check(cudaMalloc(&y, count * sizeof(float)));
  fill<<<count / group_size, group_size>>>(x);
  print_time("look_up", [&] { look_up<<<count / group_size, group_size>>>(x, y); });
  print_time("scale", [&] {
    scale<<<count / 4 / group_size, group_size>>>(reinterpret_cast<float4*>(x),
                                                  reinterpret_cast<float4*>(y));
  });
}
