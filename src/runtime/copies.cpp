// Copies of arrays, in another type or on another device.

#include "headrace/convert.hpp"
#include "headrace/expression.hpp"
#include "headrace/runtime.hpp"
#include "ops/sharing.hpp"

namespace headrace::runtime {
namespace {

std::span<std::byte> host_bytes(const View& array) {
  return {static_cast<std::byte*>(array.memory().handle) + array.byte_offset(),
          static_cast<std::size_t>(array.size() * size_of(array.type()))};
}

View converted(const View& array, Type type) {
  Extents shape = array.shape();
  if (is_4_bit(type) != is_4_bit(array.type()) && shape.rank() > 0) {
    Index& last = shape[shape.rank() - 1];
    last = is_4_bit(type) ? last / 2 : 2 * last;
  }
  View target = allocate(array.device(), type, shape);
  run({reads(array), writes(target)}, [&](Queue& queue) { convert(queue, array, target); });
  return target;
}

View moved(const View& array, Device device) {
  const Device host = Device::open("cpu");
  if (array.device() != host && device != host) return moved(moved(array, host), device);
  const View source = array.is_contiguous() ? array : converted(array, array.type());
  View target = allocate(device, array.type(), array.shape());
  if (device == host) {
    run({reads(source)}, [&](Queue& queue) { queue.download(source, host_bytes(target)); });
  } else {
    run({writes(target)}, [&](Queue& queue) { queue.upload(host_bytes(source), target); });
  }
  return target;
}

}  // namespace

View copy_of(const View& array, Type type, Device device) {
  if (array.device() == device) return converted(array, type);
  if (array.type() == type) return moved(array, device);
  // The CPU has every type, and no kernel to compile.
  if (array.device().info().backend == Backend::cpu) return moved(converted(array, type), device);
  return copy_of(moved(array, Device::open("cpu")), type, device);
}

View brought_to(const View& array, Type type, Device device) {
  return array.type() == type && array.device() == device ? array : copy_of(array, type, device);
}

void assign(const View& target, const View& value) {
  static const Map& map = *new Map{"target = value;"};
  const bool needs_copy = value.device() != target.device() || ops::may_share(target, value);
  const View source = needs_copy ? copy_of(value, value.type(), target.device()) : value;
  run({writes(target), reads(source)},
      [&](Queue& queue) { map(queue, {{"target", target}, {"value", source}}); });
}

}  // namespace headrace::runtime
