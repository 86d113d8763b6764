#include "array/checks.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "headrace/constructors.hpp"
#include "headrace/tensor_functions.hpp"
#include "ops/fill/numbers.hpp"

namespace headrace {

using namespace array;

namespace {

Device chosen_device(const Creation& options) {
  return options.device ? *options.device : runtime::current_device();
}

}  // namespace

Tensor empty(const Extents& shape, const Creation& options) {
  const Device device = chosen_device(options);
  return Tensor{runtime::allocate(device, options.type.value_or(widest_real(device)), shape)};
}

Tensor full(const Extents& shape, const Operand& value, const Creation& options) {
  const Device device =
      !options.device && value.tensor() ? value.tensor()->device() : chosen_device(options);
  const Type type =
      options.type.value_or(value.type().value_or(default_type(value.number(), device)));
  detail::allocatable_bytes(device.info(), type, shape);
  Recording recording;
  if (value.tensor())
    return recording.finish(astype(to_device(*value.tensor(), device).broadcast_to(shape), type));
  const Constant number = std::visit([](auto given) { return Constant{given}; }, value.number());
  ops::chunk_of("full", type, number);  // refuses a value that the type cannot hold
  if (!is_4_bit(type))
    return recording.finish(cast_into(device, value, type, contiguous_layout(shape)));
  View pairs = runtime::allocate(device, type, shape);
  runtime::run({runtime::writes(pairs)}, [&](Queue& queue) { full(queue, pairs, number); });
  return Tensor{std::move(pairs)};
}

Tensor arange(const Constant& start, const Constant& stop, const Constant& step,
              const Creation& options) {
  const Device device = chosen_device(options);
  const auto is_real = [](const Constant& number) {
    return std::holds_alternative<std::complex<double>>(number.value());
  };
  const Type type = options.type.value_or(
      is_real(start) || is_real(stop) || is_real(step) ? widest_real(device) : Type::i64);
  View range = runtime::allocate(device, type, {arange_size(type, start, stop, step)});
  runtime::run({runtime::writes(range)},
               [&](Queue& queue) { arange(queue, range, start, stop, step); });
  return Tensor{std::move(range)};
}

Tensor to_device(const Tensor& x, Device device) {
  return x.device() == device ? x : Tensor{runtime::copy_of(x.look(), x.type(), device)};
}

Tensor array::offsets_in(Device device, SharedLayout layout) {
  return {record(device, make_node(Kind::offset, Type::i64, contiguous_layout({}))).storage(),
          std::move(layout), true};
}

}  // namespace headrace
