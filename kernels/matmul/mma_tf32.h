// As mma_f64.h, for terms that were f16 or bf16. The sums are f32.
FUNCTION void multiply_add_in_warp(const float* a, float b, float* upper, float* lower) {
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
      : "r"(as_uint(a[0])), "r"(as_uint(a[1])), "r"(as_uint(b)));
}
