// The real functions on vectors: Highway's, and those that it lacks. Each covers the usual
// arguments, and says in which lanes it holds. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_FUNCTIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_FUNCTIONS_INL
#undef HEADRACE_CPU_FUSED_FUNCTIONS_INL
#else
#define HEADRACE_CPU_FUSED_FUNCTIONS_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <array>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class Functions {
  using Limits = std::numeric_limits<Real>;
  using Tag = hn::ScalableTag<Real>;

 public:
  static constexpr Tag d{};
  using V = hn::Vec<Tag>;

  struct Result {
    V value;
    hn::Mask<Tag> is_valid;
  };

  static HWY_INLINE Result exp(V x) {
    return {hn::Exp(d, hn::Max(x, all(-1000))), x < all(largest_logarithm)};
  }

  static HWY_INLINE Result exp2(V x) {
    const V whole = hn::Round(x);
    return {hn::Exp(d, (x - whole) * all(std::numbers::ln2)) * two_to(whole),
            hn::Abs(x) < all(Limits::max_exponent - 3)};
  }

  static HWY_INLINE Result expm1(V x) {
    return {hn::CopySign(hn::Expm1(d, hn::Max(x, all(-50))), x), x < all(largest_logarithm)};
  }

  static HWY_INLINE Result log(V x) { return logarithm_of(x, hn::Log(d, x)); }

  // These two add the exponent last, so that powers of the base give whole numbers.
  static HWY_INLINE Result log2(V x) {
    const auto [fraction, exponent] = split(x);
    return logarithm_of(x, hn::MulAdd(hn::Log(d, fraction), all(std::numbers::log2e), exponent));
  }

  static HWY_INLINE Result log10(V x) {
    const auto [fraction, exponent] = split(x);
    const V low = hn::MulAdd(hn::Log(d, fraction), all(std::numbers::log10e),
                             exponent * all(0x1.3509f79fef312p-18));
    return logarithm_of(x, hn::MulAdd(exponent, all(0x1.344p-2), low));
  }

  static HWY_INLINE Result log1p(V x) { return logarithm_of(x + all(1), hn::Log1p(d, x)); }

  // Highway's sine passes 1, and its cosine of 0 falls short of it.
  static HWY_INLINE Result sin(V x) {
    const Angle angle = reduce(hn::Abs(x));
    return {flip_sign(sine_of(angle, angle.quarters), x), is_below(x, largest_angle)};
  }

  static HWY_INLINE Result cos(V x) {
    const Angle angle = reduce(x);
    return {sine_of(angle, angle.quarters + hn::Set(integers, 1)), is_below(x, largest_angle)};
  }

  static HWY_INLINE Result tan(V x) {
    const Angle angle = reduce(hn::Abs(x));
    const V cosine = sine_of(angle, angle.quarters + hn::Set(integers, 1));
    return {flip_sign(sine_of(angle, angle.quarters) / cosine, x), is_below(x, largest_angle)};
  }

  static HWY_INLINE Result asin(V x) { return defined_where(hn::Abs(x) <= all(1), hn::Asin(d, x)); }
  static HWY_INLINE Result acos(V x) { return defined_where(hn::Abs(x) <= all(1), hn::Acos(d, x)); }
  static HWY_INLINE Result atan(V x) { return {hn::Atan(d, x), is_below(x, Limits::max())}; }

  static HWY_INLINE Result sinh(V x) {
    const V excess = hn::Expm1(d, hn::Abs(x));
    return {hn::CopySign(all(0.5) * (excess + excess / (excess + all(1))), x),
            is_below(x, largest_logarithm)};
  }

  static HWY_INLINE Result cosh(V x) {
    const V power = hn::Exp(d, hn::Abs(x));
    return {hn::MulAdd(all(0.5), power, all(0.5) / power), is_below(x, largest_logarithm)};
  }

  static HWY_INLINE Result tanh(V x) { return {hn::Tanh(d, x), hn::Eq(x, x)}; }

  static HWY_INLINE Result asinh(V x) { return {hn::Asinh(d, x), is_below(x, Limits::max())}; }
  static HWY_INLINE Result atanh(V x) { return {hn::Atanh(d, x), is_below(x, 1)}; }

  static HWY_INLINE Result acosh(V x) {
    return {hn::Acosh(d, x), hn::And(x >= all(1), x < all(Limits::max()))};
  }

  static HWY_INLINE Result erf(V x) {
    static constexpr auto taylor = coefficients<is_single ? 11 : 18>([](int n) {
      return (n % 2 == 0 ? 2 : -2) * std::numbers::inv_sqrtpi_v<long double> /
             (factorial(n) * (2 * n + 1));
    });
    const V far = hn::CopySign(all(1) - upper_tail(hn::Min(hn::Abs(x), all(6))), x);
    return {hn::IfThenElse(is_below(x, 1), x * series(x * x, taylor), far), hn::Eq(x, x)};
  }

  static HWY_INLINE Result erfc(V x) {
    const V tail = upper_tail(hn::Abs(hn::Max(x, all(-6))));
    return {hn::IfThenElse(x < all(0), all(2) - tail, tail), x < all(is_single ? 9 : 26)};
  }

  /// Halley's method from a third of the exponent, then a step of Newton's with an exact residual.
  static HWY_INLINE Result cbrt(V x) {
    const auto [fraction, exponent] = split(hn::Abs(x));
    const V third = hn::Round(exponent * all(1. / 3));
    const V cube = fraction * two_to(hn::NegMulAdd(all(3), third, exponent));
    V root = series(cube, std::array{0.56, 0.49, -0.067});
    for (int step = 0; step < (is_single ? 1 : 2); ++step) {
      const V guess = root * root * root;
      root = root * hn::MulAdd(all(2), cube, guess) / hn::MulAdd(all(2), guess, cube);
    }
    const auto [square, rest] = product(root, root);
    root = root - hn::MulAdd(rest, root, hn::MulSub(square, root, cube)) / (all(3) * square);
    const auto is_zero = hn::Eq(x, all(0));
    return {hn::CopySign(hn::IfThenZeroElse(is_zero, root * two_to(third)), x),
            hn::Or(is_zero, is_normal(hn::Abs(x)))};
  }

  /// exp(y log |x|), with the logarithm in twice the precision. Exact powers come out exact.
  static HWY_INLINE Result pow(V x, V y) {
    const Pair logarithm = precise_log(hn::Abs(x));
    const auto [high, low] = product(y, logarithm.high);
    const auto is_zero = hn::And(hn::Eq(x, all(0)), y > all(0));
    const V size =
        hn::IfThenZeroElse(is_zero, precise_exp({high, hn::MulAdd(y, logarithm.low, low)}));
    const V half = y * all(0.5);
    const auto is_whole = hn::Eq(hn::Round(y), y);
    const auto is_odd = hn::AndNot(hn::Eq(hn::Round(half), half), is_whole);
    const V power = hn::IfThenElse(is_odd, hn::CopySign(size, x), size);
    return {defined_where(hn::Or(x >= all(0), is_whole), power).value,
            hn::Or(is_zero, hn::And(is_normal(hn::Abs(x)), is_below(high, largest_logarithm)))};
  }

  static HWY_INLINE Result atan2(V y, V x) {
    const V slope = hn::IfThenZeroElse(hn::And(hn::Eq(y, all(0)), hn::Eq(x, x)), hn::Abs(y / x));
    const V angle =
        hn::IfThenElse(slope > all(Limits::max()), all(std::numbers::pi / 2), hn::Atan(d, slope));
    const auto is_left = hn::CopySign(all(1), x) < all(0);
    return {hn::CopySign(hn::IfThenElse(is_left, all(std::numbers::pi) - angle, angle), y),
            hn::Eq(slope, slope)};
  }

  static HWY_INLINE Result hypot(V x, V y) {
    const V square = hn::MulAdd(x, x, y * y);
    const auto is_zero = hn::Eq(hn::Or(x, y), all(0));
    return {hn::Sqrt(square),
            hn::Or(is_zero, hn::And(square > all(Limits::min() / Limits::epsilon()),
                                    square < all(Limits::max())))};
  }

  /// The quotient may have been rounded up to a whole number, and is then one too large.
  static HWY_INLINE Result fmod(V x, V y) {
    const V divisor = hn::Abs(y);
    const V quotient = hn::Trunc(hn::Abs(x) / divisor);
    const V rest = hn::NegMulAdd(quotient, divisor, hn::Abs(x));
    return {hn::CopySign(hn::IfThenElse(rest < all(0), rest + divisor, rest), x),
            hn::And(quotient < all(1 / Limits::epsilon()), is_normal(divisor))};
  }

 private:
  static constexpr bool is_single = sizeof(Real) == 4;
  static constexpr hn::RebindToSigned<Tag> integers{};
  static constexpr int fraction_bits = Limits::digits - 1;

  /// e to this power is a normal number, and so is its reciprocal.
  static constexpr double largest_logarithm = is_single ? 86 : 706;

  static constexpr double largest_angle = is_single ? 0x1p20 : 0x1p45;

  // The high part has so few bits that its product with an exponent is exact.
  static constexpr double ln2_high = is_single ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr double ln2_low = is_single ? 0x1.7f7d1cf79abcap-20 : 0x1.a39ef35793c76p-33;

  /// A number in twice the precision: the sum of the two.
  struct Pair {
    V high;
    V low;
  };

  struct Parts {
    V fraction;  // from sqrt(1/2) to sqrt(2)
    V exponent;
  };

  /// Quarter turns, in the low bits, and the sine and cosine of what is left.
  struct Angle {
    hn::Vec<hn::RebindToSigned<Tag>> quarters;
    V sine;
    V cosine;
  };

  static HWY_INLINE V all(double value) { return hn::Set(d, static_cast<Real>(value)); }
  static HWY_INLINE auto is_below(V x, double limit) { return hn::Abs(x) < all(limit); }

  /// And positive.
  static HWY_INLINE auto is_normal(V x) {
    return hn::And(x >= all(Limits::min()), x <= all(Limits::max()));
  }

  /// NaN elsewhere. Arguments outside a domain are common under a `where`.
  static HWY_INLINE Result defined_where(hn::Mask<Tag> is_defined, V value) {
    return {hn::IfThenElse(is_defined, value, hn::NaN(d)), hn::Eq(all(0), all(0))};
  }

  static HWY_INLINE Result logarithm_of(V x, V usual) {
    const V value = hn::IfThenElse(hn::Eq(x, all(0)), hn::Neg(hn::Inf(d)), usual);
    return {defined_where(x >= all(0), value).value, hn::Or(x <= all(0), is_normal(x))};
  }

  static constexpr long double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

  template <int Count>
  static constexpr std::array<double, Count> coefficients(auto term) {
    std::array<double, Count> terms{};
    for (int n = 0; n < Count; ++n) terms[n] = static_cast<double>(term(n));
    return terms;
  }

  /// terms[0] + x*(terms[1] + x*(...))
  template <std::size_t Count>
  static HWY_INLINE V series(V x, const std::array<double, Count>& terms) {
    V sum = all(terms.back());
#pragma GCC unroll 24
    for (std::size_t k = 2; k <= Count; ++k) sum = hn::MulAdd(sum, x, all(terms[Count - k]));
    return sum;
  }

  /// Adding this to a small whole number leaves that in the low bits.
  static HWY_INLINE V shifter() { return all(1.5 / Limits::epsilon()); }

  static HWY_INLINE V two_to(V whole) {
    const auto biased = hn::BitCast(integers, whole + (shifter() + all(Limits::max_exponent - 1)));
    return hn::BitCast(d, hn::ShiftLeft<fraction_bits>(biased));
  }

  static HWY_INLINE Parts split(V x) {
    const auto bits = hn::BitCast(integers, x);
    const auto exponent =
        hn::ShiftRight<fraction_bits>(bits - hn::BitCast(integers, all(std::numbers::sqrt2 / 2)));
    return {hn::BitCast(d, bits - hn::ShiftLeft<fraction_bits>(exponent)),
            hn::BitCast(d, exponent + hn::BitCast(integers, shifter())) - shifter()};
  }

  /// Negates x where `sign` has its sign bit.
  static HWY_INLINE V flip_sign(V x, V sign) { return hn::Xor(x, hn::And(sign, hn::SignBit(d))); }

  static HWY_INLINE Angle reduce(V x) {
    static constexpr auto quarter_turn =
        is_single
            ? std::array{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}
            : std::array{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
    static constexpr auto odd = coefficients<is_single ? 4 : 8>(
        [](int n) { return (n % 2 == 0 ? -1 : 1) / factorial(2 * n + 3); });
    static constexpr auto even = coefficients<is_single ? 6 : 9>(
        [](int n) { return (n % 2 == 0 ? 1 : -1) / factorial(2 * n); });
    const V shifted = hn::MulAdd(x, all(2 / std::numbers::pi), shifter());
    for (const double part : quarter_turn) x = hn::NegMulAdd(shifted - shifter(), all(part), x);
    return {hn::BitCast(integers, shifted), hn::MulAdd(x * (x * x), series(x * x, odd), x),
            series(x * x, even)};
  }

  static HWY_INLINE V sine_of(const Angle& angle, decltype(Angle::quarters) quarters) {
    const auto is_odd = hn::RebindMask(d, hn::TestBit(quarters, hn::Set(integers, 1)));
    return flip_sign(hn::IfThenElse(is_odd, angle.cosine, angle.sine),
                     hn::BitCast(d, hn::ShiftLeft<8 * sizeof(Real) - 2>(quarters)));
  }

  /// It is exact only with a fused multiply-add.
  static HWY_INLINE Pair product(V a, V b) { return {a * b, hn::MulSub(a, b, a * b)}; }

  /// `large` is 0, or no smaller than `small`.
  static HWY_INLINE Pair sum(V large, V small) {
    const V high = large + small;
    return {high, (large - high) + small};
  }

  /// log f = 2s + 2s^3/3 + 2s^5/5 + ..., where s = (f - 1) / (f + 1).
  static HWY_INLINE Pair precise_log(V x) {
    static constexpr auto taylor =
        coefficients<is_single ? 5 : 11>([](int n) { return 2. / (2 * n + 5); });
    const auto [fraction, exponent] = split(x);
    const V excess = fraction - all(1);
    const V inverse = all(1) / (fraction + all(1));
    const V s = excess * inverse;
    const V s_low = hn::NegMulAdd(s, excess, hn::NegMulAdd(all(2), s, excess)) * inverse;
    const Pair square = product(s, s);
    const Pair cube = product(square.high, s);
    const Pair term = product(cube.high, all(2. / 3));
    // What is left of 2/3 once it is rounded, and the higher terms.
    const V factor = hn::MulAdd(square.high, series(square.high, taylor),
                                all((is_single ? -0.5 : 0.5) * Limits::epsilon() / 3));
    V low = hn::MulAdd(hn::MulAdd(square.low, s, cube.low), all(2. / 3), term.low);
    low = hn::MulAdd(s_low + s_low, square.high + all(1), low);
    low = hn::MulAdd(cube.high, factor, hn::MulAdd(exponent, all(ln2_low), low));
    const Pair first = sum(exponent * all(ln2_high), s + s);
    const Pair second = sum(first.high, term.high);
    return sum(second.high, first.low + second.low + low);
  }

  static HWY_INLINE V precise_exp(Pair x) {
    static constexpr auto taylor =
        coefficients<is_single ? 6 : 12>([](int n) { return 1 / factorial(n + 2); });
    const V whole = hn::Round(x.high * all(std::numbers::log2e));
    const auto [r, r_low] =
        sum(hn::NegMulAdd(whole, all(ln2_high), x.high), hn::NegMulAdd(whole, all(ln2_low), x.low));
    const auto [high, low] = sum(all(1), r);
    const V rest = hn::MulAdd(r * r, series(r, taylor), hn::MulAdd(r_low, high, low));
    return (high + rest) * two_to(whole);
  }

  /// erfc x, for x from 0 until it underflows. The series is Chebyshev's interpolant of
  /// (1 + 2x) exp(x^2) erfc x, in t = (x - c) / (x + c).
  static HWY_INLINE V upper_tail(V x) {
    static constexpr std::array for_floats{
        1.276978391144088,      -0.0927639169344334,    -0.16603129749266193, 0.1640536474439599,
        -0.054205721699438644,  -0.00804796595931893,   0.008639491471215021, 0.0012824424978298314,
        -0.0012513748068165183, -0.0003730590675364628, 2.166778931820730e-05};
    static constexpr std::array for_doubles{
        1.2329951186255526,     -0.13962111684056283,    0.015379652102621391,
        0.06809705425472969,    -0.10103906603639272,    0.09373283499702487,
        -0.06633036581053452,   0.037167515559466416,    -0.0161977340715398,
        0.0050319697756838755,  -0.000757773252545808,   -0.00019925556987817914,
        0.00015062186054861225, -2.4403127630734977e-05, -1.1223783812136895e-05,
        5.718207522529586e-06,  2.9981616706560367e-07,  -8.361908726660891e-07,
        6.387569687958897e-08,  1.1661354782870495e-07,  -7.900521372752967e-09,
        -1.425133445869175e-08, -1.9975437431780823e-09};
    const V centre = all(is_single ? 2 : 4);
    const V t = (x - centre) / (x + centre);
    const V scaled = is_single ? series(t, for_floats) : series(t, for_doubles);
    return precise_exp(product(hn::Neg(x), x)) * scaled / hn::MulAdd(all(2), x, all(1));
  }
};

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
