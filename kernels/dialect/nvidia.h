// NVIDIA's instructions, as inline PTX, which its CUDA and OpenCL compilers both take.

FUNCTION unsigned shuffle_xor(unsigned word, int mask) {
  unsigned result;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(mask));
  return result;
}

FUNCTION unsigned shuffle_from(unsigned word, int lane) {
  unsigned result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(word), "r"(lane));
  return result;
}

FUNCTION float half_to_float(unsigned bits) {
  float real;
  asm("{ .reg .b16 h; cvt.u16.u32 h, %1; cvt.f32.f16 %0, h; }" : "=f"(real) : "r"(bits));
  return real;
}

#if NVIDIA_ARCHITECTURE >= 800
#define CONVERTS_TO_BFLOAT
// As the upper half of a pair, it is a float already.
FUNCTION float converted_to_bfloat(float real) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(real), "f"(0.0F));
  return as_float(pair);
}
#endif

FUNCTION unsigned float_to_half(float real) {
  unsigned bits;
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; cvt.u32.u16 %0, h; }" : "=r"(bits) : "f"(real));
  return bits;
}

// With an explicit rounding mode, ptxas does not fuse a product with a sum.
FUNCTION float rounded_product(float a, float b) {
  float product;
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  return product;
}

FUNCTION double rounded_double_product(double a, double b) {
  double product;
  asm("mul.rn.f64 %0, %1, %2;" : "=d"(product) : "d"(a), "d"(b));
  return product;
}

#define HAS_ROUGH_INVERSE_ROOT
// Of a normal number, to 20 bits. Unlike rsqrt it has no branch, so that several can overlap.
FUNCTION double rough_double_inverse_root(double real) {
  double root;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(root) : "d"(real));
  return root;
}

// Loads before this are issued before stores after it. Otherwise ptxas, when it runs out of
// predicate registers, puts each store next to its load.
FUNCTION void keep_loads_first(void) {
  asm volatile("{ .reg .b32 lanes; activemask.b32 lanes; bar.warp.sync lanes; }" ::: "memory");
}

FUNCTION void prefetch_line(GLOBAL const void* at) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

#if NVIDIA_ARCHITECTURE >= 800
#define COPIES_IN_BACKGROUND
// Copies 4, 8 or 16 aligned bytes by the time that finish_copies returns.
FUNCTION void copy_in_background(LOCAL void* to, GLOBAL const void* from, int bytes) {
  const unsigned target = local_address(to);
  if (bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(from));
  } else if (bytes == 8) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(target), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(from));
  }
}
FUNCTION void finish_copies(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }

#define ROUNDS_PAIRS
FUNCTION unsigned round_pair(float low, float high, bool to_bf16) {
  unsigned word;
  if (to_bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
  return word;
}

#define HAS_MAX_OR_NAN
FUNCTION float max_or_nan(float a, float b) {
  float larger;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
  return larger;
}
#endif

#if NVIDIA_ARCHITECTURE >= 900
#define ROUNDS_BYTE_PAIRS
FUNCTION unsigned round_byte_pair(float low, float high, bool to_e5m2) {
  unsigned short pair;
  if (to_e5m2) {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  }
  return pair;
}
#endif

#if NVIDIA_ARCHITECTURE >= 700
FUNCTION void pause_briefly(void) { asm volatile("nanosleep.u32 400;"); }
#else
FUNCTION void pause_briefly(void) { asm volatile("membar.gl;"); }
#endif

enum { WARPS_MAY_DIVERGE = 1 };
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define UNROLL_A_LOT UNROLL
