#include "support/sample_calls.hpp"

#include "core/extents.hpp"
#include "tuning/space.hpp"

namespace headrace::testing {
namespace {

constexpr Index guard_elements = 64;

class Builder {
 public:
  Builder(const Queue& queue, Type type, Index side, int variant, SamplePolicies policies)
      : q{queue}, type_{type}, n{side}, variant_{variant}, policies_{policies} {}

  SampleCall build(std::string_view kernel) {
    const Triangle triangle = variant_ % 2 == 0 ? lower : upper;
    const auto stored = [&] { return packed(in({n * (n + 1) / 2}), n, triangle); };
    if (kernel == "mirrored-product") return product(hermitian(stored()));
    if (kernel == "triangle-product") return product(triangular(stored()));
    if (kernel == "triangle-product-t") return product(transposed(triangular(stored())));
    if (kernel == "dense-product") return product(full(in({n / 2, 2 * n}).transposed()));
    if (kernel == "dense-product-t") return product(full(in({n / 2, 2 * n})));
    if (kernel == "band-product") {
      const bool is_wide = variant_ % 4 == 3;
      const Index k = is_wide ? 80 : 1 + 7 * (variant_ % 4);
      const Index rows = n * n / (is_wide ? 16 : 8);
      return product(hermitian(band(in({rows, k + 1}), rows, k, triangle)));
    }
    if (kernel == "small-product") {
      return make(out({n, 9}), [a = hermitian(packed(in({n, 45}), 9, triangle)), x = in({n, 9})](
                                   Queue& queue, const View& y) { matvec(queue, 1, a, x, 1, y); });
    }
    if (kernel == "packed-product") {
      const Index members = std::min<Index>(n, 400);
      return make(out({members, 130}), [a = hermitian(packed(in({members, 8515}), 130, triangle)),
                                        x = in({members, 130})](Queue& queue, const View& y) {
        matvec(queue, 1, a, x, 1, y);
      });
    }
    if (kernel == "rank-update" || kernel == "small-update") {
      const bool is_small = kernel == "small-update";
      return make(out(is_small ? Extents{n, 45} : Extents{n * (n + 1) / 2}),
                  [triangle, x = in({is_small ? 9 : n})](Queue& queue, const View& a) {
                    rank_update(queue, 1, x, hermitian(packed(a, x.size(), triangle)));
                  });
    }
    if (kernel == "solve") {
      return make(out({20}), [a = triangular(packed(in({210}), 20, triangle), unit)](
                                 Queue& queue, const View& x) { solve(queue, a, x); });
    }
    if (kernel == "conversion") {
      return make(out({n, n}), [a = hermitian(stored())](Queue& queue, const View& y) {
        convert(queue, a, full(y));
      });
    }
    return build_fused(kernel);
  }

 private:
  SampleCall build_fused(std::string_view kernel) {
    if (kernel == "map" || kernel == "transpose") {
      const View b = kernel == "map" ? in({n}) : in({n, n}).transposed();
      return make(out({n, n}), [a = in({n, n}), b](Queue& queue, const View& y) {
        Map{"y = a + b"}(queue, {{"a", a}, {"b", b}, {"y", y}});
      });
    }
    const int axis = variant_ % 3 == 1 ? 0 : 1;
    const Extents shape = variant_ % 3 == 0 ? Extents{1, n * n} : Extents{n, n};
    if (kernel == "reduce") {
      return make(out({shape[1 - axis]}), [x = in(shape), axis](Queue& queue, const View& y) {
        Reduce{"y = sum(x)"}(queue, {{"x", x}, {"y", y}}, {axis});
      });
    }
    if (kernel == "scan") {
      return make(out(shape), [x = in(shape), axis](Queue& queue, const View& y) {
        Scan{"y = sum(x)"}(queue, {{"x", x}, {"y", y}}, axis);
      });
    }
    if (kernel == "constant-fill") {
      return make(out({n, n}),
                  [x = in({n, n})](Queue& queue, const View& y) { tril(queue, x, y); });
    }
    if (kernel == "computed-fill") {
      return make(out({n * n}),
                  [](Queue& queue, const View& y) { Generator{0}.uniform(queue, y, {0, 100}); });
    }
    if (kernel == "random-matrix") {
      return make(out({n, n}),
                  [](Queue& queue, const View& y) { Generator{0}.uniform(queue, full(y)); });
    }
    if (kernel == "pool") {
      return make(out({1, 2, 4, 8}), [x = in({1, 2, 8, 16})](Queue& queue, const View& y) {
        max_pool(queue, x, y, {3, 2, 1});
      });
    }
    return make(out({1, 2, 3, 3}), [x = in({1, 2, 5, 5}), w = in({2, 2, 3, 3})](
                                       Queue& queue, const View& y) { convolve(queue, x, w, y); });
  }

  /// An odd side goes with an address that is off alignment.
  View array(const Extents& shape, CachePolicy policy) {
    const Index size = detail::contiguous_bytes("sample", type_, shape) / size_of(type_);
    const View whole = with_policy(q.allocate(type_, {size + guard_elements}), policy);
    return {whole.memory(), type_, n % 2 * size_of(real_type(type_)), shape,
            detail::contiguous_strides(shape)};
  }

  View in(const Extents& shape) { return inputs_.emplace_back(array(shape, policies_.inputs)); }
  View out(const Extents& shape) { return array(shape, policies_.output); }

  SampleCall make(const View& y, const std::function<void(Queue&, const View&)>& run) {
    return {inputs_, y, [queue = q, y, run]() mutable { run(queue, y); }};
  }

  SampleCall product(const Matrix& a) {
    return make(out({a.rows()}), [a, x = in({a.columns()})](Queue& queue, const View& y) {
      matvec(queue, 1, a, x, 1, y);
    });
  }

  Queue q;
  Type type_;
  Index n;
  int variant_;
  SamplePolicies policies_;
  std::vector<View> inputs_;
};

View parts_of(const View& view) {
  const Type part = real_type(view.type());
  return {view.memory(), part, 0, {view.memory().bytes / size_of(part)}, {1}};
}

}  // namespace

const std::vector<std::string_view>& sample_kernels() {
  static const auto kernels = [] {
    std::vector names(detail::tuning::family_names.begin(), detail::tuning::family_names.end());
    names.insert(names.end(), {"small-product", "packed-product", "small-update", "solve",
                               "conversion", "random-matrix", "pool", "convolution"});
    return names;
  }();
  return kernels;
}

SampleCall sample_call(const Queue& queue, std::string_view kernel, Type type, Index side,
                       int variant, SamplePolicies policies) {
  return Builder{queue, type, side, variant, policies}.build(kernel);
}

std::vector<std::byte> result_of(Queue& queue, const SampleCall& call) {
  Queue host{Device::open("cpu")};
  Generator generator{0};
  std::vector<std::byte> bytes;
  const auto draw = [&](const View& operand) {
    const View parts = parts_of(operand);
    const View drawn = host.allocate(parts.type(), parts.shape());
    generator.integers(host, drawn, {parts.type() == Type::u8 ? 0 : -3, 4});
    bytes.resize(drawn.memory().bytes);
    host.download(drawn, bytes);
    queue.upload(bytes, parts);
  };
  for (const View& input : call.inputs) draw(input);
  draw(call.output);
  call.run();
  queue.download(parts_of(call.output), bytes);
  return bytes;
}

}  // namespace headrace::testing
