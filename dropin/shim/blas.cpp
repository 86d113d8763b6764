#include "shim/blas.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "common/environment.hpp"
#include "common/server.hpp"
#include "shim/crossover.hpp"
#include "shim/loader.hpp"
#include "shim/xerbla.hpp"

namespace headrace::dropin {
namespace {

constexpr int cblas_row_major = 101;
constexpr int cblas_column_major = 102;
constexpr const char* mkl_thread_limit = "MKL_Get_Max_Threads";

/// Options are numbered in the order of `letters`, from `first`. Either case will do.
int option_for(int letter, std::string_view letters, int first) {
  const std::size_t found = letters.find(static_cast<char>(letter & ~('a' - 'A')));
  return found == std::string_view::npos ? option::invalid : first + static_cast<int>(found);
}

bool is_told_to_serve_all() {
  const std::string_view device = environment("HEADRACE_DEVICE");
  return environment("HEADRACE_SERVE") == "all" || !(device.empty() || device.starts_with("cpu"));
}

/// Some builds have 64-bit integers under the plain names. This n is 1 in 32 bits, and negative,
/// which finds no place, in 64.
bool has_wide_integers(const Definition& behind) {
  using Isamax = int (*)(const Index*, const float*, const Index*);
  const auto isamax = reinterpret_cast<Isamax>(behind.sibling("isamax_"));
  const Index n = 1 - (Index{1} << 32), increment = 1;
  const float x = 1;
  return isamax && isamax(&n, &x, &increment) == 0;
}

/// MKL's and f2c's complex dot products store their result through a hidden first argument. Either
/// way this call is empty, and only such a function overwrites the first argument.
bool has_hidden_result(std::string_view name, const Definition& behind) {
  const bool is_complex_dot =
      name.find("dotu_") != std::string_view::npos || name.find("dotc_") != std::string_view::npos;
  if (!is_complex_dot || name.find("cblas_") != std::string_view::npos) return false;
  std::array<Index, 2> first{-1, -1}, zero{};
  using Dot = void (*)(void*, void*, void*, void*, void*, void*);
  reinterpret_cast<Dot>(behind.address)(&first, &zero, &zero, &zero, &zero, &zero);
  return first[0] != -1;
}

/// The function that gives the library's limit on threads, which the program may have lowered.
auto thread_limit_of(const Definition& behind) -> int (*)() {
  for (const char* const name :
       {"openblas_get_num_threads", "openblas_get_num_threads64_", "scipy_openblas_get_num_threads",
        "scipy_openblas_get_num_threads64_", "flexiblas_get_num_threads", mkl_thread_limit}) {
    if (void* const found = behind.sibling(name)) return reinterpret_cast<int (*)()>(found);
  }
  return nullptr;
}

}  // namespace

// Threads that race here find the same.
bool Symbol::has_our_abi(const void* caller) {
  if (abi_ != Abi::unknown) return abi_ == Abi::ours;
  const Definition behind = find_behind(name_, caller);
  behind_ = behind.address;
  serves_all_ = !behind.address || is_told_to_serve_all();
  if (behind.address) {
    threads_behind_ = thread_limit_of(behind);
    is_mkl_ = behind.sibling(mkl_thread_limit) != nullptr;
  }
  const bool differs = behind.address && ((!is_ilp64_ && has_wide_integers(behind)) ||
                                          has_hidden_result(name_, behind));
  if (differs) limit_ = std::numeric_limits<std::uint64_t>::max();
  abi_ = differs ? Abi::other : Abi::ours;
  return !differs;
}

template <class AnyCall, class Entry>
bool Symbol::offer(const AnyCall& call, Entry entry) {
  const auto thread_limit = threads_behind_.load();
  const int theirs = thread_limit ? thread_limit() : 1;
  Terms terms{.may_decline = !serves_all_, .threads = thread_limit ? theirs : 0};
  // libgomp cannot start threads again in a child, whoever used it in the parent.
  if (has_forked()) terms.threads = 1;
  if (terms.may_decline) {
    if (limit_ == 0 && !is_logging()) limit_ = crossover(call);
    terms.threads = threads_to_serve(call, {theirs, is_mkl_}, std::max(terms.threads, 1));
    if (terms.threads == 0) terms.passed_on = "the library behind is as fast";
    if (terms.passed_on && !is_logging()) return false;
  }
  if (const auto* const server = static_cast<const BlasServer*>(open_server())) {
    return (server->*entry)(call, terms);
  }
  // BLAS has no status, and returning would pass off the old output as the result.
  if (!terms.may_decline) std::abort();
  return false;
}

bool Symbol::serve(const VectorCall& call) { return offer(call, &BlasServer::level1); }

bool Symbol::serve_fortran(MatrixCall& call) {
  for (const Argument argument : call.routine->arguments) {
    if (argument == Argument::uplo) call.uplo = option_for(call.uplo, "UL", option::upper);
    if (argument == Argument::diag) call.diag = option_for(call.diag, "NU", option::non_unit);
    if (argument == Argument::trans)
      call.trans = option_for(call.trans, "NTC", option::no_transpose);
  }
  const int position = call.first_invalid();
  if (position == 0) return offer(call, &BlasServer::level2);
  if (serves_all_) report_to_fortran(call, position);
  return serves_all_;
}

bool Symbol::serve_cblas(int layout, MatrixCall& call) {
  call.layout = layout == cblas_row_major ? row_major : column_major;
  const bool has_layout = layout == cblas_row_major || layout == cblas_column_major;
  const int position = has_layout ? call.first_invalid() : 0;
  if (has_layout && position == 0) return offer(call, &BlasServer::level2);
  if (serves_all_) report_to_cblas(call, position + 1);
  return serves_all_;
}

}  // namespace headrace::dropin
