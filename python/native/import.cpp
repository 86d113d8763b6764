#include "import.hpp"

#include "dlpack.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// The members of a Loan of _frameworks.py.
enum class Member : std::uint8_t { elements, device, current_stream, note_write, is_immutable };

nb::object member_of(const nb::tuple& loan, Member member) {
  return loan[static_cast<int>(member)];
}

class PythonLender final : public runtime::Lender {
 public:
  PythonLender(Device its_device, nb::tuple loan) : device_{its_device}, loan_{std::move(loan)} {}

  std::optional<Queue> current_queue() override {
    const nb::object ask = member_of(loan_, Member::current_stream);
    if (ask.is_none()) return std::nullopt;
    const auto [handle, stream] = nb::cast<std::pair<std::uintptr_t, nb::object>>(call_python(ask));
    return runtime::queue_of_stream(device_, std::bit_cast<void*>(handle), shared(stream));
  }

  void note_write() override {
    const nb::object tell = member_of(loan_, Member::note_write);
    if (!tell.is_none()) call_python(tell);
  }

 private:
  Device device_;
  nb::tuple loan_;
};

/// Of a Layout of _frameworks.py.
View view_of_layout(Device on, const nb::tuple& layout) {
  return view_of_pointer({.device = on, .read_only = nb::cast<bool>(layout[4])},
                         std::bit_cast<void*>(nb::cast<std::uintptr_t>(layout[0])),
                         nb::cast<Type>(layout[1]), to_extents(layout[2]), to_extents(layout[3]));
}

View import_array(nb::handle producer) {
  auto loan = nb::borrow<nb::tuple>(call_package("_frameworks", "lend", producer));
  const auto on = nb::cast<Device>(member_of(loan, Member::device));
  const nb::object given = member_of(loan, Member::elements);
  const View view =
      nb::isinstance<nb::tuple>(given)
          ? view_of_layout(on, nb::borrow<nb::tuple>(given))
          : view_of_capsule(on, given, nb::cast<bool>(member_of(loan, Member::is_immutable)));
  const bool is_ready =
      on.info().backend != Backend::cpu && member_of(loan, Member::current_stream).is_none();
  return runtime::borrow(view, std::make_shared<PythonLender>(on, std::move(loan)),
                         is_ready ? std::optional{runtime::current_queue(on)} : std::nullopt);
}

Tensor converted(nb::handle object, std::optional<Device> device) {
  return nb::cast<Tensor>(call_package("_creation", "converted", object, device));
}

/// A copy is read-only, so that it is refused as an output.
Tensor shared_or_copied(nb::handle array) {
  try {
    return Tensor{import_array(array)};
  } catch (const std::exception&) {
    if (!nb::cast<bool>(call_package("_creation", "is_unshareable", array))) throw;
  }
  const Tensor copied = converted(array, std::nullopt);
  return copied.broadcast_to(copied.shape());
}

}  // namespace

bool is_array(nb::handle object) {
  if (own_array(object)) return true;
  return !PyFloat_Check(object.ptr()) && !PyLong_Check(object.ptr()) && !is_numpy_scalar(object) &&
         (nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__cuda_array_interface__"));
}

void start_deferred_reads() {
  if (Fused::is_open()) headrace::evaluate();
}

View to_view(nb::handle object) {
  if (const Tensor* own = own_array(object)) return own->view();
  start_deferred_reads();
  if (is_array(object)) return import_array(object);
  raise(PyExc_TypeError, "expected an array with __dlpack__, not {}: use asarray",
        class_of(object));
}

Tensor to_tensor(nb::handle object, std::optional<Device> device) {
  if (const Tensor* own = own_array(object)) return *own;
  Tensor tensor = is_array(object) ? shared_or_copied(object) : converted(object, device);
  // The host's arrays mix with those of any device.
  return device && tensor.device().info().backend == Backend::cpu
             ? headrace::to_device(tensor, *device)
             : tensor;
}

Scalar to_scalar(nb::handle object) {
  if (is_array(object)) return to_view(object);
  return std::visit([](auto number) { return Scalar{number}; }, to_number(object));
}

}  // namespace headrace::python
