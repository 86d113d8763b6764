#pragma once

// Every BLAS takes a routine's arguments in the same order and differs only in how it spells each.
// The order is stated here once. A peer gives `spell` for each kind of argument, as a tuple.

#include <cctype>
#include <climits>
#include <cstddef>
#include <string>
#include <tuple>

#include "peers/peer.hpp"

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

inline int to_int(Index value) {
  if (value < INT_MIN || value > INT_MAX) stop("--peer: {} does not fit its 32-bit sizes", value);
  return static_cast<int>(value);
}

/// As in "Chpmv".
inline std::string capitalised_name(const Problem& problem) {
  return fmt::format("{:c}{}", static_cast<char>(std::toupper(precision_letter(problem.type))),
                     problem.routine->name);
}

/// For a peer that has neither batches nor 16-bit types.
inline void require_classic(const Problem& problem) {
  if (!problem.is_classic()) throw PeerLacks{describe(problem)};
}

/// Calls peer.bind_arguments(problem, tuples...) with the routine's arguments in the peer's
/// spelling.
template <class Spelling, class T, class Real>
Timer::Work bind_routine(Spelling& peer, const Level2Operands& work, Factor<T> alpha,
                         Factor<T> beta, Factor<Real> real_alpha) {
  const Problem& problem = work.problem;
  const Routine& routine = *problem.routine;
  const auto bind = [&](const auto&... arguments) -> Timer::Work {
    return peer.bind_arguments(problem, peer.spell(arguments)...);
  };
  const Size m{problem.m}, n{problem.n}, k{problem.k}, kl{problem.kl}, ku{problem.ku};
  const DeviceOperand &a = work.a, &x = work.x, &y = work.y;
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

/// The routine's name in BLAS, as in "scnrm2" or "izamax". A rotation of complex vectors is real.
inline std::string blas_name(const Problem& problem) {
  const Level1 routine = problem.routine->level1;
  const std::string_view name = problem.routine->name;
  const char letter = precision_letter(problem.type);
  const char real_letter = precision_letter(real_type(problem.type));
  if (problem.routine->widens()) return std::string{name};
  if (problem.routine->finds_place()) return fmt::format("i{}{}", letter, name.substr(1));
  if (!is_complex(problem.type)) {
    return fmt::format("{}{}", letter, name.starts_with("dot") ? "dot" : name);
  }
  if (routine == Level1::rot) return fmt::format("{}{}rot", letter, real_letter);
  if (routine == Level1::nrm2 || routine == Level1::asum) {
    return fmt::format("{}{}{}", real_letter, letter, name);
  }
  return fmt::format("{}{}", letter, routine == Level1::dot ? "dotu" : name);
}

/// A call's scalars in the problem's precision. A real routine reads the first half of alpha and
/// beta.
template <class Real>
struct HostScalars {
  explicit HostScalars(const Problem& problem) : alpha{problem.alpha}, beta{problem.beta} {
    std::ranges::transform(rotation_param, param.begin(),
                           [](double value) { return static_cast<Real>(value); });
  }

  std::complex<Real> alpha;
  std::complex<Real> beta;
  Real c = static_cast<Real>(rotation_cosine);
  Real s = static_cast<Real>(rotation_sine);
  std::array<Real, 5> param{};
};

/// Calls bind(scalars) with HostScalars that last as long as the call that it returns.
template <class Bind>
Timer::Work with_host_scalars(const Problem& problem, const Bind& bind) {
  const auto keeping = [&]<class Real>(Real) -> Timer::Work {
    const auto scalars = std::make_shared<const HostScalars<Real>>(problem);
    return [call = bind(*scalars), scalars] { call(); };
  };
  return real_type(problem.type) == Type::f64 ? keeping(double{}) : keeping(float{});
}

}  // namespace headrace::cli
