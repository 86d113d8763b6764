// Any other OpenCL device: shuffles only where an extension has them.

#if defined(SUB_GROUP_WIDTH) && defined(cl_khr_subgroup_shuffle)
FUNCTION unsigned shuffle_xor(unsigned word, int mask) { return sub_group_shuffle_xor(word, mask); }
FUNCTION unsigned shuffle_from(unsigned word, int lane) { return sub_group_shuffle(word, lane); }
#elif defined(SUB_GROUP_WIDTH)
FUNCTION unsigned shuffle_from(unsigned word, int lane) {
  return intel_sub_group_shuffle(word, lane);
}
FUNCTION unsigned shuffle_xor(unsigned word, int mask) {
  return intel_sub_group_shuffle_xor(word, mask);
}
#endif

FUNCTION float half_to_float(unsigned bits) {
  const unsigned short stored = (unsigned short)bits;
  return vload_half(0, (const half*)&stored);
}

FUNCTION unsigned float_to_half(float real) {
  unsigned short stored;
  vstore_half_rte(real, 0, (half*)&stored);
  return stored;
}

// These are never fused with a sum.
FUNCTION float rounded_product(float a, float b) {
#pragma OPENCL FP_CONTRACT OFF
  return a * b;
}

#ifdef cl_khr_fp64
FUNCTION double rounded_double_product(double a, double b) {
#pragma OPENCL FP_CONTRACT OFF
  return a * b;
}
#endif

FUNCTION void keep_loads_first(void) {}

FUNCTION void prefetch_line(GLOBAL const void* at) {}

FUNCTION void pause_briefly(void) { mem_fence(CLK_GLOBAL_MEM_FENCE); }

// A sum across a warp may be built on the group's barrier, which unrolling would multiply.
enum { WARPS_MAY_DIVERGE = 0 };
#define UNROLL_A_LITTLE ROLLED
#define UNROLL_A_LOT ROLLED
