// Level 1 as expressions. They are never destroyed, since exit handlers may call BLAS.

#include "headrace/level1.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string>

#include "core/fail.hpp"
#include "ops/fused/vector_binding.hpp"

namespace headrace {
namespace {

using ops::is_real;
using ops::VectorBinding;

/// The type of a factor of x. A real one needs no complex arithmetic.
Type factor_type(VectorBinding& call, const Scalar& factor, const View& x) {
  const Type type = compute_type(x.type());
  if (!is_real(factor)) return type;
  call.split_complex();
  return real_type(type);
}

Type real_result_type(const View& x) { return real_type(compute_type(x.type())); }

void sum_products(std::string_view routine, const Reduce& reduce, Queue& queue, const View& x,
                  const View& y, const View& result) {
  const VectorBinding call{routine, queue, "x", x, result, 0};
  call.run(reduce, {call.input("x", x), call.input("y", y),
                    call.result("result", result, compute_type(x.type()))});
}

const Reduce& plain_dot() {
  static const Reduce& reduce = *new Reduce{"result = sum(x * y);"};
  return reduce;
}

VectorBinding widening_call(std::string_view routine, Queue& queue, const View& x,
                            const View& result) {
  const VectorBinding call{routine, queue, "x", x, result, 0};
  if (x.type() != Type::f32) {
    detail::reject(routine, "x has type {}, but must be f32", name_of(x.type()));
  }
  call.require_supported(Type::f64);
  return call;
}

/// Whether all the norms in host memory came from sums of at least `tiny` that did not overflow.
template <class Real>
bool are_in_range(const View& norms, double tiny) {
  const auto* const first = reinterpret_cast<const Real*>(
      static_cast<const std::byte*>(norms.memory().handle) + norms.byte_offset());
  for (Index member = 0; member < norms.shape()[0]; ++member) {
    const double norm = first[member * norms.strides()[0]];
    if (norm * norm < tiny || std::isinf(norm)) return false;
  }
  return true;
}

void find_place(std::string_view routine, const Reduce& reduce, Queue& queue, const View& x,
                const View& result) {
  static const Map& nowhere = *new Map{"result = -1;"};
  const VectorBinding call{routine, queue, "x", x, result, 0};
  const std::array arguments{call.result("result", result, Type::i64), call.input("x", x)};
  const std::span<const Argument> all{arguments};
  if (call.length() == 0) return call.run(nowhere, all.first(1));
  call.run(reduce, all);
}

/// BLAS divides or multiplies a scale by 4096^2 until it lies between that and its reciprocal. This
/// takes those steps in groups of falling powers of two, and leaves in `gain` the root of their
/// product.
std::string rescaling_text(Type type, std::string_view scale, std::string_view gain) {
  std::string text = fmt::format("{} = {}(1);\n", gain, name_of(type));
  for (int steps = type == Type::f64 ? 32 : 4; steps > 0; steps /= 2) {
    const double root = std::ldexp(1, 12 * steps);
    text += fmt::format(
        "g = {0} == 0 ? 1 : abs({0}) >= {3:.17e} ? {2}({4:.17e}) : abs({0}) <= {5:.17e} ? "
        "{2}({6:.17e}) : 1;\n"
        "{0} *= g * g; {1} *= g;\n",
        scale, gain, name_of(type), root * root, 1 / root, 1 / (root * root), root);
  }
  return text;
}

/// The modified Givens rotation of Lawson, Hanson, Kincaid and Krogh (1979).
std::string rotmg_text(Type type) {
  return R"(
      p1 = d1 * x1; p2 = d2 * y1; q1 = p1 * x1; q2 = p2 * y1;
      plain = abs(q1) > abs(q2);
      m11 = plain ? 1 : p1 / p2;     m12 = plain ? p2 / p1 : 1;
      m21 = plain ? -y1 / x1 : -1;   m22 = plain ? 1 : x1 / y1;
      u = m11 * m22 - m12 * m21;
      idle = !(d1 < 0) && p2 == 0;
      fails = d1 < 0 || (plain ? !(u > 0) : q2 < 0);
      e1 = (plain ? d1 : d2) / u;
      e2 = (plain ? d2 : d1) / u;
      )" +
         rescaling_text(type, "e1", "g1") + rescaling_text(type, "e2", "g2") + R"(
      full = fails || g1 != 1 || g2 != 1;
      flag = idle ? -2 : full ? -1 : plain ? 0 : 1;
      sets_diagonal = !idle && (full || !plain);
      sets_corners = !idle && (full || plain);
      h11 = !sets_diagonal ? h11 : fails ? 0 : m11 / g1;
      h12 = !sets_corners ? h12 : fails ? 0 : m12 / g1;
      h21 = !sets_corners ? h21 : fails ? 0 : m21 / g2;
      h22 = !sets_diagonal ? h22 : fails ? 0 : m22 / g2;
      x1 = idle ? x1 : fails ? 0 : (plain ? x1 : y1) * u / g1;
      d1 = idle ? d1 : fails ? 0 : e1;
      d2 = idle ? d2 : fails ? 0 : e2;)";
}

}  // namespace

void axpy(Queue& queue, const Scalar& alpha, const View& x, const View& y) {
  static const Map& plain = *new Map{"y = fma(alpha, x, y);"};
  static const Map& guarded = *new Map{"y = alpha == 0 ? y : fma(alpha, x, y);"};
  VectorBinding call{"axpy", queue, "y", y, y, 1};
  const Type type = factor_type(call, alpha, y);
  const std::array arguments{call.output("y", y), call.input("x", x),
                             call.scalar("alpha", alpha, type)};
  if (alpha.on_host() && *alpha.on_host() == 0.0) return;
  call.run(alpha.on_host() ? plain : guarded, std::span<const Argument>{arguments});
}

void scal(Queue& queue, const Scalar& alpha, const View& x) {
  static const Map& map = *new Map{"x *= alpha;"};
  VectorBinding call{"scal", queue, "x", x, x, 1};
  const Type type = factor_type(call, alpha, x);
  call.run(map, {call.output("x", x), call.scalar("alpha", alpha, type)});
}

void copy(Queue& queue, const View& x, const View& y) {
  static const Map& map = *new Map{"y = x;"};
  VectorBinding call{"copy", queue, "y", y, y, 1};
  call.split_complex();
  call.run(map, {call.output("y", y), call.input("x", x)});
}

// NOLINTNEXTLINE(bugprone-exception-escape): it is BLAS's swap, and not the standard library's
void swap(Queue& queue, const View& x, const View& y) {
  static const Map& map = *new Map{"t = x; x = y; y = t;"};
  VectorBinding call{"swap", queue, "x", x, x, 1};
  call.split_complex();
  call.run(map, {call.output("x", x), call.output("y", y)});
}

void dot(Queue& queue, const View& x, const View& y, const View& result) {
  sum_products("dot", plain_dot(), queue, x, y, result);
}

void dotc(Queue& queue, const View& x, const View& y, const View& result) {
  static const Reduce& conjugating = *new Reduce{"result = sum(conj(x) * y);"};
  sum_products("dotc", is_complex(x.type()) ? conjugating : plain_dot(), queue, x, y, result);
}

void dsdot(Queue& queue, const View& x, const View& y, const View& result) {
  static const Reduce& reduce = *new Reduce{"result = sum(f64(x) * f64(y));"};
  const VectorBinding call = widening_call("dsdot", queue, x, result);
  call.run(reduce,
           {call.input("x", x), call.input("y", y), call.result("result", result, Type::f64)});
}

void sdsdot(Queue& queue, const Scalar& alpha, const View& x, const View& y, const View& result) {
  static const Reduce& reduce = *new Reduce{"result = alpha + sum(f64(x) * f64(y));"};
  const VectorBinding call = widening_call("sdsdot", queue, x, result);
  call.run(reduce, {call.input("x", x), call.input("y", y), call.scalar("alpha", alpha, Type::f32),
                    call.result("result", result, Type::f32)});
}

// Three sums in one pass, of which one is in range. Adding 4 changes nothing when the scaled-down
// sum is needed, and otherwise keeps its terms from being subnormal, which is slow on a CPU.
void nrm2(Queue& queue, const View& x, const View& result) {
  static const Reduce& unscaled = *new Reduce{"result = sqrt(sum(square(x)));"};
  static const Reduce& scaled = *new Reduce{R"(
      plain = sum(square(x));
      raised = sum(square(x * up));
      lowered = sum(square((abs(x) + 4) * down));
      result = plain < tiny ? sqrt(raised) * (1 / up)
             : isinf(plain) ? sqrt(lowered) * (1 / down) : sqrt(plain);)"};
  VectorBinding call{"nrm2", queue, "x", x, result, 0};
  call.split_complex();
  const Type type = real_result_type(x);
  const bool is_wide = type == Type::f64;
  const double tiny = is_wide ? 0x1p-800 : 0x1p-60;
  const Argument elements = call.input("x", x);
  const Argument norms = call.result("result", result, type);
  // Three sums would leave a CPU bound by arithmetic. It takes the plain sum, and checks whether
  // that stayed in range.
  if (queue.device().info().backend == Backend::cpu) {
    call.run(unscaled, {elements, norms});
    queue.impl().stream().wait();
    const View& found = std::get<View>(norms.value());
    if (is_wide ? are_in_range<double>(found, tiny) : are_in_range<float>(found, tiny)) return;
  }
  call.run(scaled, {elements,
                    norms,
                    {"tiny", tiny},
                    {"up", is_wide ? 0x1p600 : 0x1p90},
                    {"down", is_wide ? 0x1p-513 : 0x1p-65}});
}

void asum(Queue& queue, const View& x, const View& result) {
  static const Reduce& reduce = *new Reduce{"result = sum(abs(x));"};
  VectorBinding call{"asum", queue, "x", x, result, 0};
  call.split_complex();
  call.run(reduce, {call.input("x", x), call.result("result", result, real_result_type(x))});
}

void iamax(Queue& queue, const View& x, const View& result) {
  static const Reduce& real = *new Reduce{"result = argmax(abs(x));"};
  static const Reduce& complex = *new Reduce{"result = argmax(abs(real(x)) + abs(imag(x)));"};
  find_place("iamax", is_complex(x.type()) ? complex : real, queue, x, result);
}

void iamin(Queue& queue, const View& x, const View& result) {
  static const Reduce& real = *new Reduce{"result = argmin(abs(x));"};
  static const Reduce& complex = *new Reduce{"result = argmin(abs(real(x)) + abs(imag(x)));"};
  find_place("iamin", is_complex(x.type()) ? complex : real, queue, x, result);
}

void rot(Queue& queue, const View& x, const View& y, const Scalar& c, const Scalar& s) {
  static const Map& map = *new Map{"t = fma(s, y, c * x); y = fma(-conj(s), x, c * y); x = t;"};
  VectorBinding call{"rot", queue, "x", x, x, 1};
  const Type type = factor_type(call, s, x);
  call.run(map, {call.output("x", x), call.output("y", y), call.scalar("c", c, real_type(type)),
                 call.scalar("s", s, type)});
}

void rotg(Queue& queue, const View& a, const View& b, const View& c, const View& s) {
  static const Map& real = *new Map{R"(
      r = copysign(hypot(a, b), abs(a) > abs(b) ? a : b);
      c = b == 0 ? 1 : a / r;
      s = b == 0 ? 0 : b / r;
      b = b == 0 ? 0 : abs(a) > abs(b) ? s : c == 0 ? 1 : 1 / c;
      a = r;)"};
  // By parts, so that nothing is squared.
  static const Map& complex = *new Map{R"(
      size = hypot(real(a), imag(a));
      norm = hypot(size, hypot(real(b), imag(b)));
      phase = size == 0 ? 1 : complex(real(a) / size, imag(a) / size);
      c = b == 0 ? 1 : size / norm;
      s = b == 0 ? 0 : phase * complex(real(b) / norm, -imag(b) / norm);
      a = b == 0 ? a : phase * norm;)"};
  const Type type = a.type();
  const VectorBinding call{"rotg", queue, "a", a, a, 0};
  call.run(is_complex(type) ? complex : real,
           {call.result("a", a, type),
            is_complex(type) ? call.scalar("b", b, type) : call.result("b", b, type),
            call.result("c", c, real_result_type(a)), call.result("s", s, compute_type(type))});
}

void rotm(Queue& queue, const View& x, const View& y, const View& param) {
  static const Map& map = *new Map{R"(
      u = fma(flag > 0 ? 1 : h12, y, (flag == 0 ? 1 : h11) * x);
      v = fma(flag > 0 ? -1 : h21, x, (flag == 0 ? 1 : h22) * y);
      x = flag == -2 ? x : u;
      y = flag == -2 ? y : v;)"};
  const VectorBinding call{"rotm", queue, "x", x, x, 1};
  call.require_real();
  const View elements = call.param(param, false);
  const auto element = [&](int k) { return elements.slice(k, 1, 1, 1); };
  call.run(map, {call.output("x", x),
                 call.output("y", y),
                 {"flag", element(0)},
                 {"h11", element(1)},
                 {"h21", element(2)},
                 {"h12", element(3)},
                 {"h22", element(4)}});
}

void rotm(Queue& queue, const View& x, const View& y, const std::array<double, 5>& param) {
  static const Map& map = *new Map{"t = fma(h12, y, h11 * x); y = fma(h21, x, h22 * y); x = t;"};
  const VectorBinding call{"rotm", queue, "x", x, x, 1};
  call.require_real();
  const auto [flag, h11, h21, h12, h22] = param;
  const std::array<Argument, 6> arguments{
      call.output("x", x),          call.output("y", y),         {"h11", flag == 0 ? 1 : h11},
      {"h21", flag > 0 ? -1 : h21}, {"h12", flag > 0 ? 1 : h12}, {"h22", flag == 0 ? 1 : h22}};
  if (flag != -2) call.run(map, std::span<const Argument>{arguments});
}

void rotmg(Queue& queue, const View& d1, const View& d2, const View& x1, const Scalar& y1,
           const View& param) {
  static const Map& narrow = *new Map{rotmg_text(Type::f32)};
  static const Map& wide = *new Map{rotmg_text(Type::f64)};
  const Type type = d1.type();
  const VectorBinding call{"rotmg", queue, "d1", d1, d1, 0};
  if (type != Type::f32 && type != Type::f64) {
    detail::reject("rotmg", "d1 has type {}, but must be f32 or f64", name_of(type));
  }
  const View elements = call.param(param, true);
  const auto element = [&](int k) { return elements.slice(k, 1, 1, 1); };
  call.run(type == Type::f64 ? wide : narrow, {call.result("d1", d1, type),
                                               call.result("d2", d2, type),
                                               call.result("x1", x1, type),
                                               call.scalar("y1", y1, type),
                                               {"flag", element(0)},
                                               {"h11", element(1)},
                                               {"h21", element(2)},
                                               {"h12", element(3)},
                                               {"h22", element(4)}});
}

}  // namespace headrace
