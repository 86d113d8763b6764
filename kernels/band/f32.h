// The band solves' constants and rounding in single precision. f64.h has the same names.

// A smaller square may have lost bits to underflow.
#define LEAST_SQUARE 0x1p-124f
// Beside a pivot with a larger square, the root of LEAST_SQUARE is under a rounding error.
#define LEAST_PIVOT_SQUARE 0x1p-76f
// The square of what rounding may leave of a pivot of 0, for each row and relative to its size.
#define NOISE_SQUARE 0x1p-40f

FUNCTION Real unfused_product(Real a, Real b) { return rounded_product(a, b); }

// Of a normal number, to at least 20 bits.
FUNCTION Real rough_inverse_root(Real a) { return rsqrt(a); }
