// LU, Cholesky and QR, and what follows from them.

#include <cmath>
#include <numbers>

#include "array/checks.hpp"
#include "array/linalg/host_batch.hpp"
#include "core/extents.hpp"

namespace headrace {

using namespace array;
using lapack::Dense;

namespace {

enum class IfSingular : std::uint8_t { refuse, give_nan };

/// With no b, the inverse.
Tensor solved(const HostBatch& batch, const Tensor& a, const std::optional<Tensor>& b,
              IfSingular if_singular) {
  return batch.with_host_type([&]<class T>(T) {
    const Index n = batch.rows();
    const Index sides = b ? b->shape()[b->rank() - 1] : n;
    const auto matrices = batch.input<T>(a);
    const auto given = b ? std::optional{batch.input<T>(*b)} : std::nullopt;
    const auto out = batch.output<T>({n, sides});
    if (n == 0) return batch.result(out);
    batch.for_each_run([&](Index first, Index end) {
      Dense<T> lu{n, n};
      Dense<T> x{n, sides};
      Dense<int> pivots{n, 1};
      bool is_singular = false;
      for (Index member = first; member < end; ++member) {
        // A matrix that is broadcast keeps its factors.
        if (member == first || matrices[member] != matrices[member - 1]) {
          matrices.load(member, lu);
          is_singular = lapack::getrf(lu, pivots) != 0;
        }
        if (is_singular && if_singular == IfSingular::refuse)
          batch.refuse(member, "Singular matrix");
        if (given) {
          given->load(member, x);
        } else {
          std::ranges::fill(x.elements, T{is_singular ? NAN : 0});
          for (Index i = 0; i < n && !is_singular; ++i) x(i, i) = 1;
        }
        if (!is_singular) lapack::getrs(lu, pivots, x);
        out.store(member, x);
      }
    });
    return batch.result(out);
  });
}

/// x * 2^exponent.
template <class T>
T scaled(T x, Index exponent) {
  if constexpr (lapack::is_real<T>) {
    return std::scalbln(x, exponent);
  } else {
    return {scaled(x.real(), exponent), scaled(x.imag(), exponent)};
  }
}

/// x, with a power of two moved from it to `exponent`.
template <class T>
T split(T x, Index& exponent) {
  const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
  const int own = std::isfinite(size) && size > 0 ? std::ilogb(size) : 0;
  exponent += own;
  return scaled(x, -own);
}

/// Calls take(member, fraction, exponent) for a determinant of fraction * 2^exponent, so that no
/// partial product overflows.
template <class T, class Take>
void for_each_determinant(const HostBatch& batch, const Tensor& x, const Take& take) {
  const Index n = batch.rows();
  const auto matrices = batch.input<T>(x);
  batch.for_each_run([&](Index first, Index end) {
    Dense<T> lu{n, n};
    Dense<int> pivots{n, 1};
    for (Index member = first; member < end; ++member) {
      matrices.load(member, lu);
      if (n > 0 && lapack::getrf(lu, pivots) != 0) {
        take(member, T{0}, 0);
        continue;
      }
      T fraction = 1;
      Index exponent = 0;
      for (Index i = 0; i < n; ++i) {
        fraction *= split(pivots(i) == i + 1 ? lu(i, i) : -lu(i, i), exponent);
        fraction = split(fraction, exponent);
      }
      take(member, fraction, exponent);
    }
  });
}

/// With no `factors`, Q has no columns.
linalg::Qr qr_factors(const Tensor& x, std::optional<linalg::Factors> factors) {
  const HostBatch batch{"qr", matrix_shape("qr", x), x};
  return batch.with_host_type([&]<class T>(T) {
    const Index m = batch.rows();
    const Index n = batch.columns();
    const Index inner = factors == linalg::Factors::complete ? m : std::min(m, n);
    const auto matrices = batch.input<T>(x);
    const auto q = batch.output<T>({m, factors ? inner : 0});
    const auto r = batch.output<T>({inner, n});
    batch.for_each_run([&](Index first, Index end) {
      if (m == 0) return;
      Dense<T> a{m, std::max(n, inner)};
      Dense<T> scales{std::min(m, n), 1};
      lapack::Workspace<T> for_r;
      lapack::Workspace<T> for_q;
      for (Index member = first; member < end; ++member) {
        matrices.load(member, a);
        lapack::geqrf(a, static_cast<int>(n), scales, for_r);
        r.store(member, [&](Index i, Index j) { return i <= j ? a(i, j) : T{}; });
        if (factors) lapack::orgqr(a, static_cast<int>(inner), scales, for_q);
        q.store(member, a);
      }
    });
    return linalg::Qr{batch.result(q), batch.result(r)};
  });
}

}  // namespace

Tensor array::inverse_or_nan(std::string_view operation, const Tensor& x) {
  return solved({operation, square_shape(operation, x), x}, x, {}, IfSingular::give_nan);
}

Tensor linalg::inv(const Tensor& x) {
  return solved({"inv", square_shape("inv", x), x}, x, {}, IfSingular::refuse);
}

Tensor linalg::solve(const Tensor& a, const Tensor& b) {
  MatrixShape shape = square_shape("solve", a);
  if (b.rank() == 0 || b.shape()[std::max(b.rank() - 2, 0)] != shape.rows) {
    detail::reject("solve", "a has shape {}, so b needs {} rows, but it has shape {}",
                   detail::to_string(a.shape()), shape.rows, detail::to_string(b.shape()));
  }
  const Tensor sides = b.rank() == 1 ? expand_dims(b, {1}) : b;
  shape.batch = broadcast_shape("solve", shape.batch, matrix_shape("solve", sides).batch);
  const Type type = floating_type("solve", std::array<Operand, 2>{a, b});
  const Tensor x = solved({"solve", shape, type, a.device()}, a, sides, IfSingular::refuse);
  return b.rank() == 1 ? x.at(0, x.rank() - 1) : x;
}

Tensor linalg::det(const Tensor& x) {
  const HostBatch batch{"det", square_shape("det", x), x};
  return batch.with_host_type([&]<class T>(T) {
    const auto out = batch.output<T>({});
    for_each_determinant<T>(batch, x, [&](Index member, T fraction, Index exponent) {
      *out[member] = scaled(fraction, exponent);
    });
    return batch.result(out);
  });
}

linalg::Slogdet linalg::slogdet(const Tensor& x) {
  const HostBatch batch{"slogdet", square_shape("slogdet", x), x};
  return batch.with_host_type([&]<class T>(T) {
    const auto signs = batch.output<T>({});
    const auto logarithms = batch.output<double>({});
    for_each_determinant<T>(batch, x, [&](Index member, T fraction, Index exponent) {
      const double size = std::abs(fraction);
      *signs[member] = size == 0 ? T{0} : fraction / size;
      if constexpr (lapack::is_real<T>) {
        if (std::isinf(size)) *signs[member] = std::copysign(1.0, fraction);
      }
      // In range, one logarithm keeps its accuracy near 0.
      *logarithms[member] =
          std::abs(exponent) < 1000
              ? std::log(scaled(size, exponent))
              : std::log(size) + static_cast<double>(exponent) * std::numbers::ln2;
    });
    return Slogdet{batch.result(signs), batch.result(logarithms)};
  });
}

Tensor linalg::cholesky(const Tensor& x, Triangle triangle) {
  const HostBatch batch{"cholesky", square_shape("cholesky", x), x};
  return batch.with_host_type([&]<class T>(T) {
    const Index n = batch.rows();
    const auto matrices = batch.input<T>(x);
    const auto out = batch.output<T>({n, n});
    batch.for_each_run([&](Index first, Index end) {
      Dense<T> a{n, n};
      for (Index member = first; member < end; ++member) {
        matrices.load(member, a);
        if (lapack::potrf(lapack::letter_of(triangle), a) != 0)
          batch.refuse(member, "Matrix is not positive definite");
        out.store(member, [&](Index i, Index j) {
          return (triangle == upper ? i <= j : i >= j) ? a(i, j) : T{};
        });
      }
    });
    return batch.result(out);
  });
}

linalg::Qr linalg::qr(const Tensor& x, Factors factors) { return qr_factors(x, factors); }

Tensor linalg::qr_r(const Tensor& x) { return qr_factors(x, std::nullopt).r; }

}  // namespace headrace
