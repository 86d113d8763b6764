// The bits of a Real that is a double. The host compiles this file too.

typedef u64 Bits;
typedef i64 SignedBits;
enum { REAL_BITS = 64, PRECISION = 53 };

FUNCTION Real real_from(u64 bits) { return as_double(bits); }
FUNCTION Bits bits_of(Real real) { return as_ulong(real); }
