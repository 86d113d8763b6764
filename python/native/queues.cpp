#include "lane.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// Calls use(queue) without the GIL.
template <class Use>
auto with_queue(const LaneHandle& self, const Use& use) {
  const nb::gil_scoped_release released;
  const std::scoped_lock lock{*self.lane->mutex};
  return use(self.lane->queue);
}

LaneHandle borrow_stream(nb::handle stream, nb::handle device) {
  const nb::object handle = nb::module_::import_("headrace._frameworks").attr("handle_of")(stream);
  const Device on = to_device(device);
  if (!has_streams(on))
    raise(PyExc_ValueError, "device = {} is neither cuda nor hip", on.info().id);
  return {lane_of_stream(on, nb::cast<std::uintptr_t>(handle), nb::borrow(stream))};
}

}  // namespace

void bind_queues(nb::module_& module) {
  nb::class_<LaneHandle>(
      module, "Queue",
      "Runs work in order. Inside `with queue:`, this thread's calls on its device go on it.")
      .def(
          "__init__",
          [](LaneHandle* self, nb::handle device) {
            new (self) LaneHandle{std::make_shared<Lane>(Queue{to_device(device)})};
          },
          "device"_a = nb::none(), "A new queue, with a stream of its own.")
      .def_static("borrow", borrow_stream, "stream"_a, "device"_a = nb::none(),
                  "Runs work on a stream of PyTorch's or CuPy's, or on a handle that outlives the "
                  "work's arrays.")
      .def_static(
          "current", [](nb::handle device) { return LaneHandle{current_lane(to_device(device))}; },
          "device"_a = nb::none(), "Where this thread's calls on Headrace's own arrays go.")
      .def("__enter__",
           [](const LaneHandle& self) {
             entered_lanes().push_back(self.lane);
             return self;
           })
      .def(
          "__exit__",
          [](const LaneHandle& self, const nb::args& /*exception*/) { leave_lane(self.lane); },
          nb::sig("def __exit__(self, *exception: object) -> None"))
      .def(
          "wait",
          [](const LaneHandle& self) {
            const nb::gil_scoped_release released;
            self.lane->queue.wait();
          },
          "Returns when the work so far has finished.")
      .def(
          "wait_for",
          [](const LaneHandle& self, const LaneHandle& other) {
            with_queue(self, [&](Queue& queue) { queue.wait_for(other.lane->queue); });
          },
          "other"_a, "Later work starts after all that the other queue has been given so far.")
      .def_prop_ro("device", [](const LaneHandle& self) { return self.lane->device(); })
      .def_prop_ro(
          "native_handle",
          [](const LaneHandle& self) {
            return std::bit_cast<std::uintptr_t>(self.lane->queue.native_handle());
          },
          "The CUstream, hipStream_t or cl_command_queue.")
      .def_prop_ro(
          "scratch_bytes",
          [](const LaneHandle& self) {
            return with_queue(self, [](const Queue& queue) { return queue.scratch_bytes(); });
          },
          "Device memory that the queue holds for partial sums.")
      .def_prop_rw(
          "cache_policy",
          [](const LaneHandle& self) { return name_of(self.lane->queue.cache_policy()); },
          [](const LaneHandle& self, std::string_view policy) {
            with_queue(self,
                       [&](Queue& queue) { queue.set_cache_policy(cache_policy_named(policy)); });
          },
          "The policy of operands that have none.");
}

}  // namespace headrace::python
