#include "dlpack.hpp"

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

bool has_streams(const View& array) {
  const Backend backend = array.device().info().backend;
  return backend == Backend::cuda || backend == Backend::hip;
}

bool runs_backwards(const View& array) {
  return std::ranges::any_of(array.strides(), [](Index stride) { return stride < 0; });
}

View read_only(const View& array) {
  Memory memory = array.memory();
  memory.read_only = true;
  return {std::move(memory), array.type(), array.byte_offset(), array.shape(), array.strides()};
}

/// nanobind has no way to set DLPACK_FLAG_BITMASK_IS_COPIED.
void mark_as_copy(nb::handle capsule) {
  struct Header {  // of DLManagedTensorVersioned
    std::array<std::uint32_t, 2> version;
    void* context;
    void (*deleter)(void*);
    std::uint64_t flags;
  };
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) != 0)
    static_cast<Header*>(PyCapsule_GetPointer(capsule.ptr(), name))->flags |= 2;
}

template <class... Access>
nb::object producer_as(const View& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const auto [kind, ordinal] = dlpack_device(array.device());
  return nb::ndarray<nb::array_api, Access...>{
      static_cast<std::byte*>(array.memory().handle) + array.byte_offset(),
      shape.size(),
      shape.data(),
      nb::capsule{new View{array}, [](void* owned) noexcept { delete static_cast<View*>(owned); }},
      array.strides().begin(),
      dlpack_type(array.type()),
      kind,
      ordinal}
      .cast();
}

/// An object with __dlpack__, which shares the array as it is.
nb::object producer_of(const View& array) {
  return array.memory().read_only ? producer_as<nb::ro>(array) : producer_as<>(array);
}

}  // namespace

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

View view_of_pointer(Memory memory, void* first, Type type, const Extents& shape,
                     const Extents& strides) {
  const bool is_empty = std::ranges::count(shape, 0) > 0;
  Index before = 0;
  Index after = size_of(type);
  for (int axis = 0; axis < shape.rank() && !is_empty; ++axis) {
    const Index reach = (shape[axis] - 1) * strides[axis] * size_of(type);
    (reach < 0 ? before : after) += std::abs(reach);
  }
  memory.handle = static_cast<std::byte*>(first) - before;
  memory.bytes = is_empty ? 0 : before + after;
  return {std::move(memory), type, before, shape, strides};
}

View view_of_capsule(Device device, nb::handle capsule, bool is_immutable) {
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, false);
  const auto tensor = std::make_shared<nb::ndarray<nb::ro>>(writable);
  if (!is_writable && !nb::try_cast(capsule, *tensor, false))
    raise(PyExc_BufferError, "the array's __dlpack__ gave no DLPack capsule");
  return view_of_pointer(
      {.device = device, .read_only = !is_writable || is_immutable, .owner = tensor},
      const_cast<void*>(tensor->data()), type_from(tensor->dtype()),
      Extents{std::span{tensor->shape_ptr(), tensor->ndim()}},
      Extents{std::span{tensor->stride_ptr(), tensor->ndim()}});
}

std::pair<int, int> dlpack_device(Device device) {
  const DeviceInfo& info = device.info();
  if (info.backend == Backend::cpu) return {nb::device::cpu::value, 0};
  const int ordinal = std::stoi(info.id.substr(info.id.find(':') + 1));
  if (info.backend == Backend::opencl) return {nb::device::opencl::value, ordinal};
  return {info.backend == Backend::cuda ? nb::device::cuda::value : nb::device::rocm::value,
          ordinal};
}

nb::object to_capsule(const View& array, const Request& request) {
  const auto& [stream, max_version, wanted, copy] = request;
  const bool moves = wanted && *wanted != dlpack_device(array.device());
  if (moves && (*wanted != std::pair{1, 0} || copy == false))
    raise(PyExc_BufferError, "the array is on {}, and can only be copied to the CPU",
          array.device().info().id);
  if (!moves && array.device().info().backend == Backend::opencl)
    raise(PyExc_BufferError,
          "an array on OpenCL cannot be shared, as DLPack has no contexts: use numpy()");
  // PyTorch aborts the process when it is given a negative stride.
  const bool must_reorder = !moves && copy != true && runs_backwards(array);
  if (must_reorder && copy == false)
    raise(PyExc_BufferError,
          "the array runs backwards, which not every library can share: allow a copy, or use "
          "numpy()");
  const bool is_versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  const bool copies = moves || must_reorder || copy == true;
  View given =
      copies ? runtime::copy_of(array, array.type(), moves ? Device::open("cpu") : array.device())
             : array;
  // A write to a copy that nobody asked for would be lost.
  if (must_reorder && is_versioned) given = read_only(given);
  if (given.memory().read_only && !is_versioned)
    raise(PyExc_BufferError, "the array is read-only, which DLPack can say only from version 1");
  if (stream && (*stream < -1 || (*stream != -1 && !has_streams(given))))
    raise(PyExc_ValueError, "stream = {} is not one of {}", *stream, given.device().info().id);
  runtime::hand_over(
      given, stream == -1 ? std::nullopt : std::optional{std::bit_cast<void*>(stream.value_or(0))});
  nb::object capsule = producer_of(given).attr("__dlpack__")("max_version"_a = max_version);
  if (copies) mark_as_copy(capsule);
  return capsule;
}

nb::object to_numpy(const Tensor& array) {
  const Type type = array.type();
  const bool is_unknown = type == Type::bf16 || type == Type::e4m3 || type == Type::e5m2;
  const Device host = Device::open("cpu");
  const View on_host = array.device() == host && !is_unknown
                           ? array.view()
                           : runtime::copy_of(array.look(), is_unknown ? Type::f32 : type, host);
  return nb::module_::import_("numpy").attr("from_dlpack")(producer_of(on_host));
}

}  // namespace headrace::python
