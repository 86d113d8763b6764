// Integers of either sign, whose sums and products wrap. u64.h has the same names.

typedef unsigned Value;

FUNCTION Value from_real(int number) { return number; }
FUNCTION Value add(Value a, Value b) { return a + b; }
FUNCTION Value multiply_add(Value a, Value b, Value sum) { return a * b + sum; }
FUNCTION Value from_words(const unsigned* words) { return words[0]; }
FUNCTION void to_words(Value a, unsigned* words) { words[0] = a; }
