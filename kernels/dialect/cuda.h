// The language of NVRTC and hipRTC.

typedef long long Index;

#define FUNCTION static __device__ inline __attribute__((always_inline))
#define KERNEL(group_size) extern "C" __global__ __launch_bounds__(group_size)
// Limits registers for an occupancy of `groups` groups on a compute unit. HIP gives that bound
// another meaning.
#ifdef __HIP__
#define RESIDENT_KERNEL(group_size, groups) KERNEL(group_size)
#define global_pointer(address) (address)
#else
#define RESIDENT_KERNEL(group_size, groups) \
  extern "C" __global__ __launch_bounds__(group_size, groups)
#define NVIDIA_ARCHITECTURE __CUDA_ARCH__
#define global_pointer(address) __cvta_global_to_generic(address)
#define local_address(pointer) ((unsigned)__cvta_generic_to_shared(pointer))
#endif
// Every kernel's parameters begin with FIRST_GROUP, and only a kernel may call group_id(). HIP
// limits a launch's threads, so a large grid takes several launches.
#ifdef __HIP__
#define FIRST_GROUP unsigned first_group_of_launch,
#define group_id() (first_group_of_launch + (unsigned)blockIdx.x)
#else
#define FIRST_GROUP
#define group_id() ((unsigned)blockIdx.x)
#endif
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

FUNCTION int thread_id(void) { return threadIdx.x; }
FUNCTION void group_barrier(void) { __syncthreads(); }
FUNCTION void group_barrier_with_global(void) { __syncthreads(); }
FUNCTION unsigned draw_ticket(unsigned* counter) { return atomicAdd(counter, 1U); }

// Atomic operations, which give the old word.
FUNCTION unsigned add_local(unsigned* word, unsigned term) { return atomicAdd(word, term); }
FUNCTION unsigned add_global(unsigned* word, unsigned term) { return atomicAdd(word, term); }
FUNCTION unsigned max_local(unsigned* word, unsigned other) { return atomicMax(word, other); }
FUNCTION unsigned max_global(unsigned* word, unsigned other) { return atomicMax(word, other); }
FUNCTION unsigned replace_local(unsigned* word, unsigned expected, unsigned wanted) {
  return atomicCAS(word, expected, wanted);
}

FUNCTION int count_ones(unsigned word) { return __popc(word); }
FUNCTION int leading_zeros(unsigned word) { return __clz((int)word); }
FUNCTION unsigned high_product(unsigned a, unsigned b) { return __umulhi(a, b); }
FUNCTION unsigned long long_high_product(unsigned long a, unsigned long b) {
  return __umul64hi(a, b);
}
FUNCTION unsigned rotated_left(unsigned word, int bits) {
  return __funnelshift_l(word, word, bits);
}
FUNCTION float rough_square_root(float real) { return real * rsqrtf(real); }

FUNCTION float as_float(unsigned word) { return __uint_as_float(word); }
FUNCTION unsigned as_uint(float real) { return __float_as_uint(real); }
FUNCTION double as_double(unsigned long bits) { return __longlong_as_double(bits); }
FUNCTION unsigned long as_ulong(double real) { return __double_as_longlong(real); }
FUNCTION double join_double(unsigned low, unsigned high) { return __hiloint2double(high, low); }
FUNCTION unsigned low_word(double real) { return __double2loint(real); }
FUNCTION unsigned high_word(double real) { return __double2hiint(real); }

#if __CUDA_ARCH__ >= 900
// A launch may begin while the kernel before it is running, and waits here for its results.
FUNCTION void let_next_kernel_start(void) { asm volatile("griddepcontrol.launch_dependents;"); }
FUNCTION void wait_for_previous_kernel(void) { asm volatile("griddepcontrol.wait;" ::: "memory"); }
#else
// Kernels do not overlap here.
FUNCTION void let_next_kernel_start(void) {}
FUNCTION void wait_for_previous_kernel(void) {}
#endif
