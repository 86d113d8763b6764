#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "reference/blas_layout.hpp"

namespace headrace::cli {

using reference::Storage;
using reference::Structure;

enum class Action : std::uint8_t { product, solve, rank1, rank2, level1 };
enum class Field : std::uint8_t { any, real, complex };
enum class Batching : std::uint8_t { none, pointers, strided };

// clang-format off
enum class Level1 : std::uint8_t {
  none,
  axpy, copy, swap, rot, rotm, scal, rotg, rotmg,
  dot, dotc, dsdot, sdsdot, nrm2, asum, iamax, iamin
};
// clang-format on

struct Routine {
  std::string_view name;
  Action action;
  Storage storage;
  Structure structure;
  Field field = Field::any;
  bool conjugates_y = false;
  Level1 level1 = Level1::none;

  bool is_update() const { return action == Action::rank1 || action == Action::rank2; }
  bool is_general() const { return structure == Structure::general; }
  bool is_hermitian() const { return structure == Structure::hermitian; }
  /// These overwrite x, and have no y and no scalars.
  bool is_triangular() const { return structure == Structure::triangular; }
  bool has_beta() const { return action == Action::product && !is_triangular(); }
  bool has_y() const {
    return has_beta() || action == Action::rank2 || is_general() || writes_y() ||
           is_among(Level1::dot, Level1::sdsdot);
  }
  bool has_alpha() const {
    if (!is_level1()) return !is_triangular();
    return level1 == Level1::axpy || level1 == Level1::scal || level1 == Level1::sdsdot;
  }
  bool has_real_alpha() const { return action == Action::rank1 && is_hermitian(); }
  bool has_uplo() const { return !is_general() && !is_level1(); }
  bool has_k() const { return storage == Storage::band && !is_general(); }
  bool has_kl_and_ku() const { return storage == Storage::band && is_general(); }
  bool has_lda() const { return storage == Storage::full || storage == Storage::band; }
  bool has_transpose() const { return is_triangular() || (is_general() && !is_update()); }

  bool is_level1() const { return action == Action::level1; }
  // These describe level 1 alone.
  bool is_among(Level1 first, Level1 last) const { return level1 >= first && level1 <= last; }
  bool writes_x() const { return is_among(Level1::swap, Level1::rotmg); }
  bool writes_y() const { return is_among(Level1::axpy, Level1::rotm); }
  bool makes_rotation() const { return is_among(Level1::rotg, Level1::rotmg); }
  bool is_reduction() const { return is_among(Level1::dot, Level1::iamin); }
  bool widens() const { return is_among(Level1::dsdot, Level1::sdsdot); }
  bool finds_place() const { return is_among(Level1::iamax, Level1::iamin); }

  bool takes(Type type) const;
};

/// A name of `-f`, as in gemv_strided_batched.
struct Function {
  const Routine* routine = nullptr;
  Batching batching = Batching::none;

  /// Level 1 takes no array of pointers.
  bool can_run() const { return !routine->is_level1() || batching != Batching::pointers; }

  bool operator==(const Function&) const = default;
};

std::span<const Routine> level1_routines();
std::span<const Routine> level2_routines();

std::optional<Function> find_function(std::string_view text);

/// The same, but stops unless it can be run.
Function parse_function(std::string_view name);

std::string_view suffix_of(Batching batching);

}  // namespace headrace::cli
