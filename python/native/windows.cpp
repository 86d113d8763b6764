#include "call.hpp"
#include "import.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using Output = std::optional<AnyArray>;

HeightWidth height_width(std::string_view name, nb::handle object) {
  const Extents numbers = to_extents(object);
  if (numbers.rank() != 1 && numbers.rank() != 2)
    raise(PyExc_ValueError, "{} must be one number or two", name);
  return {numbers[0], numbers[numbers.rank() - 1]};
}

ImageAxes image_axes(std::string_view name) {
  if (name != "nchw" && name != "nhwc")
    raise(PyExc_ValueError, "axes = {:?} is not nchw or nhwc", name);
  return name == "nchw" ? nchw : nhwc;
}

ImageResult result_of(std::optional<bool> channels_last, const Output& out) {
  if (!out) return {channels_last};
  const Tensor* const own = own_array(out->object);
  return {channels_last, own ? *own : Tensor{out->view()}};
}

/// Another library's `out` is given back as it came.
nb::object returned(Tensor result, const Output& out) {
  return out ? nb::borrow(out->object) : nb::cast(std::move(result));
}

/// Binds pool(first, second, options, result), where `second` is an array, a shape or None.
template <class Pool>
void bind_pooling(nb::module_& module, const char* name, Pool pool) {
  module.def(
      name,
      [pool](nb::handle first, nb::handle second, nb::handle window, nb::handle stride,
             nb::handle padding, nb::handle dilation, bool ceil_mode, bool count_padding,
             std::string_view axes, std::optional<bool> channels_last, const Output& out) {
        const PoolOptions options{height_width("window", window),
                                  height_width("stride", stride.is_none() ? window : stride),
                                  height_width("padding", padding),
                                  ceil_mode,
                                  count_padding,
                                  image_axes(axes),
                                  height_width("dilation", dilation)};
        auto made = pool(to_tensor(first), second, options, result_of(channels_last, out));
        if constexpr (std::is_same_v<decltype(made), Tensor>) {
          return returned(std::move(made), out);
        } else {
          return std::pair{returned(std::move(made.first), out), std::move(made.second)};
        }
      },
      "first"_a, "second"_a.none(), "window"_a, "stride"_a.none(), "padding"_a, "dilation"_a,
      "ceil_mode"_a, "count_padding"_a, "axes"_a, "channels_last"_a.none(), "out"_a.none());
}

ConvolutionOptions convolution_options(nb::handle stride, nb::handle padding, nb::handle dilation,
                                       Index groups, std::string_view axes) {
  return {.stride = height_width("stride", stride),
          .padding = height_width("padding", padding),
          .dilation = height_width("dilation", dilation),
          .groups = groups,
          .axes = image_axes(axes)};
}

std::pair<Tensor, Tensor> both_gradients(nb::handle gradient, nb::handle x, nb::handle weights,
                                         nb::handle stride, nb::handle padding, nb::handle dilation,
                                         Index groups, std::string_view axes) {
  const Tensor given = to_tensor(gradient);
  return convolve_gradients(given, to_tensor(x, given.device()), to_tensor(weights, given.device()),
                            convolution_options(stride, padding, dilation, groups, axes));
}

/// `Third` is a bias, or the shape of a gradient.
template <class Third>
void bind_convolution(nb::module_& module, const char* name,
                      Tensor (*convolve)(const Tensor&, const Tensor&, const Third&,
                                         const ConvolutionOptions&, const ImageResult&)) {
  module.def(
      name,
      [convolve](nb::handle first, nb::handle second, nb::handle third, nb::handle stride,
                 nb::handle padding, nb::handle output_padding, nb::handle dilation, Index groups,
                 std::string_view axes, std::optional<bool> channels_last, const Output& out) {
        ConvolutionOptions options = convolution_options(stride, padding, dilation, groups, axes);
        options.output_padding = height_width("output_padding", output_padding);
        const Tensor images = to_tensor(first);
        Third converted;
        if constexpr (std::is_same_v<Third, Extents>) {
          converted = to_extents(third);
        } else if (!third.is_none()) {
          converted = to_tensor(third, images.device());
        }
        return returned(convolve(images, to_tensor(second, images.device()), converted, options,
                                 result_of(channels_last, out)),
                        out);
      },
      "first"_a, "second"_a, "third"_a.none(), "stride"_a, "padding"_a, "output_padding"_a,
      "dilation"_a, "groups"_a, "axes"_a, "channels_last"_a.none(), "out"_a.none());
}

nb::object pool_images(bool averages, AnyArray input, std::string_view axes, const Output& out) {
  const View x = input.view();
  const ImageAxes order = image_axes(axes);
  // The library refuses another rank.
  const Extents shape =
      x.rank() == 4 ? Extents{x.shape()[0], x.shape()[order == nchw ? 1 : 3]} : Extents{};
  View y = out ? out->view() : runtime::allocate(x.device(), x.type(), shape);
  run(averages ? global_average_pool : global_max_pool, x, written(y), order);
  return out ? nb::borrow(out->object) : nb::cast(std::move(y));
}

}  // namespace

void bind_windows(nb::module_& module) {
  bind_pooling(module, "max_pool", [](const Tensor& x, nb::handle /*none*/, const auto&... rest) {
    return max_pool(x, rest...);
  });
  bind_pooling(module, "max_pool_with_indices",
               [](const Tensor& x, nb::handle /*none*/, const auto&... rest) {
                 return max_pool_with_indices(x, rest...);
               });
  bind_pooling(module, "average_pool",
               [](const Tensor& x, nb::handle /*none*/, const auto&... rest) {
                 return average_pool(x, rest...);
               });
  bind_pooling(module, "max_pool_gradient",
               [](const Tensor& gradient, nb::handle x, const auto&... rest) {
                 return max_pool_gradient(gradient, to_tensor(x, gradient.device()), rest...);
               });
  bind_pooling(module, "average_pool_gradient",
               [](const Tensor& gradient, nb::handle shape, const auto&... rest) {
                 return average_pool_gradient(gradient, to_extents(shape), rest...);
               });
  module.def("pool_images", pool_images, "averages"_a, "x"_a, "axes"_a, "out"_a.none());
  bind_convolution<std::optional<Tensor>>(module, "convolve", convolve);
  bind_convolution<std::optional<Tensor>>(module, "convolve_transposed", convolve_transposed);
  bind_convolution<Extents>(module, "convolve_input_gradient", convolve_input_gradient);
  bind_convolution<Extents>(module, "convolve_weight_gradient", convolve_weight_gradient);
  module.def("convolve_gradients", both_gradients, "gradient"_a, "x"_a, "weights"_a, "stride"_a,
             "padding"_a, "dilation"_a, "groups"_a, "axes"_a);
}

}  // namespace headrace::python
