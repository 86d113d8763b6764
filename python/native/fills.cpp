#include "call.hpp"
#include "import.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

Endpoint endpoint_of(bool is_included) {
  return is_included ? Endpoint::included : Endpoint::excluded;
}

void bind_constructors(nb::module_& module) {
  module.def("arange_size", [](Type type, nb::handle start, nb::handle stop, nb::handle step) {
    return arange_size(type, to_constant(start), to_constant(stop), to_constant(step));
  });
  module.def("arange", [](AnyArray out, nb::handle start, nb::handle stop, nb::handle step) {
    HEADRACE_RUN(arange, written(out.view()), to_constant(start), to_constant(stop),
                 to_constant(step));
  });
  module.def("linspace", [](AnyArray out, nb::handle start, nb::handle stop, bool endpoint) {
    HEADRACE_RUN(linspace, written(out.view()), to_constant(start), to_constant(stop),
                 endpoint_of(endpoint));
  });
  module.def("eye", [](AnyArray out, Index k) { HEADRACE_RUN(eye, written(out.view()), k); });
  module.def("tril", [](AnyArray x, AnyArray out, Index k) {
    HEADRACE_RUN(tril, x.view(), written(out.view()), k);
  });
  module.def("triu", [](AnyArray x, AnyArray out, Index k) {
    HEADRACE_RUN(triu, x.view(), written(out.view()), k);
  });
  module.def("diag", [](AnyArray x, AnyArray out, Index k) {
    HEADRACE_RUN(diag, x.view(), written(out.view()), k);
  });
}

/// Calls (generator.*fill)(queue, target, parameters...).
template <class Target, class... Parameters>
void draw(Generator& generator, void (Generator::*fill)(Queue&, const Target&, Parameters...),
          const Target& target, std::type_identity_t<Parameters>... parameters) {
  run([&](Queue& queue, const Target& out) { (generator.*fill)(queue, out, parameters...); },
      written(target));
}

template <class Stored>
void bind_matrix_draws(nb::class_<Generator>& type) {
  type.def(
      "uniform",
      [](Generator& self, const Stored& a, double low, double high, std::optional<int> bits) {
        draw<Stored, const Uniform&>(self, &Generator::uniform, a, {low, high, bits});
      },
      "out"_a, "low"_a, "high"_a, "bits"_a.none());
  type.def("positive_definite",
           [](Generator& self, const Stored& a, double spread) {
             draw<Stored, double>(self, &Generator::positive_definite, a, spread);
           })
      .def("well_conditioned", [](Generator& self, const Stored& a, double spread) {
        draw<Stored, double>(self, &Generator::well_conditioned, a, spread);
      });
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator> type{module, "Generator"};
  type.def("__init__",
           [](Generator* self, std::uint64_t seed, std::string_view engine, std::uint64_t stream,
              Index position) {
             new (self) Generator{seed, {engine_named(engine), stream, position}};
           })
      .def_prop_ro("engine", [](const Generator& self) { return name_of(self.engine()); })
      .def_prop_ro("seed", &Generator::seed)
      .def_prop_ro("stream", &Generator::stream)
      .def_prop_ro("position", &Generator::position)
      .def_static("system_seed", [] { return Generator{}.seed(); })
      .def("advance", &Generator::advance)
      .def("save", &Generator::save)
      .def_static("restore", &Generator::restore)
      .def("raw",
           [](Generator& self, const Tensor& out) { draw(self, &Generator::raw, out.view()); })
      .def("integers",
           [](Generator& self, const Tensor& out, nb::handle low, nb::handle high, bool endpoint) {
             draw(self, &Generator::integers, out.view(),
                  {to_constant(low), to_constant(high), endpoint_of(endpoint)});
           })
      .def(
          "normal",
          [](Generator& self, const Tensor& out, double mean, double stddev,
             std::optional<int> bits) {
            draw(self, &Generator::normal, out.view(), {mean, stddev, bits});
          },
          "out"_a, "mean"_a, "stddev"_a, "bits"_a.none())
      .def("bernoulli", [](Generator& self, const Tensor& out, double probability) {
        draw(self, &Generator::bernoulli, out.view(), probability);
      });
  type.def(
      "uniform",
      [](Generator& self, const Tensor& out, double low, double high, std::optional<int> bits) {
        draw<View, const Uniform&>(self, &Generator::uniform, out.view(), {low, high, bits});
      },
      "out"_a, "low"_a, "high"_a, "bits"_a.none());
  bind_matrix_draws<Matrix>(type);
  bind_matrix_draws<Shard>(type);
}

}  // namespace

void bind_fills(nb::module_& module) {
  bind_constructors(module);
  bind_generator(module);
}

}  // namespace headrace::python
