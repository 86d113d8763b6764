// Row programs, sorts and matrix products, which only functions of a Tensor reach.

#include "families/arrays.hpp"
#include "headrace/runtime.hpp"
#include "headrace/sorting.hpp"
#include "reference/lines.hpp"

namespace headrace::cli {
namespace {

using reference::LineFunction;

/// Its arrays are the inputs and then the output, which the function lays out and allocates.
class TensorCase final : public ArrayCase {
 public:
  TensorCase(std::string_view function, const ArrayFlags& flags, Index offset)
      : ArrayCase{function, flags, offset}, axis_{flags.axes.empty() ? 0 : std::stoi(flags.axes)} {}

 private:
  Tensor apply(const Tensor& x, const Tensor& other) const {
    if (function_ == "matmul") return matmul(x, other);
    if (function_ == "sort") return sort(x, {.axis = axis_});
    if (function_ == "argsort") return argsort(x, {.axis = axis_});
    const Along along{.axis = Extents{axis_}, .keepdims = true};
    if (function_ == "softmax") {
      const Tensor e = exp(x - max(x, along));
      return e / sum(e, along);
    }
    const Tensor centred = x - mean(x, along);
    return centred / sqrt(mean(centred * centred, along) + reference::layer_norm_epsilon);
  }

  std::function<void(Queue&)> bind(std::vector<View>& views) const override {
    return [this, &views, x = Tensor{views[0]}, other = Tensor{views.end()[-2]}](Queue& queue) {
      const runtime::Scope scope{queue};
      // The last result's memory goes back to the pool, for this one.
      views.back() = views[0];
      Fused fused;
      const Tensor result = apply(x, other);
      fused.finish();
      views.back() = result.view();
    };
  }

  Samples expected(const std::vector<reference::Operand>& operands, std::size_t output,
                   Index count) const override {
    const reference::Operand& x = operands[0];
    const bool multiplies = function_ == "matmul";
    Samples samples{multiplies ? x.shape.back() : x.shape[axis_]};
    const Shape& shape = operands[output].shape;
    samples.indices = multiplies ? spread_over(shape, count, samples.terms)
                                 : spread_on_lines(shape, axis_, count);
    std::vector<reference::Number> results;
    for (const Shape& at : samples.indices) {
      if (!multiplies && at[axis_] == 0) results = results_on_line(x, at);
      samples.values.push_back(multiplies ? reference::Number{product_at(x, operands[1], at)}
                                          : results[at[axis_]]);
    }
    return samples;
  }

  std::vector<reference::Number> results_on_line(const reference::Operand& x, Shape at) const {
    std::vector<reference::Real> elements;
    for (; at[axis_] < x.shape[axis_]; ++at[axis_]) elements.push_back(x[at].real());
    return of_line(function_ == "sort"      ? LineFunction::sort
                   : function_ == "argsort" ? LineFunction::argsort
                   : function_ == "softmax" ? LineFunction::softmax
                                            : LineFunction::layer_norm,
                   x.type, elements);
  }

  int axis_;
};

}  // namespace

std::shared_ptr<Case> tensor_call_case(std::string_view function, const ArrayFlags& flags,
                                       Index offset) {
  return std::make_shared<TensorCase>(function, flags, offset);
}

}  // namespace headrace::cli
