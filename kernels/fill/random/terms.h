// What the host passes to random fills. The host compiles this file too. docs/random.md specifies
// the values, which no release may change.

// In the order of headrace::Engine.
enum { PHILOX4X32_10, PHILOX4X32_7, THREEFRY4X32_20, PHILOX4X64_10 };

typedef struct {
  u64 seed;
  u64 stream;
  u64 salt;  // keeps draws of different widths apart
} RandomKey;

// How a draw becomes a part.
enum {
  METHOD_FIELDS,    // its top bits, plus `low`: raw bits, and integers of a power-of-two range
  METHOD_INTEGERS,  // low + floor(draw * count), and then times `step` if the type is real
  METHOD_BERNOULLI,
  METHOD_UNIFORM,
  METHOD_NORMAL,
  METHOD_ROUNDED_NORMAL,  // to a multiple of `step`
};

// Each method reads a few of these. Those from `origin` on are the bits of reals.
typedef struct {
  u64 low;    // for fields, in each field; for Bernoulli, the type's 1
  u64 count;  // for fields, their mask; for Bernoulli, the largest draw that gives 1
  u64 shift;  // of fields
  u64 tops;   // the top bit of each field
  u64 origin;
  u64 spread;
  u64 step;
  u64 steps_in_one;
  u64 least;
  u64 most;
} RandomTerms;

// What is done to an element of the diagonal after it is drawn.
enum {
  DIAGONAL_AS_DRAWN,
  DIAGONAL_REAL_PART,
  DIAGONAL_ANY_SIGN,
  DIAGONAL_ANY_PHASE,
};

// Element (i, j) of a member's memory is at position first + i * row_step + j * column_step.
typedef struct {
  RandomTerms off_diagonal;
  RandomTerms diagonal;
  u64 first;
  u64 row_step;
  u64 column_step;
  u64 member_step;
  int method;  // METHOD_UNIFORM or METHOD_INTEGERS
  int diagonal_rule;
  int conjugates_off_diagonal;
  int conjugates_diagonal;
} MatrixTerms;
