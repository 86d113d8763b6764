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

template <class T>
struct Factor {
  const T* value;
};

// CBLAS's numbers, which hipBLAS and CLBlast share.
inline constexpr int cblas_column_major = 102;
constexpr int cblas_triangle(Triangle triangle) { return triangle == upper ? 121 : 122; }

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
  if (!function) stop("--peer: the peer has no {}", name);
  return [=] {
    if constexpr (std::is_void_v<Status>) {
      std::apply(function, arguments);
    } else if (const Status status = std::apply(function, arguments)) {
      stop("--peer: {} failed with status {}", name, status);
    }
  };
}

/// Calls peer.bind_arguments(problem, tuple) with the routine's arguments in the peer's spelling.
template <class Spelling>
std::function<void()> bind_routine(Spelling& peer, const Workload& workload) {
  const Problem& problem = workload.problem();
  return with_type(problem.type, [&]<class T>(T) -> std::function<void()> {
    const auto factors =
        std::make_shared<std::pair<T, T>>(narrow<T>(problem.alpha), narrow<T>(problem.beta));
    const auto bind = [&](const auto&... arguments) {
      return peer.bind_arguments(problem, std::tuple_cat(peer.spell(arguments)...));
    };
    const std::function<void()> call =
        bind(problem.triangle, Size{problem.n}, Factor<T>{&factors->first}, workload.a(),
             workload.x(), Factor<T>{&factors->second}, workload.y());
    return [call, factors] { call(); };
  });
}

}  // namespace headrace::cli
