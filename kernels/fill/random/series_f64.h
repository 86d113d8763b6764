// The constants of reals.h for doubles, as in series_f32.h. The host compiles this file too.

enum { LOG_TERMS = 21, SINE_TERMS = 7, COSINE_TERMS = 8, ROOT_STEPS = 3 };

FUNCTION Real minus_two_log_two(void) { return -0x1.62e42fefa39efp0; }
FUNCTION Bits root_of_half(void) { return 0x3FE6A09E667F3BCD; }
FUNCTION Bits inverse_root_seed(void) { return 0x5FE6EB3BE0000000; }

// Relative error: 9.9e-18.
FUNCTION Real log_term(int k) {
  const Real terms[LOG_TERMS] = {
      -0x1.a46bf1d405bf1p-5, 0x1.e714d5c6368fdp-4,  -0x1.0b5ff89ef2442p-3,
      0x1.d2ea6f00a9a2bp-4,  -0x1.d003028e24a6bp-4, 0x1.fb2f45c71fd4p-4,
      -0x1.11cf9e827ba59p-3, 0x1.24df13b190715p-3,  -0x1.3b0ba57759cp-3,
      0x1.55504c5d2b7ddp-3,  -0x1.745d38c9847bap-3, 0x1.9999ca99296e5p-3,
      -0x1.c71c723e33787p-3, 0x1.fffffeeb71db3p-3,  -0x1.249249215cc14p-2,
      0x1.55555556fd30fp-2,  -0x1.99999999a3844p-2, 0x1.fffffffffda9p-2,
      -0x1.555555555551p-1,  0x1.0000000000004p0,   -0x1p1};
  return terms[k];
}

// Relative error: 3.9e-17.
FUNCTION Real sine_term(int k) {
  const Real terms[SINE_TERMS] = {
      0x1.e357bb6294ae5p-38, -0x1.e2fe766f665bap-30, 0x1.50782d5e89456p-22, -0x1.32d2ccdfe8d0ap-15,
      0x1.466bc67754ffbp-9,  -0x1.4abbce625be09p-4,  0x1.921fb54442d18p-1};
  return terms[k];
}

// Relative error: 3.9e-19.
FUNCTION Real cosine_term(int k) {
  const Real terms[COSINE_TERMS] = {
      -0x1.b15c7caf9f5eep-42, 0x1.f9c87823cd57ep-34, -0x1.a6d1e6f94b3efp-26, 0x1.e1f5067b5447ap-19,
      -0x1.55d3c7e3c301bp-12, 0x1.03c1f081b5a66p-6,  -0x1.3bd3cc9be45dep-2,  0x1p0};
  return terms[k];
}
