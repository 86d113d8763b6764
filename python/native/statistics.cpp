// The folds, as functions and as methods.

#include "gil.hpp"
#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using Fold = Tensor (*)(const Tensor&, const Along&);

nb::object call_fold(const char* name, Fold fold, nb::handle x, nb::handle axis, nb::handle out,
                     Along along, nb::handle others = {}) {
  if ((others.is_valid() && nb::len(others) > 0) || overrides_numpy(x)) {
    nb::dict usual;
    usual["axis"] = axis;
    usual["out"] = out;
    if (along.keepdims) usual["keepdims"] = true;
    if (along.type) usual["dtype"] = *along.type;
    if (along.correction != 0) usual["ddof"] = along.correction;
    if (others.is_valid()) usual.update(others);
    return call_package("_host", "call_function", name, nb::make_tuple(x), usual);
  }
  Operands operands{std::array{x}};
  along.axis = folded_axes(operands.tensor(0), axis);
  return result_in(name, out, [&] { return fold(operands.tensor(0), along); });
}

/// `parameters` is the text of those after the array. With any other keyword, NumPy does the work.
template <class Function, class... Arguments>
void define(nb::module_& module, nb::class_<Tensor>& type, const char* name, const char* parameters,
            const char* doc, const Function& function, const Arguments&... arguments) {
  const auto signature = [&](const char* first) {
    return fmt::format("def {}({}, /, {}, **others: object) -> Array", name, first, parameters);
  };
  module.def(name, function, nb::arg(), arguments..., "others"_a,
             nb::sig(signature("x: object").c_str()), doc);
  type.def(name, function, arguments..., "others"_a, nb::sig(signature("self").c_str()), doc);
}

}  // namespace

void bind_statistics(nb::module_& module, nb::class_<Tensor>& type) {
  const auto axis = "axis"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();
  const auto out = "out"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;
  const auto with_type = [&](const char* name, Fold fold, const char* doc) {
    define(
        module, type, name,
        "axis: Axes = None, dtype: object = None, out: object = None, keepdims: builtins.bool = "
        "False",
        doc,
        [=](nb::handle x, nb::handle axes, nb::handle wanted, nb::handle target, bool keeps,
            const nb::kwargs& others) {
          return call_fold(name, fold, x, axes, target,
                           {.keepdims = keeps, .type = optional_type(wanted)}, others);
        },
        axis, dtype, out, keepdims);
  };
  const auto plain = [&](const char* name, Fold fold, const char* doc) {
    define(
        module, type, name,
        "axis: Axes = None, out: object = None, keepdims: builtins.bool = False", doc,
        [=](nb::handle x, nb::handle axes, nb::handle target, bool keeps,
            const nb::kwargs& others) {
          return call_fold(name, fold, x, axes, target, {.keepdims = keeps}, others);
        },
        axis, out, keepdims);
  };
  const auto spread = [&](const char* name, Fold fold, const char* doc) {
    define(
        module, type, name,
        "axis: Axes = None, dtype: object = None, out: object = None, ddof: float = 0, keepdims: "
        "builtins.bool = False, *, correction: float = 0",
        doc,
        [=](nb::handle x, nb::handle axes, nb::handle wanted, nb::handle target, double ddof,
            bool keeps, double correction, const nb::kwargs& others) {
          if (ddof != 0 && correction != 0)
            raise(PyExc_ValueError, "{}: give ddof or correction, not both", name);
          return call_fold(
              name, fold, x, axes, target,
              {.keepdims = keeps, .type = optional_type(wanted), .correction = ddof + correction},
              others);
        },
        axis, dtype, out, "ddof"_a = 0, keepdims, nb::kw_only(), "correction"_a = 0);
  };
  with_type("sum", sum,
            "The sum. Small integers become 64-bit ones, and halves add up in float32.");
  with_type("prod", prod, "The product. Small integers become 64-bit ones.");
  with_type("mean", mean, "The mean. Integers become reals.");
  plain("min", min, "The smallest element, or NaN if there is one.");
  plain("max", max, "The largest element, or NaN if there is one.");
  plain("argmin", argmin, "The first place of the smallest element, or of a NaN.");
  plain("argmax", argmax, "The first place of the largest element, or of a NaN.");
  plain("any", any, "Whether some element is not 0.");
  plain("all", all, "Whether no element is 0.");
  spread("var", var,
         "The variance, with n - correction as its divisor. ddof is NumPy's name for that.");
  spread("std", stddev, "The square root of the variance.");
  module.def(
      "count_nonzero",
      [](nb::handle x, nb::handle axes, bool keeps) {
        return call_fold("count_nonzero", count_nonzero, x, axes, nb::none(), {.keepdims = keeps});
      },
      nb::arg(), axis, nb::kw_only(), keepdims,
      nb::sig("def count_nonzero(x: object, /, axis: Axes = None, *, keepdims: builtins.bool = "
              "False) -> Array"),
      "How many elements are not 0.");
  for (const auto& [name, scan] :
       {std::pair{"cumulative_sum", &cumulative_sum}, {"cumulative_prod", &cumulative_prod}}) {
    module.def(
        name,
        [name, scan](nb::handle x, std::optional<int> along, nb::handle wanted, nb::handle target,
                     bool include_initial) {
          return result_in(name, target, [&] {
            return scan(to_tensor(x), {along, optional_type(wanted), include_initial});
          });
        },
        nb::arg(), nb::kw_only(), axis, dtype, out, "include_initial"_a = false,
        nb::sig(
            fmt::format("def {}(x: object, /, *, axis: int | None = None, dtype: object = None, "
                        "out: object = None, include_initial: builtins.bool = False) -> Array",
                        name)
                .c_str()),
        "The fold of the elements up to each, along an axis. With include_initial it starts with "
        "that of none.");
  }
}

}  // namespace headrace::python
