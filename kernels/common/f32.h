// Single precision. f64.h has the same names.

typedef float Real;
typedef float2 RealPair;

// Between these sizes, a number and its reciprocal are far from the ends of the normal range.
#define LEAST_MODERATE 0x1p-100f
#define MOST_MODERATE 0x1p100f

FUNCTION Real real_from_words(const unsigned* words) { return as_float(words[0]); }
FUNCTION void real_to_words(Real real, unsigned* words) { words[0] = as_uint(real); }
