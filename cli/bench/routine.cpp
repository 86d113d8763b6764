#include "bench/routine.hpp"

#include <array>
#include <string>

#include "failure.hpp"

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

}  // namespace

bool Routine::takes(Type type) const {
  if (type != compute_type(type) && action != product) return false;
  return field == Field::any || (field == Field::complex) == is_complex(type);
}

std::span<const Routine> all_routines() { return routines; }

Function parse_function(std::string_view name) {
  std::string known;
  for (const Routine& routine : routines) {
    known += fmt::format(" {}", routine.name);
    if (!name.starts_with(routine.name)) continue;
    for (const Batching batching : {Batching::none, Batching::pointers, Batching::strided}) {
      if (name.substr(routine.name.size()) == suffix_of(batching)) return {&routine, batching};
    }
  }
  stop("--function: '{}' is not one of{}, with or without _batched or _strided_batched", name,
       known);
}

std::string_view suffix_of(Batching batching) {
  if (batching == Batching::none) return "";
  return batching == Batching::pointers ? "_batched" : "_strided_batched";
}

}  // namespace headrace::cli
