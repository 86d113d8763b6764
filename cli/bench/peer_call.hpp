#pragma once

// Every BLAS takes a routine's arguments in the same order and differs only in how it spells each.
// The order is stated here once. A peer gives `spell` for each kind of argument, as a tuple.

#include <cctype>
#include <climits>
#include <cstddef>
#include <string>
#include <tuple>

#include "bench/peer.hpp"
#include "core/shared_library.hpp"
#include "failure.hpp"

namespace headrace::cli {

struct Size {
  Index value;
};

/// A matrix with no lda.
struct PackedMatrix {
  const DeviceOperand& operand;
};

/// A scalar, in the form that the peer takes.
template <class T>
struct Factor {
  T value;
};

// CBLAS's numbers, which hipBLAS and CLBlast share.
inline constexpr int cblas_column_major = 102;
constexpr int cblas_number(Triangle triangle) { return triangle == upper ? 121 : 122; }
constexpr int cblas_number(Transpose transpose) { return 111 + static_cast<int>(transpose); }
constexpr int cblas_number(Diagonal diagonal) { return diagonal == unit ? 132 : 131; }

template <class T>
concept Option = requires(T option) { cblas_number(option); };

inline void* pointer_of(const View& view) {
  return static_cast<std::byte*>(view.memory().handle) + view.byte_offset();
}

inline int to_int(Index value) {
  if (value < INT_MIN || value > INT_MAX) stop("--peer: {} does not fit its 32-bit sizes", value);
  return static_cast<int>(value);
}

/// As in "Chpmv".
inline std::string capitalised_name(const Problem& problem) {
  return fmt::format("{:c}{}", static_cast<char>(std::toupper(precision_letter(problem.type))),
                     problem.routine->name);
}

/// Binds a function of `library` to its arguments. With Status = int, a non-zero result stops.
template <class Status, class... Args>
std::function<void()> bind_function(const detail::SharedLibrary& library, const std::string& name,
                                    const std::tuple<Args...>& arguments) {
  auto* const function = library.find<Status(Args...)>(name);
  if (!function) throw PeerLacks{name};
  return [=] {
    if constexpr (std::is_void_v<Status>) {
      std::apply(function, arguments);
    } else if (const Status status = std::apply(function, arguments)) {
      stop("--peer: {} failed with status {}", name, status);
    }
  };
}

/// For a peer that has neither batches nor 16-bit types.
inline void require_classic(const Problem& problem) {
  if (problem.batching != Batching::none || problem.type != compute_type(problem.type)) {
    throw PeerLacks{describe(problem)};
  }
}

/// Calls peer.bind_arguments(problem, tuples...) with the routine's arguments in the peer's
/// spelling.
template <class Spelling, class T, class Real>
std::function<void()> bind_routine(Spelling& peer, const Workload& workload, Factor<T> alpha,
                                   Factor<T> beta, Factor<Real> real_alpha) {
  const Problem& problem = workload.problem();
  const Routine& routine = *problem.routine;
  const auto bind = [&](const auto&... arguments) -> std::function<void()> {
    return peer.bind_arguments(problem, peer.spell(arguments)...);
  };
  const Size m{problem.m}, n{problem.n}, k{problem.k}, kl{problem.kl}, ku{problem.ku};
  const DeviceOperand &a = workload.a(), &x = workload.x(), &y = workload.y();
  const PackedMatrix ap{a};
  const Triangle uplo = problem.triangle;
  const Transpose trans = problem.transpose;
  const bool is_band = routine.storage == Storage::band;
  const bool is_packed = routine.storage == Storage::packed;

  if (routine.is_triangular()) {
    if (is_band) return bind(uplo, trans, problem.diagonal, n, k, a, x);
    if (is_packed) return bind(uplo, trans, problem.diagonal, n, ap, x);
    return bind(uplo, trans, problem.diagonal, n, a, x);
  }
  if (routine.is_general()) {
    if (routine.is_update()) return bind(m, n, alpha, x, y, a);
    if (is_band) return bind(trans, m, n, kl, ku, alpha, a, x, beta, y);
    return bind(trans, m, n, alpha, a, x, beta, y);
  }
  if (routine.action == Action::rank1) {
    if (routine.has_real_alpha()) {
      return is_packed ? bind(uplo, n, real_alpha, x, ap) : bind(uplo, n, real_alpha, x, a);
    }
    return is_packed ? bind(uplo, n, alpha, x, ap) : bind(uplo, n, alpha, x, a);
  }
  if (routine.action == Action::rank2) {
    return is_packed ? bind(uplo, n, alpha, x, y, ap) : bind(uplo, n, alpha, x, y, a);
  }
  if (is_band) return bind(uplo, n, k, alpha, a, x, beta, y);
  return is_packed ? bind(uplo, n, alpha, ap, x, beta, y) : bind(uplo, n, alpha, a, x, beta, y);
}

/// Calls bind(alpha, beta) with complex numbers of the problem's precision, which last as long as
/// the call that it returns. A real peer reads their first halves.
template <class Bind>
std::function<void()> with_scalars(const Problem& problem, const Bind& bind) {
  const auto keeping = [&]<class T>(T alpha, T beta) -> std::function<void()> {
    const auto scalars = std::make_shared<const std::pair<T, T>>(alpha, beta);
    return [call = bind(scalars->first, scalars->second), scalars] { call(); };
  };
  if (real_type(problem.type) == Type::f64) return keeping(problem.alpha, problem.beta);
  return keeping(std::complex<float>{problem.alpha}, std::complex<float>{problem.beta});
}

}  // namespace headrace::cli
