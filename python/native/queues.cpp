#include "values.hpp"

namespace headrace::python {

namespace {

struct Leave {
  void operator()(const Queue* queue) const { runtime::leave(*queue); }
};

}  // namespace

void bind_queues(nb::module_& module) {
  nb::class_<Queue>(
      module, "Queue",
      "Runs work in order. Inside `with queue:`, this thread's calls on its device go on it.")
      .def(
          "__init__", [](Queue* self, nb::handle device) { new (self) Queue{to_device(device)}; },
          "device"_a = nb::none(), "A new queue, with a stream of its own.")
      .def_static(
          "borrow",
          [](nb::handle stream, nb::handle device) {
            return borrow_stream(stream, to_device(device));
          },
          "stream"_a, "device"_a = nb::none(),
          "Runs work on a stream of PyTorch's or CuPy's, or on a handle that outlives the "
          "work's arrays.")
      .def_static(
          "current", [](nb::handle device) { return runtime::current_queue(to_device(device)); },
          "device"_a = nb::none(), "Where this thread's calls on Headrace's own arrays go.")
      .def("__enter__",
           [](const Queue& self) {
             headrace::evaluate();
             runtime::enter(self);
             return self;
           })
      .def(
          "__exit__",
          [](const Queue& self, const nb::args& /*exception*/) {
            const std::unique_ptr<const Queue, Leave> leaves{&self};
            headrace::evaluate();
          },
          nb::sig("def __exit__(self, *exception: object) -> None"))
      .def(
          "__eq__",
          [](const Queue& self, nb::handle other) {
            return nb::isinstance<Queue>(other) && nb::cast<const Queue&>(other) == self;
          },
          nb::arg().none())
      .def("__hash__", [](const Queue& self) { return std::hash<void*>{}(&self.impl()); })
      .def(
          "wait",
          [](Queue& self) {
            headrace::evaluate();
            const runtime::Blocking blocking;
            self.wait();
          },
          "Returns when the work so far has finished.")
      .def(
          "wait_for",
          [](const Queue& self, const Queue& other) {
            headrace::evaluate();
            runtime::run_on(self, [&](Queue& queue) { queue.wait_for(other); });
          },
          "other"_a, "Later work starts after all that the other queue has been given so far.")
      .def_prop_ro("device", &Queue::device)
      .def_prop_ro(
          "native_handle",
          [](const Queue& self) { return std::bit_cast<std::uintptr_t>(self.native_handle()); },
          "The CUstream, hipStream_t or cl_command_queue.")
      .def_prop_ro(
          "scratch_bytes",
          [](const Queue& self) {
            Index bytes = 0;
            runtime::run_on(self, [&](const Queue& queue) { bytes = queue.scratch_bytes(); });
            return bytes;
          },
          "Device memory that the queue holds for partial sums.")
      .def_prop_rw(
          "cache_policy", [](const Queue& self) { return name_of(self.cache_policy()); },
          [](const Queue& self, std::string_view policy) {
            runtime::run_on(
                self, [&](Queue& queue) { queue.set_cache_policy(cache_policy_named(policy)); });
          },
          "The policy of operands that have none.");
}

}  // namespace headrace::python
