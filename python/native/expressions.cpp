#include "call.hpp"
#include "errors.hpp"
#include "import.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// One call of an expression: its two options, its arguments, and the arrays of its results.
class Keywords {
 public:
  /// `values` has those given by position, and then those of `names`.
  Keywords(std::span<const std::string_view> options, PyObject* const* values,
           std::size_t by_position, PyObject* names) {
    if (by_position > options.size())
      raise(PyExc_TypeError, "an expression takes its arrays and numbers by keyword");
    std::copy_n(values, by_position, options_.begin());
    const Py_ssize_t count = names ? PyTuple_GET_SIZE(names) : 0;
    for (Py_ssize_t k = 0; k < count; ++k) {
      const auto name = nb::cast<std::string_view>(nb::handle{PyTuple_GET_ITEM(names, k)});
      const nb::handle value = values[by_position + k];
      const auto option = std::ranges::find(options, name);
      if (option == options.end()) {
        add(name, value);
      } else if (std::exchange(options_[option - options.begin()], value)) {
        raise(PyExc_TypeError, "the call gives {} twice", name);
      }
    }
  }

  std::span<const Argument> arguments() const { return arguments_; }

  std::optional<Extents> axes() const {
    return options_[0] && !options_[0].is_none() ? std::optional{to_extents(options_[0])}
                                                 : std::nullopt;
  }

  bool flag() const { return options_[1] && static_cast<bool>(nb::bool_{options_[1]}); }

  /// Calls work(queue), and returns the one result or a tuple of them.
  template <class Form, class Work>
  nb::object run(const Form& form, const std::vector<Result>& results, const Work& work) {
    for (const Result& result : results) {
      if (find(result.name) != arguments_.end()) continue;
      View array = allocate(result);
      arguments_.emplace_back(result.name, array);
      objects_.push_back(nb::cast(std::move(array)));
    }
    Accesses accesses;
    for (const Argument& argument : arguments_) {
      if (const View* array = std::get_if<View>(&argument.value()))
        accesses.add(*array, form.assigns(argument.name()));
    }
    runtime::run(accesses, work);
    if (results.size() == 1) return object_of(results[0]);
    nb::list all;
    for (const Result& result : results) all.append(object_of(result));
    return nb::tuple{all};
  }

 private:
  void add(std::string_view name, nb::handle value) {
    if (const Tensor* own = own_array(value)) {
      arguments_.emplace_back(name, own->view());
    } else if (is_numpy_scalar(value)) {
      arguments_.emplace_back(name, to_typed_number(value));
    } else if (is_array(value)) {
      arguments_.emplace_back(name, to_view(value));
    } else {
      std::visit([&](auto number) { arguments_.emplace_back(name, number); }, to_number(value));
    }
    objects_.push_back(nb::borrow(value));
  }

  SmallVector<Argument>::const_iterator find(std::string_view name) const {
    return std::ranges::find(arguments_, name, &Argument::name);
  }

  nb::object object_of(const Result& result) const {
    return objects_[find(result.name) - arguments_.begin()];
  }

  /// In the order in memory of the first array that has its shape, so that nothing is transposed.
  View allocate(const Result& result) const {
    View dense = runtime::allocate(device(), result.type, result.shape);
    for (const Argument& argument : arguments_) {
      const View* const like = std::get_if<View>(&argument.value());
      if (!like || like->shape() != result.shape || dense.size() == 0) continue;
      if (like->strides() == dense.strides()) break;
      const auto step = [&](int axis) { return std::pair{std::abs(like->strides()[axis]), -axis}; };
      Extents strides = result.shape;
      bool repeats = false;
      for (int axis = 0; axis < strides.rank(); ++axis) {
        repeats |= result.shape[axis] > 1 && like->strides()[axis] == 0;
        strides[axis] = 1;
        for (int other = 0; other < strides.rank(); ++other)
          strides[axis] *= step(other) < step(axis) ? result.shape[other] : 1;
      }
      if (!repeats)
        return {dense.memory(), result.type, dense.byte_offset(), result.shape, strides};
    }
    return dense;
  }

  Device device() const {
    for (const Argument& argument : arguments_) {
      if (const View* array = std::get_if<View>(&argument.value())) return array->device();
    }
    return to_device(nb::none());
  }

  std::array<nb::handle, 2> options_{};
  SmallVector<Argument> arguments_;
  SmallVector<nb::object> objects_;
};

template <class Form>
constexpr std::array<std::string_view, 0> options_of{};
template <>
constexpr std::array<std::string_view, 2> options_of<Reduce>{"axis", "keepdims"};
template <>
constexpr std::array<std::string_view, 2> options_of<Scan>{"axis", "exclusive"};

nb::object evaluate(const Map& map, Keywords& call) {
  return call.run(map, map.results(call.arguments()),
                  [&](Queue& queue) { map(queue, call.arguments()); });
}

nb::object evaluate(const Reduce& reduce, Keywords& call) {
  const std::optional<Extents> axes = call.axes();
  return call.run(reduce, reduce.results(call.arguments(), axes, call.flag()), [&](Queue& queue) {
    axes ? reduce(queue, call.arguments(), *axes) : reduce(queue, call.arguments());
  });
}

nb::object evaluate(const Scan& scan, Keywords& call) {
  const Extents axes = call.axes().value_or(Extents{-1});
  if (axes.rank() != 1 || !std::in_range<int>(axes[0]))
    raise(PyExc_ValueError, "Scan: axis must be one of the arrays' axes");
  const Prefix prefix = call.flag() ? exclusive : inclusive;
  return call.run(scan, scan.results(call.arguments()), [&](Queue& queue) {
    scan(queue, call.arguments(), static_cast<int>(axes[0]), prefix);
  });
}

/// Python calls it by the vectorcall protocol. Through __call__ the keywords would be made into a
/// dictionary twice, which takes a fifth of a small call.
template <class Form>
struct Callable {
  explicit Callable(std::string_view text) : form{text} {}

  static PyObject* call(PyObject* self, PyObject* const* values, std::size_t flags,
                        PyObject* names) {
    return result_or_exception([&] {
      Keywords keywords{options_of<Form>, values,
                        static_cast<std::size_t>(PyVectorcall_NARGS(flags)), names};
      return evaluate(nb::inst_ptr<Callable>(self)->form, keywords);
    });
  }

  vectorcallfunc entry = call;
  Form form;
};

template <class Form>
void bind_callable(nb::module_& module, const char* name, const char* doc) {
  static const std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                PyType_Slot{}};
  const nb::object bound =
      nb::class_<Callable<Form>>(module, name, doc, nb::is_final(), nb::type_slots(slots.data()))
          .def(nb::init<std::string_view>(), "text"_a);
  const nb::object sample = nb::inst_alloc(bound);
  auto* const type = reinterpret_cast<PyTypeObject*>(bound.ptr());
  type->tp_vectorcall_offset = nb::inst_ptr<char>(sample) - reinterpret_cast<char*>(sample.ptr());
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

}  // namespace

void bind_expressions(nb::module_& module) {
  bind_callable<Map>(module, "Map",
                     R"(Computes each element of its results from the same element of its inputs.

    y = Map("y = max(a*x + b, 0);")(x=x, a=2.0, b=bias)

A call names arrays and numbers by keyword. The results are the names that the text assigns and
does not read afterwards. Those that the call lacks are allocated. It returns the one result, or a
tuple in the text's order.)");
  bind_callable<Reduce>(
      module, "Reduce",
      R"(Folds its inputs along `axis`, or along all axes. It is called as a Map is.

    norm, top = Reduce("norm = sqrt(sum(x*x)); top = argmax(x);")(x=x, axis=1, keepdims=True))");
  bind_callable<Scan>(
      module, "Scan",
      R"(Gives each element the fold of those up to it along `axis`. It is called as a Map is.

    y = Scan("y = max(x);")(x=x, axis=0, exclusive=True))");
}

}  // namespace headrace::python
