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

/// A new tensor that an immediate call, fill(queue, view), sets.
template <class Fill>
Tensor filled(Device device, Type type, const Extents& shape, const Fill& fill) {
  View view = runtime::allocate(device, type, shape);
  runtime::run({runtime::writes(view)}, [&](Queue& queue) { fill(queue, view); });
  return Tensor{std::move(view)};
}

const std::complex<double>* as_floating(const Constant& number) {
  return std::get_if<std::complex<double>>(&number.value());
}

}  // namespace

Tensor empty(const Extents& shape, const Creation& options) {
  const Device device = chosen_device(options);
  Tensor blank{runtime::allocate(device, options.type.value_or(widest_real(device)), shape)};
  blank.storage()->is_blank = true;
  return blank;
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
  return filled(device, type, shape,
                [&](Queue& queue, const View& out) { full(queue, out, number); });
}

Tensor arange(const Constant& start, const Constant& stop, const Constant& step,
              const Creation& options) {
  const Device device = chosen_device(options);
  const bool is_real = as_floating(start) || as_floating(stop) || as_floating(step);
  const Type type = options.type.value_or(is_real ? widest_real(device) : Type::i64);
  return filled(device, type, {arange_size(type, start, stop, step)},
                [&](Queue& queue, const View& out) { arange(queue, out, start, stop, step); });
}

Tensor linspace(const Constant& start, const Constant& stop, Index count, const Creation& options,
                Endpoint endpoint) {
  const Device device = chosen_device(options);
  const auto is_real = [](const Constant& end) {
    return !as_floating(end) || as_floating(end)->imag() == 0;
  };
  const Type type = options.type.value_or(is_real(start) && is_real(stop)
                                              ? widest_real(device)
                                              : default_type(std::complex<double>{}, device));
  return filled(device, type, {count}, [&](Queue& queue, const View& out) {
    linspace(queue, out, start, stop, endpoint);
  });
}

Tensor eye(Index rows, Index columns, Index k, const Creation& options) {
  const Device device = chosen_device(options);
  return filled(device, options.type.value_or(widest_real(device)), {rows, columns},
                [&](Queue& queue, const View& out) { eye(queue, out, k); });
}

Tensor to_device(const Tensor& x, Device device) {
  return x.device() == device ? x : Tensor{runtime::copy_of(x.look(), x.type(), device)};
}

Tensor array::offsets_in(Device device, SharedLayout layout) {
  return {record(device, make_node(Kind::offset, Type::i64, contiguous_layout({}))).storage(),
          std::move(layout), true};
}

}  // namespace headrace
