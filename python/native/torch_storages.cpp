#include "torch_storages.hpp"

#include <headrace/framework.hpp>
#include <mutex>

#include "dlpack.hpp"

namespace headrace::python {
namespace {

using DLTensor = nb::dlpack::dltensor;

struct ManagedTensor {  // DLManagedTensorVersioned
  std::array<std::uint32_t, 2> version{1, 0};
  void* context = nullptr;
  void (*deleter)(ManagedTensor*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor tensor;
};

struct ExchangeApi {  // DLPackExchangeAPI
  std::array<std::uint32_t, 2> version;
  const void* previous;
  const void* allocate;
  const void* managed_tensor_of;
  int (*to_object)(ManagedTensor*, void**);
  int (*describe)(void*, DLTensor*);
};

constexpr int extension_device = 12;  // kDLExtDev, which is PyTorch's PrivateUse1

// An address has this mark, a storage's number, and an offset in bytes. With the mark it is not a
// valid pointer, so code that takes it for one cannot touch other data.
constexpr std::uint64_t address_mark = std::uint64_t{1} << 62;
constexpr int offset_bits = 40;
constexpr std::size_t max_storages = address_mark >> offset_bits;

/// PyTorch drops a storage on any thread, with or without the GIL.
class Storages {
 public:
  std::size_t add(const Tensor& x) {
    const std::scoped_lock lock{mutex_};
    if (free_.empty()) {
      if (tensors_.size() == max_storages)
        raise(PyExc_MemoryError, "the device has its limit of {} tensors", max_storages);
      free_.push_back(tensors_.size());
      tensors_.emplace_back();
    }
    const std::size_t number = free_.back();
    free_.pop_back();
    tensors_[number] = x;
    return number;
  }

  std::optional<Tensor> find(std::size_t number) {
    const std::scoped_lock lock{mutex_};
    return number < tensors_.size() ? tensors_[number] : std::nullopt;
  }

  /// With no tensor, it frees the number. The old tensor is dropped outside the lock.
  void replace(std::size_t number, std::optional<Tensor> x) {
    const std::scoped_lock lock{mutex_};
    if (!x) free_.push_back(number);
    tensors_[number].swap(x);
  }

 private:
  std::mutex mutex_;
  std::vector<std::optional<Tensor>> tensors_;
  std::vector<std::size_t> free_;
};

struct Connection {
  PyTypeObject* tensor_type = nullptr;
  const ExchangeApi* api = nullptr;
  std::vector<std::pair<Device, int>> indices;
  Storages storages;
};

Connection& connection() {
  static auto& only = *new Connection;  // PyTorch may drop tensors after static objects have gone
  return only;
}

std::size_t number_in(const void* address) {
  return (std::bit_cast<std::uint64_t>(address) ^ address_mark) >> offset_bits;
}

struct Lent : ManagedTensor {
  Extents shape;
  Extents strides;
};

}  // namespace

void connect_to_torch(nb::handle tensor_type) {
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(
      tensor_type.attr("__dlpack_c_exchange_api__").ptr(), "dlpack_exchange_api"));
  if (!api) throw nb::python_error{};
  if (api->version[0] != 1 || !api->describe)
    raise(PyExc_ImportError, "this PyTorch's DLPack exchange API has version {}, not 1",
          api->version[0]);
  connection().tensor_type = reinterpret_cast<PyTypeObject*>(tensor_type.inc_ref().ptr());
  connection().api = api;
}

void number_for_torch(Device device, int index) {
  connection().indices.emplace_back(device, index);
}

bool is_torch_tensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), connection().tensor_type) != 0;
}

std::optional<Tensor> elements_of(nb::handle tensor) {
  Connection& own = connection();
  DLTensor given;
  if (own.api->describe(tensor.ptr(), &given) != 0) throw nb::python_error{};
  if (given.device.device_type != extension_device) return std::nullopt;
  const Type type = type_from(given.dtype);
  const auto rank = static_cast<std::size_t>(given.ndim);
  const Extents shape{std::span{given.shape, rank}};
  if (std::ranges::count(shape, 0) > 0) {  // it has no address
    const auto numbered =
        std::ranges::find(own.indices, given.device.device_id, &std::pair<Device, int>::second);
    if (numbered != own.indices.end()) return empty(shape, {type, numbered->first});
  }
  const std::size_t number = number_in(given.data);
  std::optional<Tensor> storage = own.storages.find(number);
  if (!storage) raise(PyExc_RuntimeError, "the tensor has no storage that Headrace has made");
  if (storage->type() != type) {
    const bool keeps_all_bytes = storage->size() * size_of(storage->type()) % size_of(type) == 0;
    storage = storage_as(*storage, type);
    // Otherwise the two share their memory, so a write goes to it at once.
    if (keeps_all_bytes) own.storages.replace(number, storage);
  }
  const std::uint64_t bytes =
      (std::bit_cast<std::uint64_t>(given.data) + given.byte_offset) % (1ULL << offset_bits);
  return as_strided(*storage, shape, Extents{std::span{given.strides, rank}},
                    static_cast<Index>(bytes) / size_of(type));
}

nb::object torch_tensor_of(const Tensor& x) {
  Connection& own = connection();
  const auto numbered = std::ranges::find(own.indices, x.device(), &std::pair<Device, int>::first);
  if (numbered == own.indices.end())
    raise(PyExc_RuntimeError, "{} is not yet a device of PyTorch's", x.device().info().id);
  if (x.size() * size_of(x.type()) >= Index{1} << offset_bits)
    raise(PyExc_MemoryError, "a tensor must have under 2**{} bytes", offset_bits);
  auto lent = std::make_unique<Lent>(Lent{{}, x.shape(), x.strides()});
  lent->deleter = [](ManagedTensor* dropped) {
    connection().storages.replace(number_in(dropped->tensor.data), std::nullopt);
    delete static_cast<Lent*>(dropped);
  };
  lent->tensor = {.data = std::bit_cast<void*>(address_mark | own.storages.add(x) << offset_bits),
                  .device = {extension_device, numbered->second},
                  .ndim = x.rank(),
                  .dtype = dlpack_type(x.type()),
                  .shape = const_cast<Index*>(lent->shape.begin()),
                  .strides = const_cast<Index*>(lent->strides.begin())};
  void* object = nullptr;
  if (own.api->to_object(lent.release(), &object) != 0) throw nb::python_error{};
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace headrace::python
