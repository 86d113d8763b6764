#pragma once

// Runs an immediate operation through the runtime, which keeps it in order and releases the GIL.

#include "import.hpp"
#include "nanobind.hpp"
#include "small_vector.hpp"

namespace headrace::python {

/// An operand that the operation writes.
template <class Operand>
struct Written {
  const Operand& operand;
};

template <class Operand>
Written<Operand> written(const Operand& operand) {
  // A matrix has held its view since it was made.
  if constexpr (requires { operand.elements(); }) start_deferred_reads();
  return {operand};
}

/// The arrays among an operation's operands.
class Accesses : public SmallVector<runtime::Access> {
 public:
  void add(const View& array, bool is_written) { push_back({&array, is_written}); }
  void add(const Matrix& a, bool is_written) { add(a.elements(), is_written); }
  void add(const Shard& a, bool is_written) { add(a.elements(), is_written); }

  void add(const Scalar& scalar, bool is_written) {
    if (scalar.on_device()) add(*scalar.on_device(), is_written);
  }

  void add(const std::vector<View>& arrays, bool is_written) {
    for (const View& array : arrays) add(array, is_written);
  }

  template <class Operand>
  void add(const Written<Operand>& output, bool /*is_written*/) {
    add(output.operand, true);
  }

  template <class Other>
  void add(const Other& /*value*/, bool /*is_written*/) {}
};

template <class Operand>
const Operand& unwrapped(const Operand& operand) {
  return operand;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the call
}

template <class Operand>
const Operand& unwrapped(const Written<Operand>& output) {
  return output.operand;
}

/// Calls operation(queue, operands...).
template <class Operation, class... Operands>
void run(const Operation& operation, const Operands&... operands) {
  Accesses accesses;
  (accesses.add(operands, false), ...);
  runtime::run(accesses, [&](Queue& queue) { operation(queue, unwrapped(operands)...); });
}

/// For a function that has overloads.
#define HEADRACE_RUN(function, ...) \
  run([](Queue& queue, const auto&... operands) { function(queue, operands...); }, __VA_ARGS__)

}  // namespace headrace::python
