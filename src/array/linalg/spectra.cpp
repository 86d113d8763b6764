// Singular values and eigenvalues, with their vectors, and least squares.

#include <cmath>
#include <limits>

#include "array/linalg/host_batch.hpp"
#include "core/extents.hpp"

namespace headrace {

using namespace array;
using lapack::Dense;

namespace {

constexpr std::string_view svd_of_non_finite = "SVD did not converge: the matrix has inf or NaN";

/// LAPACK's iterations may not end on other matrices, or may stop the process.
template <class T>
bool all_finite(std::span<const T> elements) {
  return std::ranges::all_of(
      elements, [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); });
}

/// With no `factors`, U and Vh are empty.
linalg::Svd svd_of(std::string_view operation, const Tensor& x,
                   std::optional<linalg::Factors> factors) {
  const HostBatch batch{operation, matrix_shape(operation, x), x};
  return batch.with_host_type([&]<class T>(T) {
    const Index m = batch.rows();
    const Index n = batch.columns();
    const Index count = std::min(m, n);
    const char job = !factors ? 'N' : factors == linalg::Factors::complete ? 'A' : 'S';
    const auto kept = [&](Index all) { return job == 'N' ? 0 : job == 'A' ? all : count; };
    const auto matrices = batch.input<T>(x);
    const auto us = batch.output<T>({m, kept(m)});
    const auto values = batch.output<double>({count});
    const auto vhs = batch.output<T>({kept(n), n});
    batch.for_each_run([&](Index first, Index end) {
      Dense<T> a{m, n};
      Dense<T> u{factors ? m : 0, kept(m)};
      Dense<T> vh{kept(n), factors ? n : 0};
      Dense<double> s{count, 1};
      lapack::Workspace<T> workspace;
      // An empty matrix keeps these.
      for (Index i = 0; i < u.columns; ++i) u(i, i) = 1;
      for (Index i = 0; i < vh.rows; ++i) vh(i, i) = 1;
      for (Index member = first; member < end; ++member) {
        matrices.load(member, a);
        if (!all_finite<T>(a.elements)) batch.refuse(member, svd_of_non_finite);
        if (count > 0 && lapack::gesdd(job, a, s, u, vh, workspace) != 0)
          batch.refuse(member, "SVD did not converge");
        us.store(member, u);
        values.store(member, s);
        vhs.store(member, vh);
      }
    });
    return linalg::Svd{batch.result(us), batch.result(values), batch.result(vhs)};
  });
}

linalg::Eigenpairs hermitian_eigenpairs(std::string_view operation, const Tensor& x,
                                        Triangle triangle, bool has_vectors) {
  const HostBatch batch{operation, square_shape(operation, x), x};
  return batch.with_host_type([&]<class T>(T) {
    const Index n = batch.rows();
    const auto matrices = batch.input<T>(x);
    const auto values = batch.output<double>({n});
    const auto vectors = batch.output<T>({n, has_vectors ? n : 0});
    batch.for_each_run([&](Index first, Index end) {
      Dense<T> a{n, n};
      Dense<double> w{n, 1};
      lapack::Workspace<T> workspace;
      for (Index member = first; member < end; ++member) {
        matrices.load(member, a);
        // The other triangle may hold anything.
        for (Index j = 0; j < n; ++j) {
          for (Index i = 0; i < j; ++i) (triangle == upper ? a(j, i) : a(i, j)) = 0;
          a(j, j) = std::real(a(j, j));
        }
        if (!all_finite<T>(a.elements)) {
          std::ranges::fill(a.elements, T{NAN});
          std::ranges::fill(w.elements, NAN);
        } else if (lapack::syevd(has_vectors ? 'V' : 'N', lapack::letter_of(triangle), a, w,
                                 workspace) != 0) {
          batch.refuse(member, "Eigenvalues did not converge");
        }
        values.store(member, w);
        vectors.store(member, a);
      }
    });
    return linalg::Eigenpairs{batch.result(values), batch.result(vectors)};
  });
}

linalg::Eigenpairs general_eigenpairs(std::string_view operation, const Tensor& x,
                                      bool has_vectors) {
  using lapack::Complex;
  const HostBatch batch{operation, square_shape(operation, x), x};
  return batch.with_host_type([&]<class T>(T) {
    const Index n = batch.rows();
    const auto matrices = batch.input<T>(x);
    const auto values = batch.output<Complex>({n});
    const auto vectors = batch.output<Complex>({n, has_vectors ? n : 0});
    batch.for_each_run([&](Index first, Index end) {
      Dense<T> a{n, n};
      Dense<T> w{n, 2};
      Dense<T> v{n, has_vectors ? n : 0};
      lapack::Workspace<T> workspace;
      for (Index member = first; member < end; ++member) {
        matrices.load(member, a);
        if (!all_finite<T>(a.elements)) batch.refuse(member, "Array must not contain infs or NaNs");
        if (lapack::geev(has_vectors ? 'V' : 'N', a, w, v, workspace) != 0)
          batch.refuse(member, "Eigenvalues did not converge");
        if constexpr (lapack::is_real<T>) {
          values.store(member, [&](Index i, Index) { return Complex{w(i, 0), w(i, 1)}; });
          // A conjugate pair has the real and imaginary parts of its first vector in two columns.
          vectors.store(member, [&](Index i, Index j) {
            if (w(j, 1) == 0) return Complex{v(i, j)};
            return w(j, 1) > 0 ? Complex{v(i, j), v(i, j + 1)} : Complex{v(i, j - 1), -v(i, j)};
          });
        } else {
          values.store(member, w);
          vectors.store(member, v);
        }
      }
    });
    return linalg::Eigenpairs{batch.result(values), batch.result(vectors)};
  });
}

}  // namespace

linalg::Svd linalg::svd(const Tensor& x, Factors factors) { return svd_of("svd", x, factors); }
Tensor linalg::svdvals(const Tensor& x) { return svd_of("svdvals", x, std::nullopt).s; }

linalg::Eigenpairs linalg::eigh(const Tensor& x, Triangle triangle) {
  return hermitian_eigenpairs("eigh", x, triangle, true);
}

Tensor linalg::eigvalsh(const Tensor& x, Triangle triangle) {
  return hermitian_eigenpairs("eigvalsh", x, triangle, false).eigenvalues;
}

linalg::Eigenpairs linalg::eig(const Tensor& x) { return general_eigenpairs("eig", x, true); }

Tensor linalg::eigvals(const Tensor& x) {
  return general_eigenpairs("eigvals", x, false).eigenvalues;
}

linalg::LeastSquares linalg::lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol) {
  if (a.rank() != 2 || b.rank() < 1 || b.rank() > 2 || a.shape()[0] != b.shape()[0]) {
    throw LinAlgError{fmt::format(
        "lstsq: it takes one matrix, and a vector or a matrix with as many rows, not {} and {}",
        detail::to_string(a.shape()), detail::to_string(b.shape()))};
  }
  const HostBatch batch{"lstsq", matrix_shape("lstsq", a),
                        floating_type("lstsq", std::array<Operand, 2>{a, b}), a.device()};
  return batch.with_host_type([&]<class T>(T) {
    const Index m = batch.rows();
    const Index n = batch.columns();
    const Index sides = b.rank() == 1 ? 1 : b.shape()[1];
    const auto matrix = batch.input<T>(a);
    const auto given = batch.input<T>(b.reshape({m, sides}));
    Dense<T> x{std::max(m, n), std::max<Index>(sides, 1)};
    Dense<double> s{std::min(m, n), 1};
    int rank = 0;
    batch.for_each_run([&](Index, Index) {
      Dense<T> factors{m, n};
      matrix.load(0, factors);
      given.load(0, x);
      if (!all_finite<T>(factors.elements)) batch.refuse(0, svd_of_non_finite);
      // A side that is not finite would spoil the scaling of the others.
      std::vector<Index> spoilt;
      for (Index j = 0; j < sides; ++j) {
        const std::span column{&x(0, j), static_cast<std::size_t>(x.rows)};
        if (all_finite<T>(column)) continue;
        std::ranges::fill(column, T{});
        spoilt.push_back(j);
      }
      const double cutoff = rtol.value_or(std::numeric_limits<double>::epsilon() * x.rows);
      lapack::Workspace<T> workspace;
      if (s.rows > 0 && lapack::gelsd(factors, x, s, cutoff, rank, workspace) != 0)
        batch.refuse(0, "SVD did not converge");
      for (const Index j : spoilt) std::fill_n(&x(0, j), x.rows, T{NAN});
    });
    const auto solution = batch.output<T>(b.rank() == 1 ? Extents{n} : Extents{n, sides});
    const auto residuals = batch.output<double>({rank == n && m > n ? sides : 0});
    const auto values = batch.output<double>({s.rows});
    solution.store(0, x);
    values.store(0, s);
    residuals.store(0, [&](Index side, Index) {
      double total = 0;
      for (Index i = n; i < m; ++i) total += std::norm(x(i, side));
      return total;
    });
    return LeastSquares{batch.result(solution), batch.result(residuals), rank,
                        batch.result(values)};
  });
}

}  // namespace headrace
