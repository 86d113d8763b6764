// Double precision. f32.h has the same names.

typedef double Real;
typedef double2 RealPair;

#define LEAST_MODERATE 0x1p-960
#define MOST_MODERATE 0x1p960

FUNCTION Real real_from_words(const unsigned* words) { return join_double(words[0], words[1]); }

FUNCTION void real_to_words(Real real, unsigned* words) {
  words[0] = low_word(real);
  words[1] = high_word(real);
}
