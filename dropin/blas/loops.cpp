#include "blas/loops.hpp"

#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <utility>

namespace headrace::dropin {
namespace {

// Unlike the standard library's, this product makes no call to recover infinities.
template <class Real>
std::complex<Real> times(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
template <std::floating_point Real, class T>
T times(Real a, T b) {
  return a * b;
}

template <class T>
auto magnitude(T value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

/// The operands of a call on vectors of T.
template <class T>
struct Typed {
  using Real = decltype(std::real(T{}));

  template <class Number = T>
  Number& number(std::size_t k) const {
    return *static_cast<Number*>(call.operands[k].data);
  }

  /// Visits the elements of vector k.
  void each(std::size_t k, const auto& visit) const {
    T* const x = &number(k) + call.first(k);
    const Index n = call.n, incx = call.operands[k].increment;
    for (Index i = 0; i < n; ++i) visit(x[i * incx]);
  }

  /// Visits the elements of vectors k and k + 1 together.
  void each_pair(std::size_t k, const auto& visit) const {
    T* const x = &number(k) + call.first(k);
    T* const y = &number(k + 1) + call.first(k + 1);
    const Index n = call.n, incx = call.operands[k].increment,
                incy = call.operands[k + 1].increment;
    for (Index i = 0; i < n; ++i) visit(x[i * incx], y[i * incy]);
  }

  /// Calls use(alpha), with a real number where the library would.
  void with_alpha(const auto& use) const {
    const bool is_real = !is_complex(call.parameter(0).type) || std::imag(number(0)) == 0;
    is_real ? use(number<Real>(0)) : use(number(0));
  }

  void multiply_pairs(Real h11, Real h12, Real h21, Real h22) const {
    each_pair(0, [=](T& x, T& y) {
      const T u = h11 * x + h12 * y;
      y = h21 * x + h22 * y;
      x = u;
    });
  }

  void rotm() const {
    const Real* const param = &number<Real>(2);
    const Real flag = param[0];
    if (flag == -2) return;
    multiply_pairs(flag == 0 ? 1 : param[1], flag > 0 ? 1 : param[3], flag > 0 ? -1 : param[2],
                   flag == 0 ? 1 : param[4]);
  }

  double wide_dot(std::size_t k, double sum) const {
    each_pair(k, [&](T x, T y) { sum += double{std::real(x)} * std::real(y); });
    return sum;
  }

  bool nrm2() const {
    double sum = 0;
    bool is_zero = true;
    each(0, [&](T x) {
      const double real = std::real(x), imaginary = std::imag(x);
      sum += real * real + imaginary * imaginary;
      is_zero = is_zero && x == T{};
    });
    if (!is_zero && (sum < 0x1p-800 || std::isinf(sum))) return false;
    number<Real>(1) = static_cast<Real>(std::sqrt(sum));
    return true;
  }

  void find_place(Real sign) const {
    Index place = 0, found = 1;
    Real best = -std::numeric_limits<Real>::infinity();
    each(0, [&](T x) {
      const Real size = sign * magnitude(x);
      ++place;
      if (size <= best || std::isnan(best)) return;
      best = size;
      found = place;
    });
    number<Index>(1) = found;
  }

  bool run() const {
    T sum{};
    switch (call.routine->operation) {
      case VectorOperation::axpy:
        with_alpha([&](auto alpha) {
          if (alpha != Real{}) each_pair(1, [=](T x, T& y) { y += times(alpha, x); });
        });
        break;
      case VectorOperation::scal:
        with_alpha([&](auto alpha) { each(1, [=](T& x) { x = times(alpha, x); }); });
        break;
      case VectorOperation::copy: each_pair(0, [](T x, T& y) { y = x; }); break;
      case VectorOperation::swap: each_pair(0, [](T& x, T& y) { std::swap(x, y); }); break;
      case VectorOperation::rot:
        multiply_pairs(number<Real>(2), number<Real>(3), -number<Real>(3), number<Real>(2));
        break;
      case VectorOperation::rotm: rotm(); break;
      case VectorOperation::dot:
        each_pair(0, [&](T x, T y) { sum += times(x, y); });
        number(2) = sum;
        break;
      case VectorOperation::dotc:
        if constexpr (is_complex(type_of<T>)) {
          each_pair(0, [&](T x, T y) { sum += times(std::conj(x), y); });
        }
        number(2) = sum;
        break;
      case VectorOperation::dsdot: number<double>(2) = wide_dot(0, 0); break;
      case VectorOperation::sdsdot:
        number<float>(3) = static_cast<float>(wide_dot(1, number<float>(0)));
        break;
      case VectorOperation::nrm2: return nrm2();
      case VectorOperation::asum:
        each(0, [&](T x) { sum += magnitude(x); });
        number<Real>(1) = std::real(sum);
        break;
      case VectorOperation::iamax: find_place(1); break;
      case VectorOperation::iamin: find_place(-1); break;
      default: return false;
    }
    return true;
  }

  const VectorCall& call;
};

/// The addresses of a vector's first byte, and of the one after its last.
std::pair<std::uintptr_t, std::uintptr_t> extent_of(const VectorCall& call, std::size_t k) {
  const auto first = reinterpret_cast<std::uintptr_t>(call.operands[k].data);
  const std::uintptr_t elements = 1 + (call.n - 1) * std::abs(call.operands[k].increment);
  return {first, first + elements * size_of(call.routine->type)};
}

}  // namespace

bool needs_order(const VectorCall& call) {
  for (std::size_t k = 0; k < call.size(); ++k) {
    if (call.parameter(k).role != Role::vector || !call.parameter(k).written) continue;
    if (call.operands[k].increment == 0) return true;
    // Of two vectors, the second is always written if either is.
    if (k == 0 || call.parameter(k - 1).role != Role::vector) continue;
    const auto [x, y] = std::pair{extent_of(call, k - 1), extent_of(call, k)};
    return x.first < y.second && y.first < x.second;
  }
  return false;
}

bool run_in_loop(const VectorCall& call) {
  switch (call.routine->type) {
    case Type::f32: return Typed<float>{call}.run();
    case Type::f64: return Typed<double>{call}.run();
    case Type::c32: return Typed<std::complex<float>>{call}.run();
    default: return Typed<std::complex<double>>{call}.run();
  }
}

}  // namespace headrace::dropin
