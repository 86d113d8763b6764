// The CPU's own loops for dot products, beside texts that only look like one.

#include "headrace/headrace.hpp"
#include "support/instruction_sets.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using WideComplex = std::complex<double>;

std::vector<WideComplex> as_complex(Queue& queue, const View& view) {
  const Array<WideComplex> wide{queue, view.shape()};
  convert(queue, view, wide);
  return wide.download(queue);
}

TEST(CpuDotProducts, AreExactOnWholeNumbers) {
  using C = WideComplex;
  const std::vector<std::pair<std::string, C (*)(C, C)>> terms{
      {"x * y", [](C x, C y) { return x * y; }},
      {"conj(x) * y", [](C x, C y) { return conj(x) * y; }},
      {"-x * conj(y)", [](C x, C y) { return -x * conj(y); }},
      {"conj(y * x)", [](C x, C y) { return conj(y * x); }},
      {"f64(real(x)) * f64(real(y))", [](C x, C y) -> C { return real(x) * real(y); }},
      {"x * x + y", [](C x, C y) { return x * x + y; }},
      {"real(x) * y", [](C x, C y) { return real(x) * y; }},
      {"x * complex(imag(y), real(y))", [](C x, C y) { return x * C{imag(y), real(y)}; }}};
  for_each_instruction_set([&](Queue& queue) {
    check_property(150, [&] {
      const auto& [text, term] = terms[any_from(0, std::ssize(terms) - 1)];
      const auto type = any_of<Type>({Type::f32, Type::f64, Type::c32, Type::c64});
      const Extents shape{any_from(1, 3), any_of<Index>({1, 7, 300, 1025, 5003, 140001})};
      const View x = queue.allocate(type, shape), y = queue.allocate(type, shape);
      Generator generator{static_cast<std::uint64_t>(any_from(0, 1000))};
      for (const View& operand : {x, y}) generator.integers(queue, operand, {-3, 4});
      const Array<WideComplex> sums{queue, {shape[0]}};
      Reduce{"s = sum(" + text + ")"}(queue, {{"x", x}, {"y", y}, {"s", sums}}, {1});
      const std::vector<WideComplex> xs = as_complex(queue, x), ys = as_complex(queue, y);
      std::vector<WideComplex> expected(shape[0]);
      for (std::size_t k = 0; k < xs.size(); ++k) expected[k / shape[1]] += term(xs[k], ys[k]);
      RC_ASSERT(sums.download(queue) == expected);
    });
  });
}

}  // namespace
}  // namespace headrace::testing
