#include <nanobind/stl/function.h>

#include "lane.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// What Python calls a Queue.
struct LaneHandle {
  SharedLane lane;
};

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

void leave(const LaneHandle& self, const nb::args& /*exception*/) {
  std::vector<SharedLane>& lanes = entered_lanes();
  const auto found = std::find(lanes.rbegin(), lanes.rend(), self.lane);
  if (found != lanes.rend()) lanes.erase(std::next(found).base());
}

Traffic traffic_named(std::string_view name) {
  if (name == "read") return Traffic::read;
  if (name == "fill") return Traffic::fill;
  if (name == "copy") return Traffic::copy;
  raise(PyExc_ValueError, "traffic = {:?} is not read, fill or copy", name);
}

struct LaneTimer {
  /// Python's calls inside `works` go on the timer's queue.
  std::vector<double> compare(const std::vector<Timer::Work>& works) {
    entered_lanes().push_back(queue.lane);
    const auto left = [](LaneHandle* entered) { leave(*entered, {}); };
    const std::unique_ptr<LaneHandle, decltype(left)> scope{&queue};
    const nb::gil_scoped_release released;
    return timer.compare(works);
  }

  LaneHandle queue;
  Timer timer;
};

void bind_timer(nb::module_& module) {
  nb::class_<LaneTimer>(
      module, "Timer",
      "Times work with the device's clock. No other thread may use its queue meanwhile.")
      .def(
          "__init__",
          [](LaneTimer* self, const std::optional<LaneHandle>& queue, int samples, int warmups,
             bool warm) {
            const LaneHandle chosen =
                queue ? *queue : LaneHandle{current_lane(to_device(nb::none()))};
            new (self) LaneTimer{chosen, Timer{chosen.lane->queue, {samples, warmups, warm}}};
          },
          "queue"_a = nb::none(), nb::kw_only(), "samples"_a = 10, "warmups"_a = 2,
          "warm"_a = false,
          "Takes the median of calls with the caches evicted, or if warm the mean of calls back to "
          "back.")
      .def(
          "seconds",
          [](LaneTimer& self, const Timer::Work& work) { return self.compare({work})[0]; },
          nb::sig("def seconds(self, work: typing.Callable[[], object]) -> float"), "work"_a,
          "The time of one call.")
      .def("compare", &LaneTimer::compare,
           nb::sig("def compare(self, works: typing.Sequence[typing.Callable[[], object]]) -> "
                   "list[float]"),
           "works"_a, "The same for each of several, whose samples alternate.")
      .def(
          "roof",
          [](LaneTimer& self, std::string_view traffic, Index bytes) {
            return self.timer.roof(traffic_named(traffic), bytes);
          },
          "traffic"_a, "bytes"_a,
          "A plain kernel that moves these bytes: 'read', 'fill' or 'copy'.")
      .def(
          "reread",
          [](LaneTimer& self, Index bytes, Index passes) {
            return self.timer.reread(bytes, passes);
          },
          "bytes"_a, "passes"_a, "A plain kernel that reads the same bytes again and again.");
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
      .def("__exit__", leave, nb::sig("def __exit__(self, *exception: object) -> None"))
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
  bind_timer(module);
}

}  // namespace headrace::python
