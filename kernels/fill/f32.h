// The bits of a Real that is a float. The host compiles this file too.

typedef unsigned Bits;
typedef int SignedBits;
enum { REAL_BITS = 32, PRECISION = 24 };

FUNCTION Real real_from(u64 bits) { return as_float((unsigned)bits); }
FUNCTION Bits bits_of(Real real) { return as_uint(real); }
