#include <nanobind/stl/function.h>

#include "lane.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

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
    const auto left = [](LaneHandle* entered) { leave_lane(entered->lane); };
    const std::unique_ptr<LaneHandle, decltype(left)> scope{&queue};
    const nb::gil_scoped_release released;
    return timer.compare(works);
  }

  LaneHandle queue;
  Timer timer;
};

}  // namespace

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

}  // namespace headrace::python
