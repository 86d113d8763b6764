// Integers of 64 bits. u32.h has the same names.

typedef u64 Value;

FUNCTION Value from_real(int number) { return number; }
FUNCTION Value add(Value a, Value b) { return a + b; }
FUNCTION Value multiply_add(Value a, Value b, Value sum) { return a * b + sum; }
FUNCTION Value from_words(const unsigned* words) { return join_words(words[0], words[1]); }

FUNCTION void to_words(Value a, unsigned* words) {
  words[0] = (unsigned)a;
  words[1] = (unsigned)(a >> 32);
}
