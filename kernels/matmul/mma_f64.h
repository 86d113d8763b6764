// For warp_sums.h: a lane's two terms of a and one of b, and two sums in each of its two rows.
FUNCTION void multiply_add_in_warp(const double* a, double b, double* upper, double* lower) {
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(a[0]), "d"(a[1]), "d"(b));
}
