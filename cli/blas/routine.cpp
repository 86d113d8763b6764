#include "blas/routine.hpp"

#include <array>
#include <string>

#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli {
namespace {

using enum Action;
using enum Storage;
using enum Structure;

constexpr std::array routines{
    Routine{"gemv", product, full, general},
    Routine{"gbmv", product, band, general},
    Routine{"symv", product, full, symmetric},
    Routine{"sbmv", product, band, symmetric},
    Routine{"spmv", product, packed, symmetric},
    Routine{"hemv", product, full, hermitian, Field::complex},
    Routine{"hbmv", product, band, hermitian, Field::complex},
    Routine{"hpmv", product, packed, hermitian, Field::complex},
    Routine{"trmv", product, full, triangular},
    Routine{"tbmv", product, band, triangular},
    Routine{"tpmv", product, packed, triangular},
    Routine{"trsv", solve, full, triangular},
    Routine{"tbsv", solve, band, triangular},
    Routine{"tpsv", solve, packed, triangular},
    Routine{"ger", rank1, full, general, Field::real},
    Routine{"geru", rank1, full, general, Field::complex},
    Routine{"gerc", rank1, full, general, Field::complex, true},
    Routine{"syr", rank1, full, symmetric},
    Routine{"spr", rank1, packed, symmetric},
    Routine{"her", rank1, full, hermitian, Field::complex},
    Routine{"hpr", rank1, packed, hermitian, Field::complex},
    Routine{"syr2", rank2, full, symmetric},
    Routine{"spr2", rank2, packed, symmetric},
    Routine{"her2", rank2, full, hermitian, Field::complex},
    Routine{"hpr2", rank2, packed, hermitian, Field::complex},
};

constexpr Routine on_vectors(std::string_view name, Level1 operation, Field field = Field::any) {
  return {name, level1, no_matrix, none, field, false, operation};
}

constexpr std::array level1_table{
    on_vectors("axpy", Level1::axpy),
    on_vectors("scal", Level1::scal),
    on_vectors("copy", Level1::copy),
    on_vectors("swap", Level1::swap),
    on_vectors("dot", Level1::dot),
    on_vectors("dotu", Level1::dot),
    on_vectors("dotc", Level1::dotc),
    on_vectors("dsdot", Level1::dsdot, Field::real),
    on_vectors("sdsdot", Level1::sdsdot, Field::real),
    on_vectors("nrm2", Level1::nrm2),
    on_vectors("asum", Level1::asum),
    on_vectors("iamax", Level1::iamax),
    on_vectors("iamin", Level1::iamin),
    on_vectors("rot", Level1::rot),
    on_vectors("rotg", Level1::rotg),
    on_vectors("rotm", Level1::rotm, Field::real),
    on_vectors("rotmg", Level1::rotmg, Field::real),
};

}  // namespace

bool Routine::takes(Type type) const {
  if (type != compute_type(type) && action != product) return false;
  if (widens()) return type == Type::f32;
  return field == Field::any || (field == Field::complex) == is_complex(type);
}

std::span<const Routine> level1_routines() { return level1_table; }
std::span<const Routine> level2_routines() { return routines; }

std::optional<Function> find_function(std::string_view text) {
  const std::string name = lower_case(text);
  for (const auto& table : {level1_routines(), level2_routines()}) {
    for (const Routine& routine : table) {
      if (!name.starts_with(routine.name)) continue;
      for (const Batching batching : {Batching::none, Batching::pointers, Batching::strided}) {
        if (name.substr(routine.name.size()) == suffix_of(batching))
          return Function{&routine, batching};
      }
    }
  }
  return {};
}

Function parse_function(std::string_view name) {
  if (const std::optional<Function> function = find_function(name)) {
    if (!function->can_run()) {
      stop("--function: level 1 takes no array of pointers; use {}_strided_batched",
           function->routine->name);
    }
    return *function;
  }
  std::string known;
  for (const auto& table : {level1_routines(), level2_routines()}) {
    for (const Routine& routine : table) known += fmt::format(" {}", routine.name);
  }
  stop("--function: '{}' is not one of{}, with or without _batched or _strided_batched", name,
       known);
}

std::string_view suffix_of(Batching batching) {
  if (batching == Batching::none) return "";
  return batching == Batching::pointers ? "_batched" : "_strided_batched";
}

}  // namespace headrace::cli
