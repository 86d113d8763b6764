// Arithmetic on a real Value. complex.h has the same functions.

typedef Real Value;

FUNCTION Value from_real(Real re) { return re; }
FUNCTION bool is_zero(Value a) { return a == 0; }
FUNCTION bool is_one(Value a) { return a == 1; }
FUNCTION Real real_of(Value a) { return a; }
FUNCTION Value scale(Real factor, Value a) { return factor * a; }
FUNCTION Value conjugate_if(bool wanted, Value a) { return a; }
FUNCTION Value scale_imaginary(Real factor, Value a) { return a; }
FUNCTION Value add(Value a, Value b) { return a + b; }
FUNCTION Value multiply(Value a, Value b) { return a * b; }
FUNCTION Value multiply_add(Value a, Value b, Value sum) { return a * b + sum; }
FUNCTION Value reciprocal(Value a) { return 1 / a; }
FUNCTION Value divide(Value a, Value b) { return a / b; }
FUNCTION Real largest_part(Value a) { return fabs(a); }

FUNCTION Value from_words(const unsigned* words) { return real_from_words(words); }
FUNCTION void to_words(Value a, unsigned* words) { real_to_words(a, words); }

FUNCTION Value load(GLOBAL const Value* from) { return *from; }
FUNCTION void store(Value a, GLOBAL Value* to) { *to = a; }
