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

/// Calls work(y) on `out`, or else on a new array like x.
template <class Work>
nb::object into(const Output& out, const View& x, const Extents& shape, const Work& work) {
  View y = out ? out->view() : runtime::allocate(x.device(), x.type(), shape);
  work(y);
  return out ? nb::borrow(out->object) : nb::cast(std::move(y));
}

nb::object pool_windows(bool averages, AnyArray input, nb::handle window, nb::handle stride,
                        nb::handle padding, bool ceil_mode, bool count_padding,
                        std::string_view axes, const Output& out) {
  const PoolOptions options{height_width("window", window),
                            height_width("stride", stride),
                            height_width("padding", padding),
                            ceil_mode,
                            count_padding,
                            image_axes(axes)};
  const View x = input.view();
  return into(out, x, pooled_shape(x.shape(), options), [&](const View& y) {
    run(averages ? average_pool : max_pool, x, written(y), options);
  });
}

nb::object pool_images(bool averages, AnyArray input, std::string_view axes, const Output& out) {
  const View x = input.view();
  const ImageAxes order = image_axes(axes);
  // The library refuses another rank.
  const Extents shape =
      x.rank() == 4 ? Extents{x.shape()[0], x.shape()[order == nchw ? 1 : 3]} : Extents{};
  return into(out, x, shape, [&](const View& y) {
    run(averages ? global_average_pool : global_max_pool, x, written(y), order);
  });
}

nb::object convolve_images(AnyArray input, AnyArray kernels, std::optional<AnyArray> bias,
                           nb::handle stride, nb::handle padding, nb::handle dilation, Index groups,
                           std::string_view axes, const Output& out) {
  const View x = input.view();
  const View weights = kernels.view();
  ConvolutionOptions options{height_width("stride", stride),
                             height_width("padding", padding),
                             height_width("dilation", dilation),
                             groups,
                             {},
                             image_axes(axes)};
  if (bias) options.bias = bias->view();
  return into(out, x, convolved_shape(x.shape(), weights.shape(), options), [&](const View& y) {
    run([&](Queue& queue, const auto&... /*arrays*/) { convolve(queue, x, weights, y, options); },
        x, weights, written(y), options.bias.value_or(x));
  });
}

}  // namespace

void bind_windows(nb::module_& module) {
  module.def("pool_windows", pool_windows, "averages"_a, "x"_a, "window"_a, "stride"_a, "padding"_a,
             "ceil_mode"_a, "count_padding"_a, "axes"_a, "out"_a.none());
  module.def("pool_images", pool_images, "averages"_a, "x"_a, "axes"_a, "out"_a.none());
  module.def("convolve", convolve_images, "x"_a, "weights"_a, "bias"_a.none(), "stride"_a,
             "padding"_a, "dilation"_a, "groups"_a, "axes"_a, "out"_a.none());
}

}  // namespace headrace::python
