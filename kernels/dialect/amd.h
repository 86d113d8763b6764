// AMD's instructions, as the builtins of hipRTC.

FUNCTION unsigned shuffle_xor(unsigned word, int mask) { return __shfl_xor(word, mask); }

FUNCTION unsigned shuffle_from(unsigned word, int lane) { return __shfl(word, lane); }

FUNCTION float half_to_float(unsigned bits) {
  return __builtin_bit_cast(_Float16, (unsigned short)bits);
}
FUNCTION unsigned float_to_half(float real) {
  return __builtin_bit_cast(unsigned short, (_Float16)real);
}

// These are never fused with a sum. HIP's own __fmul_rn is a plain product, which would be.
FUNCTION float rounded_product(float a, float b) {
#pragma clang fp contract(off)
  return a * b;
}

FUNCTION double rounded_double_product(double a, double b) {
#pragma clang fp contract(off)
  return a * b;
}

FUNCTION void keep_loads_first(void) { asm volatile("" ::: "memory"); }

FUNCTION void prefetch_line(GLOBAL const void* at) {}

FUNCTION void pause_briefly(void) { __builtin_amdgcn_s_sleep(8); }

enum { WARPS_MAY_DIVERGE = 1 };
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define UNROLL_A_LOT UNROLL
