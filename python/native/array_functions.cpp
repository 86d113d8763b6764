// The other functions of tensors. The package's modules give them their public signatures.

#include "call.hpp"
#include "numerics.hpp"
#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using Arrays = std::vector<Tensor>;

Padding padding_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"constant", "edge", "reflect", "symmetric",
                                                  "wrap"};
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end())
    raise(PyExc_NotImplementedError,
          "pad: mode = {:?} is not constant, edge, reflect, symmetric or wrap", name);
  return static_cast<Padding>(found - names.begin());
}

void bind_making(nb::module_& module) {
  module.def("view", [](nb::handle x) { return is_array(x) ? to_tensor(x) : Tensor{to_view(x)}; });
  module.def("overrides_numpy", overrides_numpy, nb::arg().none());
  module.def("is_array", is_array, nb::arg().none());
  module.def("are_on_one_device", [](const nb::typed<nb::list, nb::object>& objects) {
    const Tensor* first = nullptr;
    for (const nb::handle object : objects) {
      const Tensor* const own = own_array(object);
      if (!first) first = own;
      if (!own || own->device() != first->device()) return false;
    }
    return true;
  });
  const auto any = nb::arg().none();
  module.def(
      "allocate",
      [](nb::handle device, nb::handle dtype, nb::handle shape) {
        return empty(to_extents(shape), {optional_type(dtype), to_device(device)});
      },
      any, any, nb::arg());
  module.def(
      "full",
      [](nb::handle device, nb::handle dtype, nb::handle shape, nb::handle value) {
        const std::optional<Type> type = optional_type(dtype);
        return full(to_extents(shape), Operands{std::array{value}, type && is_floating(*type)}[0],
                    {type, to_device(device)});
      },
      any, any, nb::arg(), nb::arg());
  module.def(
      "astype", [](const Tensor& x, nb::handle dtype) { return astype(x, to_type(dtype)); },
      nb::arg(), any);
  module.def("copy_of", [](const Tensor& x, Type type, Device device) {
    return x.device() == device ? astype(x, type)
                                : Tensor{runtime::copy_of(x.look(), type, device)};
  });
  module.def(
      "store",
      [](const Tensor& x, nb::handle out) { return result_in("out", out, [&] { return x; }); },
      nb::arg(), nb::arg().none(), nb::sig("def store(x: Array, out: object, /) -> Array"));
  module.def("convert", [](AnyArray source, AnyArray target) {
    HEADRACE_RUN(convert, source.view(), written(target.view()));
  });
  module.def("to_bytes", [](const Tensor& x) {
    const View copied = runtime::copy_of(x.look(), x.type(), Device::open("cpu"));
    return nb::bytes{copied.memory().handle,
                     static_cast<std::size_t>(copied.size() * size_of(x.type()))};
  });
  module.def("from_bytes", [](const nb::bytes& bytes, Type type, nb::handle shape, Device device) {
    const View host = runtime::allocate(Device::open("cpu"), type, to_extents(shape));
    runtime::current_queue(host.device())
        .upload({static_cast<const std::byte*>(bytes.data()), bytes.size()}, host);
    return runtime::brought_to(host, type, device);
  });
  module.def("result_type",
             [](const std::vector<Type>& types, const std::vector<nb::handle>& numbers) {
               std::vector<Operand> operands;
               operands.reserve(types.size() + numbers.size());
               for (const Type type : types) operands.emplace_back(false, type);
               for (const nb::handle number : numbers)
                 operands.emplace_back(to_number(number), std::nullopt);
               return result_type(operands);
             });
}

void bind_manipulation(nb::module_& module) {
  module.def("broadcast_to",
             [](const Tensor& x, nb::handle shape) { return x.broadcast_to(to_extents(shape)); });
  module.def("broadcast_shapes", [](const std::vector<nb::handle>& given) {
    std::vector<Extents> shapes(given.size());
    std::ranges::transform(given, shapes.begin(), to_extents);
    return Tuple{to_tuple(broadcast_shapes(shapes))};
  });
  module.def("broadcast_arrays", [](const Arrays& arrays) { return broadcast_arrays(arrays); });
  module.def("sparse_meshgrid", [](const Arrays& vectors, bool is_xy) {
    return sparse_meshgrid(vectors, is_xy ? Indexing::xy : Indexing::ij);
  });
  module.def("try_reshape",
             [](const Tensor& x, nb::handle shape) { return x.try_reshape(to_extents(shape)); });
  module.def(
      "concat", [](const Arrays& arrays, std::optional<int> axis) { return concat(arrays, axis); },
      nb::arg(), nb::arg().none());
  module.def("stack", [](const Arrays& arrays, int axis) { return stack(arrays, axis); });
  module.def("unstack", unstack);
  module.def("expand_dims",
             [](const Tensor& x, nb::handle axes) { return expand_dims(x, to_extents(axes)); });
  module.def(
      "squeeze", [](const Tensor& x, nb::handle axes) { return squeeze(x, optional_axes(axes)); },
      nb::arg(), nb::arg().none());
  module.def(
      "flip", [](const Tensor& x, nb::handle axes) { return flip(x, optional_axes(axes)); },
      nb::arg(), nb::arg().none());
  module.def("moveaxis", [](const Tensor& x, nb::handle from, nb::handle to) {
    return moveaxis(x, to_extents(from), to_extents(to));
  });
  module.def("diagonal", diagonal);
  module.def(
      "roll",
      [](const Tensor& x, nb::handle shifts, nb::handle axes) {
        return roll(x, to_extents(shifts), optional_axes(axes));
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("tile", [](const Tensor& x, nb::handle repetitions) {
    return tile(x, to_extents(repetitions));
  });
  module.def("repeat", nb::overload_cast<const Tensor&, Index, std::optional<int>>(repeat),
             nb::arg(), nb::arg(), nb::arg().none());
  module.def("pad", [](const Tensor& x, const std::vector<std::pair<Index, Index>>& widths,
                       std::string_view mode, nb::handle value) {
    return pad(x, widths, padding_named(mode), Operands{std::array{value}}[0]);
  });
  module.def("take", take, nb::arg(), nb::arg(), nb::arg().none());
  module.def("take_along_axis", take_along_axis);
  module.def("nonzero", nonzero);
  module.def("diff", [](const Tensor& x, int order, int axis) { return diff(x, order, axis); });
}

void bind_evaluation(nb::module_& module) {
  module.def("evaluate", [](const nb::typed<nb::iterable, nb::object>& objects) {
    Arrays arrays;
    for (const nb::handle object : objects) {
      if (const Tensor* const own = own_array(object)) arrays.push_back(*own);
    }
    evaluate(arrays);
  });
  module.def("explain", [](const Arrays& arrays) { return explain(arrays); });
  module.def("is_fusion_on", is_fusion_on);
  module.def("set_fusion", set_fusion);
  nb::class_<Fused>(module, "Fused").def(nb::init<>()).def("finish", &Fused::finish);
  // A thread that is evaluating needs the GIL to finish, and fork itself would hold that as it
  // waited.
  const nb::object allow = nb::cpp_function(detail::allow_evaluation);
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function(detail::delay_evaluation), "after_in_parent"_a = allow,
      "after_in_child"_a = allow);
}

}  // namespace

void bind_array_functions(nb::module_& module) {
  bind_elementwise(module);
  bind_making(module);
  bind_manipulation(module);
  bind_numerics(module);
  bind_evaluation(module);
}

}  // namespace headrace::python
