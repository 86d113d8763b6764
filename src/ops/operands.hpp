#pragma once

#include <string_view>

#include "core/problems.hpp"
#include "headrace/queue.hpp"
#include "headrace/scalar.hpp"
#include "headrace/view.hpp"

namespace headrace::ops {

inline detail::Address address_of(const View& view) {
  return {view.memory().handle, view.byte_offset()};
}

/// Checks the arguments of one call, and turns them into the operands of a canonical problem.
class Operands {
 public:
  /// Every operand must have this type, and the queue's device must support it.
  Operands(std::string_view operation, const Queue& queue, Type type);

  detail::Address elements(std::string_view name, const View& view) const;
  detail::VectorOperand input(std::string_view name, const View& vector, Index length) const;
  detail::VectorOperand output(std::string_view name, const View& vector, Index length) const;
  detail::ScalarOperand scalar(std::string_view name, const Scalar& scalar) const;

  /// Refuses an output that shares an element with an input. Both have rank 0 or 1.
  void require_apart(std::string_view output_name, const View& output, std::string_view input_name,
                     const View& input) const;

 private:
  std::string_view operation_;
  Device device_;
  Type type_;
};

void require_on_device(std::string_view operation, std::string_view name, const View& view,
                       Device device);
void require_writable(std::string_view operation, std::string_view name, const View& view);

}  // namespace headrace::ops
