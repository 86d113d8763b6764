#include "gil.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

Traffic traffic_named(std::string_view name) {
  if (name == "read") return Traffic::read;
  if (name == "fill") return Traffic::fill;
  if (name == "copy") return Traffic::copy;
  raise(PyExc_ValueError, "traffic = {:?} is not read, fill or copy", name);
}

/// Work of the library's own, which is timed with no call of Python.
struct PlainKernel {
  Timer::Work work;
};

struct Release {
  void operator()(const PyGILState_STATE* state) const { PyGILState_Release(*state); }
};

struct QueueTimer {
  /// Python's calls inside `works` go on the timer's queue.
  std::vector<double> compare(const std::vector<nb::callable>& callables) {
    std::vector<Timer::Work> works;
    for (const nb::handle callable : callables) {
      if (nb::isinstance<PlainKernel>(callable)) {
        works.push_back(nb::cast<const PlainKernel&>(callable).work);
        continue;
      }
      works.emplace_back([callable] {
        const PyGILState_STATE state = surviving_exit(PyGILState_Ensure);
        const std::unique_ptr<const PyGILState_STATE, Release> held{&state};
        // Work whose result is dropped would never run.
        const nb::object result = call_python(callable);
        headrace::evaluate();
      });
    }
    headrace::evaluate();
    const runtime::Scope scope{queue};
    const runtime::Blocking blocking;
    return timer.compare(works);
  }

  Queue queue;
  Timer timer;
};

}  // namespace

void bind_timer(nb::module_& module) {
  nb::class_<PlainKernel>(module, "PlainKernel").def("__call__", [](const PlainKernel& self) {
    self.work();
  });
  nb::class_<QueueTimer>(
      module, "Timer",
      "Times work with the device's clock. No other thread may use its queue meanwhile.")
      .def(
          "__init__",
          [](QueueTimer* self, const std::optional<Queue>& queue, int samples, int warmups,
             bool warm) {
            const Queue chosen = queue ? *queue : runtime::current_queue(runtime::current_device());
            new (self) QueueTimer{chosen, Timer{chosen, {samples, warmups, warm}}};
          },
          "queue"_a = nb::none(), nb::kw_only(), "samples"_a = 10, "warmups"_a = 2,
          "warm"_a = false,
          "Takes the median of calls with the caches evicted, or if warm the mean of calls back to "
          "back.")
      .def(
          "seconds",
          [](QueueTimer& self, const nb::callable& work) { return self.compare({work})[0]; },
          nb::sig("def seconds(self, work: typing.Callable[[], object]) -> float"), "work"_a,
          "The time of one call.")
      .def("compare", &QueueTimer::compare,
           nb::sig("def compare(self, works: typing.Sequence[typing.Callable[[], object]]) -> "
                   "list[float]"),
           "works"_a, "The same for each of several, whose samples alternate.")
      .def(
          "roof",
          [](QueueTimer& self, std::string_view traffic, Index bytes) {
            return PlainKernel{self.timer.roof(traffic_named(traffic), bytes)};
          },
          "traffic"_a, "bytes"_a,
          "A plain kernel that moves these bytes: 'read', 'fill' or 'copy'.")
      .def(
          "reread",
          [](QueueTimer& self, Index bytes, Index passes) {
            return PlainKernel{self.timer.reread(bytes, passes)};
          },
          "bytes"_a, "passes"_a, "A plain kernel that reads the same bytes again and again.");
}

}  // namespace headrace::python
