// The types and operations that a printed expression uses. src/ir/arithmetic.hpp says what each
// operation means.

typedef bool boolean;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef float f32;
typedef unsigned short f16;  // its bits
typedef unsigned short bf16;

FUNCTION u64 join_words(unsigned low, unsigned high) { return (u64)high << 32 | low; }

// T is an integer type, and U the unsigned one that its arithmetic wraps in.
#define IS_MINUS_ONE(T, a) ((T)(-1) < 0 && (a) == (T)(-1))
#define SHIFTS_ALL_OUT(T, U, count) ((U)(count) >= 8 * sizeof(T))

#define integer_negate(T, U, a) ((U)0 - (U)(a))
// A test of the sign would become an instruction that Oclgrind lacks.
#define integer_abs(T, U, a) integer_min(U, U, (U)(a), integer_negate(T, U, a))
#define integer_add(T, U, a, b) ((U)(a) + (U)(b))
#define integer_subtract(T, U, a, b) ((U)(a) - (U)(b))
#define integer_multiply(T, U, a, b) ((U)(a) * (U)(b))
// A divisor of 1 stands in for the two that could trap.
#define DIVISOR(T, b) ((b) == 0 || IS_MINUS_ONE(T, b) ? (T)1 : (b))
#define integer_divide(T, U, a, b) \
  ((b) == 0 ? (U)0 : IS_MINUS_ONE(T, b) ? (U)0 - (U)(a) : (U)((a) / DIVISOR(T, b)))
#define integer_remainder(T, U, a, b) ((a) % DIVISOR(T, b))
#define integer_min(T, U, a, b) ((a) < (b) ? (a) : (b))
#define integer_max(T, U, a, b) ((a) > (b) ? (a) : (b))
#define integer_shift_left(T, U, a, b) (SHIFTS_ALL_OUT(T, U, b) ? (U)0 : (U)(a) << (b))
#define integer_shift_right(T, U, a, b) \
  (SHIFTS_ALL_OUT(T, U, b) ? (T)((a) < 0 ? -1 : 0) : (T)((a) >> (b)))

#define real_min(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define real_max(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

// From real type R to integer type T, whose range is low to high.
#define saturated(T, R, a, low, high) \
  ((a) >= (R)(high) ? (high) : (a) <= (R)(low) ? (low) : (a) != (a) ? (T)0 : (T)(a))
