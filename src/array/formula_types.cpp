#include "array/formula_types.hpp"

#include "array/checks.hpp"
#include "array/promotion.hpp"
#include "core/fail.hpp"

namespace headrace::array {

void refuse_complex(std::string_view operation, const Tensor& x) {
  if (is_complex(x.type()))
    detail::fail(Error::Kind::wrong_type, "{}: {} is not a real type", operation,
                 name_of(x.type()));
}

Type floating_type(std::string_view operation, std::span<const Operand> operands) {
  const Device device = operands.back().tensor()->device();
  std::optional<Type> type;
  for (const Operand& operand : operands) {
    const Tensor& x = *operand.tensor();
    require_same_device(operation, device, x.device());
    require_computable(operation, x.type(), device);
    const Type own = is_floating(x.type()) ? x.type() : widest_real(device);
    type = result_type(type.value_or(own), own);
  }
  return type.value_or(Type::f32);
}

Tensor with_compute_type(const Tensor& x, Type type) {
  Recording recording;
  return recording.finish(in_type(x, compute_type(type)));
}

Tensor narrowed(const Tensor& x, Type type) {
  const Tensor result = x.type() == type ? x : astype(x, type);
  return result.rank() == 0 && !result.is_scalar() ? +result : result;
}

}  // namespace headrace::array
