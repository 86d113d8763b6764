// -f pool and conv.

#include "reference/window.hpp"

#include <algorithm>
#include <cfloat>

#include "common/failure.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "families/arrays.hpp"

namespace headrace::cli {
namespace {

HeightWidth parse_sides(std::string_view flag, std::string_view text) {
  const Shape sides = parse_axes(flag, text, 'x', 0, max_size);
  if (sides.empty() || sides.size() > 2) stop("{}: {:?} is not like 3 or 3x5", flag, text);
  return {sides.front(), sides.back()};
}

/// Its arrays are x, then a convolution's weights and perhaps its bias, and last y in x's layout.
class WindowCase final : public ArrayCase {
 public:
  WindowCase(std::string_view function, const ArrayFlags& flags, Index offset)
      : ArrayCase{function, flags, offset} {
    std::ranges::sort(arrays_, std::greater{}, &NamedArray::name);
    std::string given;
    for (const NamedArray& array : arrays_) given = joined({given, array.name}, " ");
    if ((pools() ? given != "x" : given != "x w" && given != "x w bias") || !numbers_.empty() ||
        !flags.outputs.empty() || arrays_[0].shape.size() != 4) {
      stop("-f {} takes --in x=TYPE:NxCxHxW{}, and no --out", function,
           pools() ? "" : " w=TYPE:KxCxRxS and perhaps bias=TYPE:K");
    }
    if (flags.stride.empty()) flags_.stride = pools() ? flags.window : "1";
    const Extents x{arrays_[0].shape};
    Extents y{x[0], x[1], 1, 1};
    window_.size = window_.image = {x[2], x[3]};
    window_.kind = !pools()                      ? Kind::convolution
                   : flags.pool.ends_with("max") ? Kind::max
                                                 : Kind::average;
    if (!is_global()) {
      if (pools()) window_.size = parse_sides("--window", flags.window);
      window_.padding = parse_sides("--padding", flags.padding);
      window_.stride = parse_sides("--stride", flags_.stride);
      if (pools()) y = pooled_shape(x, pool_options());
    }
    if (!pools()) {
      const Extents weights{arrays_[1].shape};
      window_.dilation = parse_sides("--dilation", flags.dilation);
      y = convolved_shape(x, weights, convolution_options());
      window_.size = {weights[2], weights[3]};
      window_.group_inputs = weights[1];
      window_.group_outputs = weights[0] / flags.groups;
    }
    add_array({"y", arrays_[0].type, {y.begin(), y.end()}, arrays_[0].order, false, true});
  }

  Json problem_fields(Device device) const override {
    Json fields = ArrayCase::problem_fields(device);
    if (pools()) fields["pool"] = flags_.pool;
    if (pools() && !is_global()) fields["window"] = flags_.window;
    if (!is_global()) fields.update({{"stride", flags_.stride}, {"padding", flags_.padding}});
    if (!pools()) fields.update({{"dilation", flags_.dilation}, {"groups", flags_.groups}});
    return fields;
  }

 private:
  using Kind = reference::Window::Kind;

  bool pools() const { return function_ == "pool"; }
  bool is_global() const { return pools() && flags_.pool.starts_with("global"); }
  PoolOptions pool_options() const { return {window_.size, window_.stride, window_.padding}; }
  ConvolutionOptions convolution_options() const {
    return {window_.stride, window_.padding, window_.dilation, flags_.groups};
  }

  std::function<void(Queue&)> bind(std::vector<View>& views) const override {
    const View &x = views.front(), &y = views.back();
    if (is_global()) {
      const auto pool = window_.kind == Kind::max ? global_max_pool : global_average_pool;
      return [=](Queue& queue) { pool(queue, x, y, nchw); };
    }
    if (pools()) {
      return [=, finds_max = window_.kind == Kind::max, options = pool_options()](Queue& queue) {
        finds_max ? max_pool(queue, x, y, options) : average_pool(queue, x, y, options);
      };
    }
    ConvolutionOptions options = convolution_options();
    if (views.size() == 4) options.bias = views[2];
    return [=](Queue& queue) { convolve(queue, x, views[1], y, options); };
  }

  Samples expected(const std::vector<reference::Operand>& operands, std::size_t output,
                   Index count) const override {
    const auto images = [&](std::size_t k) {
      return [&, k](const reference::ImageIndex& at) {
        return operands[k][{at.begin(), at.end()}].real();
      };
    };
    Samples samples{window_.group_inputs * window_.size.height * window_.size.width};
    samples.indices = spread_over(operands[output].shape, count, samples.terms);
    for (const Shape& at : samples.indices) {
      const reference::Real bias = operands.size() == 4 ? operands[2][{at[1]}].real() : 0;
      const auto [value, scale] =
          window_at(window_, images(0), images(1), bias, {at[0], at[1], at[2], at[3]});
      samples.values.push_back(
          reference::converted({value, 8 * FLT_EPSILON * scale}, Type::f64, operands[output].type));
    }
    return samples;
  }

  reference::Window window_{Kind::max, 1, 1};
};

}  // namespace

std::shared_ptr<Case> window_case(std::string_view function, const ArrayFlags& flags,
                                  Index offset) {
  return std::make_shared<WindowCase>(function, flags, offset);
}

}  // namespace headrace::cli
