#include "call.hpp"
#include "import.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using Out = std::optional<AnyArray>;

/// Calls operation(queue, operands..., result), with `out` or else an element for each member.
template <class Operation, class... Operands>
nb::object fold_into(const Out& out, Type type, const View& longest, const Operation& operation,
                     const Operands&... operands) {
  View result =
      out ? out->view()
          : runtime::allocate(longest.device(), type,
                              longest.rank() == 2 ? Extents{longest.shape()[0]} : Extents{});
  run(operation, operands..., written(result));
  return out ? nb::borrow(out->object) : nb::cast(std::move(result));
}

void bind_folds(nb::module_& module) {
  const auto signature = [](const char* name, const char* parameters) {
    return fmt::format("def {}({}, out: SupportsDLPack | None = None) -> typing.Any", name,
                       parameters);
  };
  const auto of_one = [&](const char* name, auto operation, Type (*type_for)(Type),
                          const char* doc) {
    module.def(
        name,
        [=](AnyArray x, const Out& out) {
          const View vector = x.view();
          return fold_into(out, type_for(vector.type()), vector, operation, vector);
        },
        "x"_a, "out"_a = nb::none(), nb::sig(signature(name, "x: SupportsDLPack").c_str()), doc);
  };
  const auto of_two = [&](const char* name, auto operation, Type (*type_for)(Type),
                          const char* doc) {
    module.def(
        name,
        [=](AnyArray x, AnyArray y, const Out& out) {
          const View first = x.view();
          const View second = y.view();
          return fold_into(out, type_for(first.type()),
                           first.rank() > second.rank() ? first : second, operation, first, second);
        },
        "x"_a, "y"_a, "out"_a = nb::none(),
        nb::sig(signature(name, "x: SupportsDLPack, y: SupportsDLPack").c_str()), doc);
  };
  const auto real = [](Type type) { return real_type(compute_type(type)); };
  const auto place = [](Type) { return Type::i64; };
  of_two("blas_dot", dot, compute_type, "sum(x * y), for each member of a batch.");
  of_two("dotc", dotc, compute_type, "sum(conj(x) * y).");
  of_two(
      "dsdot", dsdot, [](Type) { return Type::f64; }, "sum(x * y) of float32 vectors, in float64.");
  of_one("nrm2", nrm2, real, "The Euclidean norm, which overflows only if the result does.");
  of_one("asum", asum, real, "sum(abs(real(x)) + abs(imag(x))).");
  of_one("iamax", iamax, place,
         "The first place, from 0, of the largest abs(real(x)) + abs(imag(x)).");
  of_one("iamin", iamin, place,
         "The first place, from 0, of the smallest abs(real(x)) + abs(imag(x)).");
  module.def(
      "sdsdot",
      [](nb::handle alpha, AnyArray x, AnyArray y, const Out& out) {
        const View first = x.view();
        const View second = y.view();
        return fold_into(out, Type::f32, first.rank() > second.rank() ? first : second, sdsdot,
                         to_scalar(alpha), first, second);
      },
      "alpha"_a, "x"_a, "y"_a, "out"_a = nb::none(),
      nb::sig(signature("sdsdot", "alpha: object, x: SupportsDLPack, y: SupportsDLPack").c_str()),
      "alpha + sum(x * y) of float32 vectors, with float64 products and sums.");
}

void rotate_modified(AnyArray x, AnyArray y, nb::handle param) {
  if (is_array(param))
    return HEADRACE_RUN(rotm, written(x.view()), written(y.view()), to_view(param));
  std::array<double, 5> numbers{};
  if (!nb::try_cast(param, numbers))
    raise(PyExc_ValueError, "rotm: param must be an array or five real numbers");
  HEADRACE_RUN(rotm, written(x.view()), written(y.view()), numbers);
}

}  // namespace

void bind_level1(nb::module_& module) {
  bind_folds(module);
  module.def(
      "axpy",
      [](nb::handle alpha, AnyArray x, AnyArray y) {
        run(axpy, to_scalar(alpha), x.view(), written(y.view()));
      },
      "alpha"_a, "x"_a, "y"_a,
      "y += alpha * x. A factor is a number, or an array that is read on the device.");
  module.def(
      "scal", [](nb::handle alpha, AnyArray x) { run(scal, to_scalar(alpha), written(x.view())); },
      "alpha"_a, "x"_a, "x *= alpha.");
  module.def(
      "blas_copy", [](AnyArray x, AnyArray y) { HEADRACE_RUN(copy, x.view(), written(y.view())); },
      "x"_a, "y"_a, "Sets the vector y to x.");
  module.def(
      "swap",
      [](AnyArray x, AnyArray y) {
        HEADRACE_RUN(headrace::swap, written(x.view()), written(y.view()));
      },
      "x"_a, "y"_a, "Exchanges the elements of two vectors.");
  module.def(
      "rot",
      [](AnyArray x, AnyArray y, nb::handle c, nb::handle s) {
        run(rot, written(x.view()), written(y.view()), to_scalar(c), to_scalar(s));
      },
      "x"_a, "y"_a, "c"_a, "s"_a, "(x, y) = (c*x + s*y, c*y - conj(s)*x).");
  module.def(
      "rotg",
      [](AnyArray a, AnyArray b, AnyArray c, AnyArray s) {
        run(rotg, written(a.view()), written(b.view()), written(c.view()), written(s.view()));
      },
      "a"_a, "b"_a, "c"_a, "s"_a,
      "Sets c and s so that rot takes (a, b) to (r, 0), and sets a = r.");
  module.def("rotm", rotate_modified, "x"_a, "y"_a, "param"_a,
             "A modified rotation. param is BLAS's [flag, h11, h21, h12, h22].");
  module.def(
      "rotmg",
      [](AnyArray d1, AnyArray d2, AnyArray x1, nb::handle y1, AnyArray param) {
        run(rotmg, written(d1.view()), written(d2.view()), written(x1.view()), to_scalar(y1),
            written(param.view()));
      },
      "d1"_a, "d2"_a, "x1"_a, "y1"_a, "param"_a,
      "Sets the param with which rotm zeroes y1, and updates d1, d2 and x1.");
}

}  // namespace headrace::python
