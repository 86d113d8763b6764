#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include "core/extents.hpp"
#include "reference/window.hpp"
#include "support/devices.hpp"
#include "support/guarded_buffer.hpp"
#include "support/instruction_sets.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using Four = std::array<Index, 4>;  // in the order n, c, h, w

/// Where an array's elements lie.
struct Placement {
  std::array<int, 4> order;  // the axes, slowest first
  Four steps = {1, 1, 1, 1};
  Index shift = 0;
};
constexpr Placement planar{{0, 1, 2, 3}};
constexpr Placement interleaved{{0, 2, 3, 1}};

enum class Operation : std::uint8_t { max, average, convolution, global_max, global_average };

struct WindowCase {
  Operation operation;
  Type type;
  Four shape;
  HeightWidth window = 3;
  HeightWidth stride = 1;
  HeightWidth padding = 0;
  Placement x = planar;
  Placement y = x;
  ImageAxes axes = nchw;
  bool ceil_mode = false;
  bool count_padding = true;
  HeightWidth dilation = 1;
  Index group_inputs = 1;
  Index group_outputs = 1;
  bool has_bias = true;
};

template <class Function>
void for_each_index(const Four& shape, const Function& function) {
  for (Index k = 0; k < shape[0] * shape[1] * shape[2] * shape[3]; ++k) {
    function(Four{k / (shape[1] * shape[2] * shape[3]), k / (shape[2] * shape[3]) % shape[1],
                  k / shape[3] % shape[2], k % shape[3]});
  }
}

/// An array with NaN in its gaps and round it.
class TestImages {
 public:
  TestImages(Queue& queue, Type type, const Four& shape, const Placement& placement)
      : shape_{shape}, buffer_{queue, type, lay_out(placement), placement.shift}, type_{type} {}

  void fill(std::mt19937_64& random) {
    for_each_index(shape_, [&](const Four& i) {
      values_[place(i)] = random_element(random, type_).real();
      buffer_.set(place(i), values_[place(i)]);
    });
  }

  View upload(ImageAxes axes) {
    const View flat = buffer_.upload();
    const auto ordered = [&](const Four& e) {
      return axes == nchw ? Extents{e[0], e[1], e[2], e[3]} : Extents{e[0], e[2], e[3], e[1]};
    };
    return {flat.memory(), type_, flat.byte_offset() + origin_ * size_of(type_), ordered(shape_),
            ordered(strides_)};
  }

  long double operator[](const Four& i) const { return values_[place(i)]; }
  Index place(const Four& i) const {
    return std::inner_product(i.begin(), i.end(), strides_.begin(), origin_);
  }
  GuardedBuffer& buffer() { return buffer_; }

 private:
  Index lay_out(const Placement& placement) {
    Index size = 1;
    for (int k = 3; k >= 0; --k) {
      const int axis = placement.order[k];
      strides_[axis] = size * placement.steps[axis];
      origin_ -= std::min<Index>(strides_[axis], 0) * (shape_[axis] - 1);
      size = std::abs(strides_[axis]) * shape_[axis];
    }
    values_.resize(size);
    return size;
  }

  Four shape_;
  Four strides_{};
  Index origin_ = 0;
  std::vector<long double> values_;
  GuardedBuffer buffer_;
  Type type_;
};

/// Counts windows by trying each place.
Index outputs_along(Index inputs, Index span, Index stride, Index padding, bool ceil_mode) {
  Index count = 0;
  while (count * stride + span <= inputs + 2 * padding) ++count;
  const bool leaves_some = (count - 1) * stride + span < inputs + 2 * padding;
  return count + (ceil_mode && leaves_some && count * stride < inputs + padding ? 1 : 0);
}

Expected definition(const WindowCase& c, const TestImages& x, const TestImages& weights,
                    long double bias, const Four& at) {
  using enum reference::Window::Kind;
  const bool takes_largest = c.operation == Operation::max || c.operation == Operation::global_max;
  const reference::Window window{takes_largest                           ? max
                                 : c.operation == Operation::convolution ? convolution
                                                                         : average,
                                 {c.shape[2], c.shape[3]},
                                 c.window,
                                 c.stride,
                                 c.padding,
                                 c.dilation,
                                 c.count_padding,
                                 c.group_inputs,
                                 c.group_outputs};
  return window_at(
      window, [&](const Four& i) { return x[i]; }, [&](const Four& i) { return weights[i]; }, bias,
      at);
}

void call(Queue& queue, const WindowCase& c, const View& x, const View& weights, const View& bias,
          const View& y) {
  const PoolOptions pool{c.window, c.stride, c.padding, c.ceil_mode, c.count_padding, c.axes};
  switch (c.operation) {
    case Operation::max: return max_pool(queue, x, y, pool);
    case Operation::average: return average_pool(queue, x, y, pool);
    case Operation::global_max: return global_max_pool(queue, x, y, c.axes);
    case Operation::global_average: return global_average_pool(queue, x, y, c.axes);
    case Operation::convolution:
      return convolve(queue, x, weights, y,
                      {c.stride, c.padding, c.dilation, c.shape[1] / c.group_inputs,
                       c.has_bias ? std::optional{bias} : std::nullopt, c.axes});
  }
}

Four y_shape_of(const WindowCase& c) {
  return {c.shape[0], c.shape[1] / c.group_inputs * c.group_outputs,
          outputs_along(c.shape[2], (c.window.height - 1) * c.dilation.height + 1, c.stride.height,
                        c.padding.height, c.ceil_mode),
          outputs_along(c.shape[3], (c.window.width - 1) * c.dilation.width + 1, c.stride.width,
                        c.padding.width, c.ceil_mode)};
}

/// Describes the first wrong or stray element; else is empty.
std::string fault_in(TestImages& written, const WindowCase& c) {
  const long double rounding = c.type == Type::f16 ? 0x1p-11 : c.type == Type::bf16 ? 0x1p-8 : 0;
  const std::string fault = written.buffer().first_fault(rounding + 2e-6);
  return fault.empty()
             ? fault
             : fmt::format("operation {}, {} {}, window {} x {}: {}", static_cast<int>(c.operation),
                           name_of(c.type), detail::to_string(Extents{c.shape}), c.window.height,
                           c.window.width, fault);
}

std::string fault_of(Queue& queue, const WindowCase& c) {
  const Four y_shape = y_shape_of(c);
  const Index channels = y_shape[1];
  TestImages x{queue, c.type, c.shape, c.x};
  TestImages y{queue, c.type, y_shape, c.y};
  TestImages weights{
      queue, c.type, {channels, c.group_inputs, c.window.height, c.window.width}, c.x};
  TestImages bias{queue, c.type, {1, channels, 1, 1}, c.y};
  std::mt19937_64 random{static_cast<std::uint64_t>(c.shape[2] * 1000 + c.shape[3])};
  for (TestImages* input : {&x, &weights, &bias}) input->fill(random);
  const bool adds_bias = c.operation == Operation::convolution && c.has_bias;
  for_each_index(y_shape, [&](const Four& at) {
    y.buffer().expect(y.place(at),
                      definition(c, x, weights, adds_bias ? bias[{0, at[1], 0, 0}] : 0, at));
  });
  const View biases = bias.upload(nchw);
  call(queue, c, x.upload(c.axes), weights.upload(c.axes),
       {biases.memory(), c.type, biases.byte_offset(), {channels}, {biases.strides()[1]}},
       y.upload(c.axes));
  return fault_in(y, c);
}

/// The places in x, and in a filter, of the taps of one of y's elements that meet the image.
std::vector<std::pair<Four, Four>> taps_of(const WindowCase& c, const Four& at) {
  std::vector<std::pair<Four, Four>> taps;
  for_each_index({1, c.group_inputs, c.window.height, c.window.width}, [&](const Four& tap) {
    const Four input{at[0], at[1] / c.group_outputs * c.group_inputs + tap[1],
                     at[2] * c.stride.height + tap[2] * c.dilation.height - c.padding.height,
                     at[3] * c.stride.width + tap[3] * c.dilation.width - c.padding.width};
    if (input[2] >= 0 && input[2] < c.shape[2] && input[3] >= 0 && input[3] < c.shape[3])
      taps.emplace_back(input, Four{at[1], tap[1], tap[2], tap[3]});
  });
  return taps;
}

/// An average must not count its padding.
std::string gradient_fault_of(Queue& queue, const WindowCase& c) {
  const Four y_shape = y_shape_of(c);
  const Four filters{y_shape[1], c.group_inputs, c.window.height, c.window.width};
  TestImages x{queue, c.type, c.shape, c.x}, x_gradient{queue, c.type, c.shape, c.x};
  TestImages weights{queue, c.type, filters, c.x}, weights_gradient{queue, c.type, filters, c.y};
  TestImages gradient{queue, c.type, y_shape, c.y};
  std::mt19937_64 random{static_cast<std::uint64_t>(c.shape[2] * 1000 + c.shape[3])};
  for (TestImages* input : {&x, &weights, &gradient}) input->fill(random);
  std::map<Four, Expected> of_x, of_weights;
  const auto add = [](Expected& sum, long double term) {
    sum.value += term;
    sum.scale += static_cast<double>(std::abs(term));
  };
  for_each_index(y_shape, [&](const Four& at) {
    const auto taps = taps_of(c, at);
    if (c.operation == Operation::max) {
      const auto value = [&](const auto& tap) { return x[tap.first]; };
      return add(of_x[std::ranges::max_element(taps, {}, value)->first], gradient[at]);
    }
    for (const auto& [input, weight] : taps) {
      const bool averages = c.operation == Operation::average;
      add(of_x[input], gradient[at] * (averages ? 1.L / taps.size() : weights[weight]));
      add(of_weights[weight], gradient[at] * x[input]);
    }
  });
  for_each_index(c.shape, [&](const Four& i) { x_gradient.buffer().expect(x.place(i), of_x[i]); });
  const PoolOptions pool{c.window, c.stride, c.padding, c.ceil_mode, false, c.axes};
  const View given = gradient.upload(c.axes);
  const View written = x_gradient.upload(c.axes);
  if (c.operation == Operation::convolution) {
    for_each_index(filters, [&](const Four& i) {
      weights_gradient.buffer().expect(weights_gradient.place(i), of_weights[i]);
    });
    convolve_gradients(queue, given, x.upload(c.axes), weights.upload(c.axes), written,
                       weights_gradient.upload(c.axes),
                       {c.stride, c.padding, c.dilation, c.shape[1] / c.group_inputs, {}, c.axes});
    return fault_in(x_gradient, c) + fault_in(weights_gradient, c);
  }
  c.operation == Operation::max ? max_pool_gradient(queue, given, x.upload(c.axes), written, pool)
                                : average_pool_gradient(queue, given, written, pool);
  return fault_in(x_gradient, c);
}

Placement any_placement() {
  Placement placement = any_bool() ? planar : interleaved;
  std::swap(placement.order[any_from(0, 3)], placement.order[any_from(0, 3)]);
  for (Index& step : placement.steps) step = any_of<Index>({1, 1, 1, 1, -1, 2, -3});
  placement.shift = any_from(0, 3);
  return placement;
}

/// Two in three are dense, as fast kernels need.
WindowCase any_images(Operation operation, const std::vector<Type>& types) {
  const auto extent = [] { return any_bool() ? any_from(1, 21) : 8 * any_from(1, 4); };
  WindowCase c{operation,
               any_of(types),
               {any_from(1, 2), any_of<Index>({1, 3, 4, 6, 8}), extent(), extent()}};
  c.x = c.y = any_bool() ? planar : interleaved;
  if (any_from(0, 2) == 0) c.x = any_placement(), c.y = any_bool() ? c.y : any_placement();
  c.axes = any_bool() ? nchw : nhwc;
  return c;
}

HeightWidth any_pair(const std::vector<Index>& choices) {
  const Index height = any_of(choices);
  return {height, any_bool() ? height : any_of(choices)};
}

/// Grows the images until they hold a window.
WindowCase with_room(WindowCase c) {
  c.shape[2] =
      std::max(c.shape[2], (c.window.height - 1) * c.dilation.height + 1 - 2 * c.padding.height);
  c.shape[3] =
      std::max(c.shape[3], (c.window.width - 1) * c.dilation.width + 1 - 2 * c.padding.width);
  return c;
}

class Windows : public OnDevice {
 protected:
  void SetUp() override {
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "these kernels have no warps";
    OnDevice::SetUp();
  }

  /// An emulated device takes a second to compile a program, and each small window has its own.
  bool is_emulated() { return info().backend == Backend::opencl && coverage().types.size() < 4; }
  int cases() { return info().backend == Backend::cpu ? 300 : is_emulated() ? 6 : 50; }
  std::vector<Type> types() {
    if (is_emulated()) return {Type::f32};
    return {Type::f32, Type::f16, Type::bf16};
  }
};
ON_EVERY_DEVICE(Windows);

TEST_P(Windows, PoolingMatchesItsDefinition) {
  check_property(cases(), [&] {
    WindowCase c = any_images(any_bool() ? Operation::max : Operation::average, types());
    c.window =
        is_emulated() ? HeightWidth{any_from(7, 9), 8} : any_pair({1, 2, 2, 3, 3, 3, 4, 5, 7, 9});
    c.stride = any_pair({1, 1, 2, 2, 2, 3, 4});
    c.padding = {any_from(0, c.window.height / 2), any_from(0, c.window.width / 2)};
    c.ceil_mode = any_bool();
    c.count_padding = any_bool();
    RC_ASSERT(fault_of(queue(), with_room(c)) == "");
  });
}

TEST_P(Windows, ConvolutionMatchesItsDefinition) {
  check_property(cases(), [&] {
    WindowCase c = any_images(Operation::convolution, types());
    c.window = any_pair({1, 2, 3, 3, 3, 5, 7});
    c.stride = any_pair({1, 1, 1, 2, 2, 3});
    c.padding = any_pair({0, 1, 1, 2, 3});
    c.has_bias = any_bool();
    c.dilation = any_pair({1, 1, 1, 2, 2, 4});
    if (is_emulated() || any_from(0, 2) == 0) {
      c.group_inputs = any_bool() ? c.shape[1] : c.shape[1] % 2 == 0 ? 2 : 1;
      c.group_outputs = any_from(is_emulated() ? 2 : 1, 3);
    }
    RC_ASSERT(fault_of(queue(), with_room(c)) == "");
  });
}

TEST_P(Windows, SmallCasesReachEveryKernelAndLayout) {
  using enum Operation;
  for (const WindowCase& c : std::vector<WindowCase>{
           {max, Type::f16, {2, 3, 19, 16}, 3, 2, 1},
           {max, Type::f32, {1, 8, 10, 12}, 3, 2, 0, interleaved, interleaved, nhwc, true},
           {average, Type::bf16, {2, 2, 19, 21}, 2, 2},
           {average,
            Type::f32,
            {2, 3, 9, 6},
            {3, 2},
            {1, 2},
            1,
            {{3, 0, 2, 1}, {1, -1, 2, -1}},
            planar,
            nchw,
            true,
            false},
           {convolution, Type::f32, {2, 3, 10, 12}, 3, 1, 2, planar, planar, nchw, false, true, 2},
           {convolution, Type::f16, {1, 2, 3, 7}, 3, 1, 1},
           {convolution, Type::bf16, {2, 8, 9, 7}, 3, 1, 1, interleaved},
           {convolution, Type::bf16, {1, 2, 9, 9}, {7, 8}, 2, 3}}) {
    EXPECT_EQ(fault_of(queue(), c), "");
  }
}

TEST_P(Windows, SmallGradientsReachEveryKernel) {
  using enum Operation;
  // The shift puts the ends of the arrays inside vectors.
  constexpr Placement shifted{planar.order, {1, 1, 1, 1}, 1};
  for (const WindowCase& c :
       std::vector<WindowCase>{{convolution, Type::bf16, {3, 40, 5, 5}, 3, 2, 1, shifted},
                               {convolution, Type::f32, {2, 3, 5, 6}, {2, 3}, 1, 1, interleaved},
                               {max, Type::f32, {1, 2, 6, 8}, 2, 2},
                               {max, Type::f32, {1, 2, 9, 9}, 8, 1, 1}}) {
    EXPECT_EQ(gradient_fault_of(queue(), c), "");
  }
}

TEST_P(Windows, GradientsMatchTheirDefinitions) {
  check_property(is_emulated() ? 1 : cases(), [&] {
    using enum Operation;
    WindowCase c = any_images(any_of<Operation>({max, average, convolution, convolution}), types());
    c.window = any_pair({1, 2, 3, 3, 3, 5, 8});
    c.stride = any_pair({1, 1, 2, 2, 3});
    const Index share = c.operation == convolution ? 1 : 2;
    c.padding = {any_from(0, c.window.height / share), any_from(0, c.window.width / share)};
    c.ceil_mode = c.operation != convolution && any_bool();
    if (c.operation == convolution) c.dilation = any_pair({1, 1, 1, 2});
    RC_ASSERT(gradient_fault_of(queue(), with_room(c)) == "");
  });
}

TEST(CpuWindows, LanesAreCutIntoBlocksAndTilesInEveryInstructionSet) {
  using enum Operation;
  for_each_instruction_set([](Queue& queue) {
    for (const WindowCase& c : std::vector<WindowCase>{
             {max, Type::f16, {1, 17, 19, 261}, 3, 2, 1},
             {average, Type::f32, {1, 20, 4, 71}, {3, 2}, {2, 1}, 1, interleaved},
             {convolution, Type::bf16, {1, 260, 9, 10}, {2, 3}, 1, 1, interleaved}}) {
      EXPECT_EQ(gradient_fault_of(queue, c), "");
    }
  });
}

TEST(CpuWindows, LinesAreCutIntoSpansAndBandsInEveryInstructionSet) {
  using enum Operation;
  for_each_instruction_set([](Queue& queue) {
    for (const WindowCase& c : std::vector<WindowCase>{
             {max, Type::f16, {1, 1, 37, 17001}, 3, 2, 1},
             {average, Type::f32, {1, 70, 37, 251}, {3, 2}, {2, 3}, 1, interleaved, interleaved},
             {convolution, Type::bf16, {1, 67, 18, 251}, {2, 3}, 1, 1, interleaved, interleaved},
             {convolution, Type::f32, {2, 3, 5, 131}, 3, 1, 1}}) {
      EXPECT_EQ(fault_of(queue, c), "");
    }
  });
}

TEST_P(Windows, GlobalPoolingTakesWholeImages) {
  for (const Type type : types()) {
    for (const Placement& placement : {planar, interleaved}) {
      const Operation operation =
          placement.order == planar.order ? Operation::global_max : Operation::global_average;
      const ImageAxes axes = type == Type::f32 ? nchw : nhwc;
      EXPECT_EQ(fault_of(queue(),
                         {operation, type, {2, 5, 9, 13}, {9, 13}, 1, 0, placement, planar, axes}),
                "");
    }
  }
  const View x = array<float>({1, 2, 3, 5, 6, 10});
  const Array<float> y{queue(), {1, 2}};
  global_average_pool(queue(), {x.memory(), Type::f32, 0, {1, 2, 1, 3}, {6, 3, 3, 1}}, y);
  EXPECT_THAT(y.download(queue()), ::testing::ElementsAre(2, 7));
}

TEST_P(Windows, AnInfiniteWeightOnPaddingGivesNan) {
  const auto is_nan = ::testing::IsNan();
  // Depthwise, and then dense, which takes another kernel.
  for (const Index channels : {1, 2}) {
    const View x = ones(queue(), Type::f32, {1, channels, 2, 2});
    const View weights = ones(queue(), Type::f32, {1, channels, 3, 3});
    full(queue(), weights.slice(0, 1, 1, 2).slice(0, 1, 1, 3), INFINITY);
    const Array<float> y{queue(), {1, 1, 2, 2}};
    convolve(queue(), x, weights, y, {.padding = 1});
    EXPECT_THAT(y.download(queue()), ::testing::ElementsAre(is_nan, is_nan, is_nan, INFINITY));
  }
}

TEST_P(Windows, NanWinsAMaxAndPaddingDoesNot) {
  const auto is_nan = ::testing::IsNan();
  Array<float> x{queue(), {1, 1, 1, 8}};
  x.upload(queue(), std::array{-INFINITY, -INFINITY, -3.F, NAN, INFINITY, -2.F, -5.F, -4.F});
  const Array<float> y{queue(), {1, 1, 1, 4}};
  max_pool(queue(), x, y, {.window = {1, 3}, .stride = 2, .padding = {0, 1}});
  EXPECT_THAT(y.download(queue()), ::testing::ElementsAre(-INFINITY, is_nan, is_nan, -2));
  max_pool(queue(), x, y, {.window = {8, 3}, .stride = HeightWidth{8, 2}, .padding = {4, 1}});
  EXPECT_THAT(y.download(queue()), ::testing::ElementsAre(-INFINITY, is_nan, is_nan, -2));
}

TEST_P(Windows, BadArgumentsAreNamed) {
  Queue& q = queue();
  const Array<float> x{q, {2, 4, 6, 6}};
  const Array<float> y{q, {2, 4, 3, 3}};
  const Array<float> weights{q, {4, 2, 4, 4}};
  const auto pooling = [&](const View& from, const View& to, const PoolOptions& options = {}) {
    return [&q, from, to, options] { max_pool(q, from, to, options); };
  };
  const auto convolving = [&](const ConvolutionOptions& options) {
    return [&, options] { convolve(q, x, weights, y, options); };
  };
  const auto y_in = [&](const Memory& memory, const Extents& strides) {
    return View{memory, Type::f32, 0, y.shape(), strides};
  };
  Memory read_only = y.memory();
  read_only.read_only = true;
  Memory table = y.memory();
  table.indirect = true;
  const std::vector<std::pair<std::function<void()>, std::string>> calls{
      {pooling(x, y, {.window = 3}), "max_pool: y has shape [2, 4, 3, 3], but needs [2, 4, 2, 2]"},
      {pooling(x, y, {.window = {2, 0}}), "window = 2 x 0"},
      {pooling(x, y, {.stride = -1}), "stride = -1 x -1"},
      {pooling(x, y, {.padding = 2}), "padding = 2 x 2 is more than half"},
      {pooling(x, y, {.window = 7}), "the window spans 7 rows, but x has 6"},
      {pooling(Array<float>{q, {6, 6}}, y), "x has shape [6, 6]"},
      {pooling(x.slice(0, 0, 1, 2), y), "no rows"},
      {pooling(Array<Float16>{q, x.shape()}, y), "x has type f16"},
      {pooling(x, Array<int>{q, y.shape()}), "y has type i32"},
      {pooling(x, y_in(x.memory(), y.strides())), "y overlaps x"},
      {pooling(x, y_in(y.memory(), {36, 9, 2, 1})), "its elements may coincide"},
      {pooling(x, y_in(read_only, y.strides())), "y is read-only"},
      {pooling(x, y_in(table, y.strides())), "y is a table of pointers"},
      {[&] { global_max_pool(q, x, y); }, "needs [2, 4, 1, 1]"},
      {convolving({.groups = 3}), "groups = 3"},
      {convolving({}), "needs the 4 channels of a group"},
      {convolving({.dilation = 0, .groups = 2}), "dilation = 0 x 0"},
      {convolving({.dilation = INT64_MAX / 2, .groups = 2}), "overflow"},
      {convolving({.padding = INT64_MAX / 2, .groups = 2}), "overflow"},
      {convolving({.groups = 2, .bias = Array<float>{q, {3}}}), "bias has shape [3]"},
      {convolving({.groups = 2, .bias = View{y.memory(), Type::f32, 0, {4}, {1}}}),
       "y overlaps bias"}};
  for (const auto& [refused, text] : calls) EXPECT_REFUSED(refused, text);
  EXPECT_NO_THROW(pooling(x.slice(0, 0), y.slice(0, 0))());
}

TEST(WindowShapes, AreThoseOfPyTorch) {
  EXPECT_EQ(pooled_shape({8, 64, 112, 113}, {.window = 3, .stride = 2, .padding = 1}),
            Extents(8, 64, 56, 57));
  EXPECT_EQ(pooled_shape({1, 5, 1, 3}, {.ceil_mode = true, .axes = nhwc}), Extents(1, 3, 1, 3));
  EXPECT_EQ(pooled_shape({1, 1, 5, 5}, {.padding = 1, .ceil_mode = true}), Extents(1, 1, 3, 3));
  EXPECT_EQ(convolved_shape({20, 16, 50, 100}, {33, 16, 3, 5},
                            {.stride = {2, 1}, .padding = {4, 2}, .dilation = {3, 1}}),
            Extents(20, 33, 26, 100));
}

}  // namespace
}  // namespace headrace::testing
