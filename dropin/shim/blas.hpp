#pragma once

// What the generated Fortran and CBLAS functions call.

#include <atomic>
#include <cstdint>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"

namespace headrace::dropin {

/// One exported name, and the function of that name in the program's own BLAS: the library behind.
class Symbol {
 public:
  constexpr Symbol(const char* name, bool is_ilp64) : name_{name}, is_ilp64_{is_ilp64} {}

  /// Whether a call of this size (see crossover.hpp) goes straight to the library behind. This is
  /// all that LAPACK's many tiny calls pay. It is false until the first call has set the limit.
  bool is_small(std::uint64_t size) const { return size < limit_.load(std::memory_order_acquire); }

  template <class Result, class... Args>
  Result pass_on(Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(behind_.load(std::memory_order_relaxed))(args...);
  }

  /// Finds the library behind, the first time. False if the arguments mean something else to it.
  bool has_our_abi(const void* caller);

  /// Fortran's integer, and CBLAS's. The latter is declared with 64 bits so that it is passed on
  /// whole, whatever the library behind takes.
  Index integer(const void* address) const {
    return is_ilp64_ ? *static_cast<const Index*>(address) : *static_cast<const int*>(address);
  }
  Index integer(Index value) const { return is_ilp64_ ? value : static_cast<int>(value); }

  /// Each returns false if the call is to be passed on. Options are as their caller gave them.
  bool serve_fortran(MatrixCall& call);
  bool serve_cblas(int layout, MatrixCall& call);
  bool serve(const VectorCall& call);

 private:
  enum class Abi : std::uint8_t { unknown, ours, other };

  template <class AnyCall, class Entry>
  bool offer(const AnyCall& call, Entry entry);

  std::atomic<std::uint64_t> limit_ = 0;
  std::atomic<void*> behind_ = nullptr;
  std::atomic<int (*)()> threads_behind_ = nullptr;
  const char* name_;
  bool is_ilp64_;
  std::atomic<Abi> abi_ = Abi::unknown;
  std::atomic<bool> serves_all_ = false;
  std::atomic<bool> is_mkl_ = false;
};

/// Returned in the registers of C's and gfortran's complex types.
template <class Real>
struct ComplexResult {
  Real real;
  Real imaginary;
};

}  // namespace headrace::dropin
