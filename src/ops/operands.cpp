#include "ops/operands.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/overlap.hpp"

namespace headrace::ops {

using detail::reject;

void require_on_device(std::string_view operation, std::string_view name, const View& view,
                       Device device) {
  if (view.device() != device) {
    reject(operation, "{} is on {}, but the queue is on {}", name, view.device().info().id,
           device.info().id);
  }
}

void require_writable(std::string_view operation, std::string_view name, const View& view) {
  if (view.memory().read_only) reject(operation, "{} is read-only", name);
}

Operands::Operands(std::string_view operation, const Queue& queue, Type type)
    : operation_{operation}, device_{queue.device()}, type_{type} {
  if (!device_.supports(type)) {
    detail::fail(Error::Kind::unsupported, "{}: {} ({}) does not support type {}", operation,
                 device_.info().id, device_.info().name, name_of(type));
  }
}

detail::Address Operands::elements(std::string_view name, const View& view) const {
  require_on_device(operation_, name, view, device_);
  if (view.type() != type_) {
    reject(operation_, "{} has type {}, but the matrix has type {}", name, name_of(view.type()),
           name_of(type_));
  }
  return address_of(view);
}

detail::VectorOperand Operands::input(std::string_view name, const View& vector,
                                      Index length) const {
  if (vector.rank() != 1 || vector.shape()[0] != length) {
    reject(operation_, "{} has shape {}, but the matrix needs [{}]", name,
           detail::to_string(vector.shape()), length);
  }
  return {elements(name, vector), length > 1 ? vector.strides()[0] : 1};
}

detail::VectorOperand Operands::output(std::string_view name, const View& vector,
                                       Index length) const {
  const detail::VectorOperand operand = input(name, vector, length);
  require_writable(operation_, name, vector);
  if (operand.step == 0) reject(operation_, "{} is written, but has stride 0", name);
  return operand;
}

detail::ScalarOperand Operands::scalar(std::string_view name, const Scalar& scalar) const {
  if (const View* element = scalar.on_device()) {
    if (element->size() != 1) {
      reject(operation_, "{} has shape {}, but a scalar has one element", name,
             detail::to_string(element->shape()));
    }
    return {.address = elements(name, *element)};
  }
  const std::complex<double> value = *scalar.on_host();
  if (value.imag() != 0 && !is_complex(type_)) {
    reject(operation_, "{} = {}{:+}i is complex, but the matrix has type {}", name, value.real(),
           value.imag(), name_of(type_));
  }
  return {.value = value};
}

void Operands::require_apart(std::string_view output_name, const View& output,
                             std::string_view input_name, const View& input) const {
  if (overlap(output, input)) {
    reject(operation_, "{} is written, but shares elements with {}", output_name, input_name);
  }
}

}  // namespace headrace::ops
