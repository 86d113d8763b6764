#pragma once

// LAPACK's routines for double and std::complex<double>, on column-major matrices. Each returns
// LAPACK's `info`.

#include <algorithm>
#include <climits>
#include <complex>
#include <vector>

#include "core/fail.hpp"
#include "core/host_blas.hpp"
#include "headrace/matrix.hpp"

namespace headrace::array::lapack {

using Complex = std::complex<double>;

template <class T>
constexpr bool is_real = std::is_same_v<T, double>;

inline char letter_of(Triangle triangle) { return triangle == upper ? 'U' : 'L'; }

/// A size, as LAPACK's integer.
inline int count_of(double size) {
  if (size > INT_MAX) {
    detail::fail(Error::Kind::unsupported,
                 "the matrix needs {:.0f} elements, which is over the limit of LAPACK's integers",
                 size);
  }
  return static_cast<int>(size);
}

/// A matrix with no gaps between its columns.
template <class T>
struct Dense {
  Dense(Index row_count, Index column_count)
      : rows{count_of(static_cast<double>(row_count))},
        columns{count_of(static_cast<double>(column_count))},
        leading{std::max(rows, 1)},
        elements(static_cast<std::size_t>(
            count_of(static_cast<double>(leading) * std::max(columns, 1)))) {}

  T& operator()(Index i, Index j = 0) { return data()[i + j * leading]; }
  const T& operator()(Index i, Index j = 0) const { return elements.data()[i + j * leading]; }
  T* data() { return elements.data(); }

  int rows;
  int columns;
  int leading;
  std::vector<T> elements;
};

class Routine {
 public:
  explicit Routine(const char* name) : function_{detail::find_host_blas(name)} {
    if (function_) return;
    detail::fail(Error::Kind::unavailable,
                 "no LAPACK with {} was found: install OpenBLAS, or in Python scipy-openblas32",
                 name);
  }

  /// Fortran takes each argument by its address, then `info`, then the lengths of its strings. No
  /// routine here has over two, and those with fewer ignore the rest.
  template <class... Arguments>
  int operator()(const Arguments&... arguments) const {
    using Function = void(decltype(address(arguments))..., int*, std::size_t, std::size_t);
    int info = 0;
    reinterpret_cast<Function*>(function_)(address(arguments)..., &info, 1, 1);
    return info;
  }

 private:
  template <class Argument>
  static const void* address(const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      return argument;
    } else {
      return &argument;
    }
  }

  void* function_;
};

/// The work arrays of one routine, for matrices of one size.
template <class T>
struct Workspace {
  /// Calls routine(), which is to pass these arrays. The first time, it asks for their sizes.
  template <class Call>
  int run(const Call& routine) {
    if (size < 0) {
      routine();
      size = count_of(std::max(1.0, std::real(work[0])));
      real_size = count_of(std::max(static_cast<double>(reals.size()), reals[0]));
      integer_size = std::max(count_of(static_cast<double>(integers.size())), integers[0]);
      work.resize(static_cast<std::size_t>(size));
      reals.resize(static_cast<std::size_t>(real_size));
      integers.resize(static_cast<std::size_t>(integer_size));
    }
    return routine();
  }

  /// For a routine that does not report these sizes.
  void reserve(double real_count, double integer_count) {
    if (size >= 0) return;
    reals.resize(static_cast<std::size_t>(count_of(real_count + 1)));
    integers.resize(static_cast<std::size_t>(count_of(integer_count + 1)));
  }

  std::vector<T> work = {0};
  std::vector<double> reals = {0};
  std::vector<int> integers = {0};
  int size = -1;
  int real_size = -1;
  int integer_size = -1;
};

template <class T>
int getrf(Dense<T>& a, Dense<int>& pivots) {
  static const Routine routine{is_real<T> ? "dgetrf_" : "zgetrf_"};
  return routine(a.rows, a.columns, a.data(), a.leading, pivots.data());
}

template <class T>
int getrs(Dense<T>& a, Dense<int>& pivots, Dense<T>& b) {
  static const Routine routine{is_real<T> ? "dgetrs_" : "zgetrs_"};
  return routine('N', a.rows, b.columns, a.data(), a.leading, pivots.data(), b.data(), b.leading);
}

template <class T>
int potrf(char triangle, Dense<T>& a) {
  static const Routine routine{is_real<T> ? "dpotrf_" : "zpotrf_"};
  return routine(triangle, a.rows, a.data(), a.leading);
}

/// Of the first `columns` columns.
template <class T>
int geqrf(Dense<T>& a, int columns, Dense<T>& scales, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dgeqrf_" : "zgeqrf_"};
  return w.run([&] {
    return routine(a.rows, columns, a.data(), a.leading, scales.data(), w.work.data(), w.size);
  });
}

/// Turns geqrf's reflectors into the first `columns` columns of Q.
template <class T>
int orgqr(Dense<T>& a, int columns, Dense<T>& scales, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dorgqr_" : "zungqr_"};
  return w.run([&] {
    return routine(a.rows, columns, scales.rows, a.data(), a.leading, scales.data(), w.work.data(),
                   w.size);
  });
}

template <class T>
int gesdd(char job, Dense<T>& a, Dense<double>& s, Dense<T>& u, Dense<T>& vh, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dgesdd_" : "zgesdd_"};
  const double least = std::min(a.rows, a.columns);
  const double most = std::max(a.rows, a.columns);
  if (job != 'N') count_of(least * (4 * least + 7));  // the query would overflow
  const double reals = job == 'N' ? 7 : std::max(5 * least + 7, 2 * (most + least) + 1);
  w.reserve(is_real<T> ? 0 : least * reals, 8 * least);
  return w.run([&] {
    const auto call = [&](auto... more) {
      return routine(job, a.rows, a.columns, a.data(), a.leading, s.data(), u.data(), u.leading,
                     vh.data(), vh.leading, w.work.data(), w.size, more..., w.integers.data());
    };
    return is_real<T> ? call() : call(w.reals.data());
  });
}

template <class T>
int syevd(char job, char triangle, Dense<T>& a, Dense<double>& values, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dsyevd_" : "zheevd_"};
  if (job != 'N') count_of(a.rows * (2.0 * a.rows + 7));  // the query would overflow
  return w.run([&] {
    const auto call = [&](auto... more) {
      return routine(job, triangle, a.rows, a.data(), a.leading, values.data(), w.work.data(),
                     w.size, more..., w.integers.data(), w.integer_size);
    };
    return is_real<T> ? call() : call(w.reals.data(), w.real_size);
  });
}

/// Right eigenvectors only. Of a real matrix, `values` has a column for each part.
template <class T>
int geev(char job, Dense<T>& a, Dense<T>& values, Dense<T>& vectors, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dgeev_" : "zgeev_"};
  w.reserve(2.0 * a.rows, 0);
  return w.run([&] {
    if constexpr (is_real<T>) {
      return routine('N', job, a.rows, a.data(), a.leading, &values(0, 0), &values(0, 1),
                     vectors.data(), 1, vectors.data(), vectors.leading, w.work.data(), w.size);
    } else {
      return routine('N', job, a.rows, a.data(), a.leading, values.data(), vectors.data(), 1,
                     vectors.data(), vectors.leading, w.work.data(), w.size, w.reals.data());
    }
  });
}

template <class T>
int gelsd(Dense<T>& a, Dense<T>& b, Dense<double>& s, double rtol, int& rank, Workspace<T>& w) {
  static const Routine routine{is_real<T> ? "dgelsd_" : "zgelsd_"};
  return w.run([&] {
    const auto call = [&](auto... more) {
      return routine(a.rows, a.columns, b.columns, a.data(), a.leading, b.data(), b.leading,
                     s.data(), rtol, &rank, w.work.data(), w.size, more..., w.integers.data());
    };
    return is_real<T> ? call() : call(w.reals.data());
  });
}

}  // namespace headrace::array::lapack
