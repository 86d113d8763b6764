#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "headrace/type.hpp"

namespace headrace::cli {

enum class Action : std::uint8_t { product, solve, rank1, rank2 };
enum class Storage : std::uint8_t { full, band, packed };
enum class Structure : std::uint8_t { general, symmetric, hermitian, triangular };
enum class Field : std::uint8_t { any, real, complex };
enum class Batching : std::uint8_t { none, pointers, strided };

struct Routine {
  std::string_view name;
  Action action;
  Storage storage;
  Structure structure;
  Field field = Field::any;
  bool conjugates_y = false;

  bool is_update() const { return action == Action::rank1 || action == Action::rank2; }
  bool is_general() const { return structure == Structure::general; }
  bool is_hermitian() const { return structure == Structure::hermitian; }
  /// These overwrite x, and have no y and no scalars.
  bool is_triangular() const { return structure == Structure::triangular; }
  bool has_beta() const { return action == Action::product && !is_triangular(); }
  bool has_y() const { return has_beta() || action == Action::rank2 || is_general(); }
  bool has_real_alpha() const { return action == Action::rank1 && is_hermitian(); }
  bool has_uplo() const { return !is_general(); }
  bool has_transpose() const { return is_triangular() || (is_general() && !is_update()); }

  bool takes(Type type) const;
};

/// A name of `-f`, as in gemv_strided_batched.
struct Function {
  const Routine* routine = nullptr;
  Batching batching = Batching::none;

  bool operator==(const Function&) const = default;
};

std::span<const Routine> all_routines();

Function parse_function(std::string_view name);

std::string_view suffix_of(Batching batching);

}  // namespace headrace::cli
