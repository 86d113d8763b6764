#include "copies.hpp"

#include "call.hpp"

namespace headrace::python {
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
  HEADRACE_RUN(convert, array, target);
  return target;
}

View moved(const View& array, Device device) {
  const Device host = Device::open("cpu");
  if (array.device() != host && device != host) return moved(moved(array, host), device);
  const View source = array.is_contiguous() ? array : converted(array, array.type());
  View target = allocate(device, array.type(), array.shape());
  if (device == host) {
    run([&](Queue& queue, const View& from) { queue.download(from, host_bytes(target)); }, source);
  } else {
    run([&](Queue& queue, const View& to) { queue.upload(host_bytes(source), to); }, target);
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

nb::object to_numpy(const View& array) {
  const Type type = array.type();
  const bool is_unknown = type == Type::bf16 || type == Type::e4m3 || type == Type::e5m2;
  const View on_host = brought_to(array, is_unknown ? Type::f32 : type, Device::open("cpu"));
  return nb::module_::import_("numpy").attr("from_dlpack")(on_host);
}

}  // namespace headrace::python
