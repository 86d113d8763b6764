#include "dlpack.hpp"

#include <nanobind/ndarray.h>

#include "call.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::array<std::pair<Type, Code>, 18> dlpack_codes{{{Type::boolean, Code::Bool},
                                                              {Type::i8, Code::Int},
                                                              {Type::i16, Code::Int},
                                                              {Type::i32, Code::Int},
                                                              {Type::i64, Code::Int},
                                                              {Type::u8, Code::UInt},
                                                              {Type::u16, Code::UInt},
                                                              {Type::u32, Code::UInt},
                                                              {Type::u64, Code::UInt},
                                                              {Type::f16, Code::Float},
                                                              {Type::f32, Code::Float},
                                                              {Type::f64, Code::Float},
                                                              {Type::tf32, Code::Float},
                                                              {Type::bf16, Code::Bfloat},
                                                              {Type::c32, Code::Complex},
                                                              {Type::c64, Code::Complex},
                                                              {Type::e4m3, Code::Float8_E4M3FN},
                                                              {Type::e5m2, Code::Float8_E5M2}}};

/// A pair of 4-bit integers goes as a byte.
nb::dlpack::dtype dlpack_type(Type type) {
  const auto* found = std::ranges::find(dlpack_codes, type, &std::pair<Type, Code>::first);
  return {static_cast<std::uint8_t>(found == dlpack_codes.end() ? Code::UInt : found->second),
          static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

Type type_from(nb::dlpack::dtype dtype) {
  for (const auto& [type, code] : dlpack_codes) {
    if (dlpack_type(type) == dtype) return type;
  }
  raise(PyExc_TypeError, "Headrace has no type like DLPack's code {} of {} bits", dtype.code,
        dtype.bits);
}

Device device_from(int kind, int ordinal) {
  switch (kind) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value: return Device::open("cpu");
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::open(fmt::format("cuda:{}", ordinal));
    case nb::device::rocm::value: return Device::open(fmt::format("hip:{}", ordinal));
    default:
      raise(PyExc_BufferError,
            "the array is on DLPack's device type {}, not on the CPU, CUDA or ROCm", kind);
  }
}

nb::object capsule_from(nb::handle producer, nb::handle stream) {
  const nb::object method = producer.attr("__dlpack__");
  try {
    return method("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method("stream"_a = stream);  // before DLPack 1
}

/// Its memory is from its lowest element to its highest.
View view_of(const nb::ndarray<nb::ro>& tensor, Memory memory) {
  const Type type = type_from(tensor.dtype());
  const Extents shape{std::span{tensor.shape_ptr(), tensor.ndim()}};
  const Extents strides{std::span{tensor.stride_ptr(), tensor.ndim()}};
  Index before = 0;
  Index after = size_of(type);
  for (int axis = 0; axis < shape.rank() && tensor.size() > 0; ++axis) {
    const Index reach = (shape[axis] - 1) * strides[axis] * size_of(type);
    (reach < 0 ? before : after) += std::abs(reach);
  }
  memory.handle = static_cast<std::byte*>(const_cast<void*>(tensor.data())) - before;
  memory.bytes = tensor.size() > 0 ? before + after : 0;
  return {std::move(memory), type, before, shape, strides};
}

View import_array(nb::handle producer) {
  const auto [kind, ordinal] = nb::cast<std::pair<int, int>>(producer.attr("__dlpack_device__")());
  const Device device = device_from(kind, ordinal);
  const auto [current_stream, is_immutable] = nb::cast<std::pair<nb::object, bool>>(
      nb::module_::import_("headrace._frameworks").attr("habits_of")(producer.type(), ordinal));
  const auto block = std::make_shared<Block>();
  block->is_foreign = true;
  nb::object stream = nb::none();
  if (has_streams(device) && !current_stream.is_none()) {
    block->current_stream = current_stream;
    stream = nb::int_{-1};  // each call follows that stream
  } else if (has_streams(device)) {
    block->last = current_lane(device);
    const auto handle = std::bit_cast<std::uintptr_t>(block->last->queue.native_handle());
    stream = nb::int_{handle == 0 && device.info().backend == Backend::cuda ? 1 : handle};
  }
  const nb::object capsule = capsule_from(producer, stream);
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, false);
  const auto tensor = std::make_shared<nb::ndarray<nb::ro>>(writable);
  if (!is_writable && !nb::try_cast(capsule, *tensor, false))
    raise(PyExc_BufferError, "{}.__dlpack__ gave no DLPack capsule", class_of(producer));
  block->memory = tensor;
  return view_of(*tensor, {device, nullptr, 0, !is_writable || is_immutable, block});
}

/// Makes the consumer's stream wait for the work on the array.
void hand_over(const View& array, std::intptr_t stream) {
  const SharedLane known = stream == -1 ? nullptr : known_lane(array.device(), stream);
  // Nothing will show when an unknown stream is done with the memory, but freeing it waits.
  if (!known) block_of(array).pool = nullptr;
  if (stream == -1) return;
  Call call;
  call.add(array);
  if (known) return call.run_on(known, [](Queue&) {});
  call.run([&](Queue& queue) {
    Queue::borrow(array.device(), std::bit_cast<void*>(stream)).wait_for(queue);
  });
}

template <class... Access>
nb::object producer_of(const View& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const auto [kind, ordinal] = dlpack_device(array);
  return nb::ndarray<nb::array_api, Access...>{
      static_cast<std::byte*>(array.memory().handle) + array.byte_offset(),
      shape.size(),
      shape.data(),
      nb::cast(array, nb::rv_policy::copy),
      array.strides().begin(),
      dlpack_type(array.type()),
      kind,
      ordinal}
      .cast();
}

}  // namespace

bool is_array(nb::handle object) {
  if (own_array(object)) return true;
  return !PyFloat_Check(object.ptr()) && !PyLong_Check(object.ptr()) &&
         nb::hasattr(object, "__dlpack__");
}

View to_view(nb::handle object) {
  if (const View* own = own_array(object)) return *own;
  if (is_array(object)) return import_array(object);
  raise(PyExc_TypeError, "expected an array with __dlpack__, not {}: use asarray",
        class_of(object));
}

Scalar to_scalar(nb::handle object) {
  if (is_array(object)) return to_view(object);
  return std::visit([](auto number) { return Scalar{number}; }, to_number(object));
}

std::pair<int, int> dlpack_device(const View& array) {
  const DeviceInfo& info = array.device().info();
  if (info.backend == Backend::cpu) return {nb::device::cpu::value, 0};
  const int ordinal = std::stoi(info.id.substr(info.id.find(':') + 1));
  if (info.backend == Backend::opencl) return {nb::device::opencl::value, ordinal};
  return {info.backend == Backend::cuda ? nb::device::cuda::value : nb::device::rocm::value,
          ordinal};
}

nb::object to_capsule(const View& array, std::optional<std::intptr_t> stream,
                      nb::handle max_version) {
  if (array.device().info().backend == Backend::opencl)
    raise(PyExc_BufferError,
          "an array on OpenCL cannot be shared, as DLPack has no contexts: use numpy()");
  const bool read_only = array.memory().read_only;
  if (read_only && (max_version.is_none() || nb::cast<int>(max_version[0]) < 1))
    raise(PyExc_BufferError, "the array is read-only, which DLPack can say only from version 1");
  if (stream && (*stream < -1 || (*stream != -1 && !has_streams(array.device()))))
    raise(PyExc_ValueError, "stream = {} is not one of {}", *stream, array.device().info().id);
  if (has_streams(array.device())) hand_over(array, stream.value_or(0));
  const nb::object producer = read_only ? producer_of<nb::ro>(array) : producer_of<>(array);
  return producer.attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace headrace::python
