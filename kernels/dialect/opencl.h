// The language of OpenCL C 1.2.

typedef long Index;

#ifdef SUB_GROUP_WIDTH
#define SUB_GROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUB_GROUP_WIDTH)))
#else
#define SUB_GROUP_ATTRIBUTE
#endif

#define FUNCTION static inline __attribute__((always_inline))
#define KERNEL(group_size) \
  __kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) SUB_GROUP_ATTRIBUTE
#define RESIDENT_KERNEL(group_size, groups) KERNEL(group_size)
#define FIRST_GROUP unsigned first_group_of_launch,
#define group_id() (first_group_of_launch + (unsigned)get_group_id(0))
#define GLOBAL __global
#define global_pointer(address) (address)
#define LOCAL __local
#define LOCAL_ARRAY __local
#define local_address(pointer) ((unsigned)(size_t)(pointer))
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

FUNCTION int thread_id(void) { return (int)get_local_id(0); }
FUNCTION void group_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
FUNCTION void group_barrier_with_global(void) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
FUNCTION unsigned draw_ticket(GLOBAL unsigned* counter) { return atomic_inc(counter); }

FUNCTION unsigned add_local(LOCAL unsigned* word, unsigned term) { return atomic_add(word, term); }
FUNCTION unsigned add_global(GLOBAL unsigned* word, unsigned term) {
  return atomic_add(word, term);
}
FUNCTION unsigned max_local(LOCAL unsigned* word, unsigned other) {
  return atomic_max(word, other);
}
FUNCTION unsigned max_global(GLOBAL unsigned* word, unsigned other) {
  return atomic_max(word, other);
}
FUNCTION unsigned replace_local(LOCAL unsigned* word, unsigned expected, unsigned wanted) {
  return atomic_cmpxchg(word, expected, wanted);
}

FUNCTION int count_ones(unsigned word) { return (int)popcount(word); }
FUNCTION int leading_zeros(unsigned word) { return (int)clz(word); }
FUNCTION unsigned high_product(unsigned a, unsigned b) { return mul_hi(a, b); }
FUNCTION ulong long_high_product(ulong a, ulong b) { return mul_hi(a, b); }
FUNCTION unsigned rotated_left(unsigned word, int bits) { return rotate(word, (unsigned)bits); }
FUNCTION float rough_square_root(float real) { return real * rsqrt(real); }

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
FUNCTION double join_double(unsigned low, unsigned high) { return as_double((uint2)(low, high)); }
FUNCTION unsigned low_word(double real) { return as_uint2(real).x; }
FUNCTION unsigned high_word(double real) { return as_uint2(real).y; }
#endif

// Kernels on an in-order queue do not overlap.
FUNCTION void let_next_kernel_start(void) {}
FUNCTION void wait_for_previous_kernel(void) {}
