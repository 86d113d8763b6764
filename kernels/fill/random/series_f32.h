// The constants of reals.h for floats: part of the format, so none may change. The polynomials are
// least-squares fits at Chebyshev nodes, highest power first. The host compiles this file too.

enum { LOG_TERMS = 9, SINE_TERMS = 4, COSINE_TERMS = 5, ROOT_STEPS = 2 };

FUNCTION Real minus_two_log_two(void) { return -0x1.62e43p0F; }
FUNCTION Bits root_of_half(void) { return 0x3F3504F3; }
FUNCTION Bits inverse_root_seed(void) { return 0x5F3759DF; }

// -2 ln(1 + f) / f, where 1 + f is within a factor of sqrt(2) of 1. Relative error: 3.4e-8.
FUNCTION Real log_term(int k) {
  const Real terms[LOG_TERMS] = {-0x1.5c710ep-3F, 0x1.22c258p-2F,  -0x1.3231b2p-2F,
                                 0x1.53b8c8p-2F,  -0x1.98cb16p-2F, 0x1.00028ap-1F,
                                 -0x1.555702p-1F, 0x1p0F,          -0x1p1F};
  return terms[k];
}

// sin(x pi/4) / x, in x^2 up to 1. Relative error: 2.8e-8.
FUNCTION Real sine_term(int k) {
  const Real terms[SINE_TERMS] = {-0x1.2f5a1ep-15F, 0x1.466b22p-9F, -0x1.4abbecp-4F,
                                  0x1.921fb6p-1F};
  return terms[k];
}

// cos(x pi/4), likewise. Relative error: 5.2e-10.
FUNCTION Real cosine_term(int k) {
  const Real terms[COSINE_TERMS] = {0x1.d684a8p-19F, -0x1.55b7cep-12F, 0x1.03c1b8p-6F,
                                    -0x1.3bd3ccp-2F, 0x1p0F};
  return terms[k];
}
