#include "tensor/task.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "bench/flags.hpp"
#include "failure.hpp"

namespace headrace::cli {
namespace {

constexpr std::array<std::string_view, 5> function_names{"map", "reduce", "scan", "pool", "conv"};

// With this limit no count of bytes overflows.
constexpr Index max_elements = Index{1} << 48;

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

Shape parse_list(std::string_view flag, std::string_view text, char separator, Index low,
                 Index high) {
  Shape list;
  if (text.empty()) return list;
  for (const std::string_view item : split(text, separator)) {
    const std::optional<Index> number = to_number<Index>(item);
    if (!number || *number < low || *number > high) {
      stop("{}: {:?} is not a whole number from {} to {}", flag, item, low, high);
    }
    list.push_back(*number);
  }
  if (list.size() > max_rank) stop("{}: {:?} has more than {} axes", flag, text, max_rank);
  return list;
}

HeightWidth parse_height_width(std::string_view flag, std::string_view text) {
  const Shape sides = parse_list(flag, text, 'x', 0, 1 << 28);
  if (sides.empty() || sides.size() > 2) stop("{}: {:?} is not like 3 or 3x5", flag, text);
  return {sides.front(), sides.back()};
}

Shape natural_order(std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::optional<Type> find_type(std::string_view name) {
  for (int k = 0; k <= static_cast<int>(Type::u4x2); ++k) {
    if (name_of(static_cast<Type>(k)) == name) return static_cast<Type>(k);
  }
  return std::nullopt;
}

void check_size(const Tensor& tensor) {
  double size = 1;
  for (const Index extent : tensor.shape) size *= static_cast<double>(std::max<Index>(extent, 1));
  if (size > max_elements) stop("{} has more than 2^48 elements", tensor.text());
}

Tensor parse_tensor(std::string_view flag, std::string_view name, std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  const std::optional<Type> type = find_type(parts[0]);
  if (!type || parts.size() > 3) {
    stop("{}: {:?} is not TYPE:SHAPE or TYPE:SHAPE:ORDER, as in f32:64x100:1,0", flag, text);
  }
  if (is_4_bit(*type)) stop("{}: no function takes arrays of {}", flag, name_of(*type));
  parts.resize(3);
  Tensor tensor{std::string{name}, *type, parse_list(flag, parts[1], 'x', 0, max_elements),
                parse_list(flag, parts[2], ',', 0, max_rank - 1)};
  const Shape natural = natural_order(tensor.shape.size());
  if (tensor.order.empty()) tensor.order = natural;
  if (!std::ranges::is_permutation(tensor.order, natural)) {
    stop("{}: the order in {:?} must have each axis once", flag, text);
  }
  check_size(tensor);
  return tensor;
}

std::optional<Argument::Value> parse_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (const auto whole = to_number<std::int64_t>(text)) return *whole;
  if (const auto large = to_number<std::uint64_t>(text)) return *large;
  if (const auto real = to_number<double>(text)) return *real;
  const std::vector<std::string_view> parts = split(text, ',');
  const auto real = to_number<double>(parts.front());
  const auto imaginary = to_number<double>(parts.back());
  if (parts.size() == 2 && real && imaginary) return std::complex{*real, *imaginary};
  return std::nullopt;
}

void add_input(Task& task, std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) stop("--in: {:?} is not like x=f32:64x100 or a=2", text);
  const std::string_view name = text.substr(0, equals);
  if (const auto value = parse_value(text.substr(equals + 1))) {
    task.numbers.push_back({std::string{name}, *value, std::string{text}});
  } else {
    task.tensors.push_back(parse_tensor("--in", name, text.substr(equals + 1)));
    task.tensors.back().is_read = true;
  }
}

void add_output(Task& task, std::string_view text) {
  if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
    task.tensors.push_back(parse_tensor("--out", text.substr(0, equals), text.substr(equals + 1)));
    task.tensors.back().is_written = true;
    return;
  }
  const auto input = std::ranges::find(task.tensors, text, &Tensor::name);
  if (input == task.tensors.end()) {
    stop("--out: {:?} is not like y=f32:64x100, nor the name of an array of --in", text);
  }
  input->is_written = true;
}

/// Puts the inputs in the order x, w, bias, and adds y in x's layout.
void complete_window(Task& task) {
  const TensorOptions& flags = task.flags;
  std::vector<std::string> names;
  std::ranges::sort(task.tensors, std::greater{}, &Tensor::name);
  std::ranges::transform(task.tensors, std::back_inserter(names), &Tensor::name);
  const std::string given = fmt::to_string(fmt::join(names, " "));
  const bool pools = task.function == Family::pool;
  if ((pools ? given != "x" : given != "x w" && given != "x w bias") || !task.numbers.empty() ||
      !flags.outputs.empty() || task.tensors[0].shape.size() != 4) {
    stop("-f {} takes --in x=TYPE:NxCxHxW{}, and no --out", name_of(task.function),
         pools ? "" : " w=TYPE:KxCxRxS and perhaps bias=TYPE:K");
  }
  const Tensor first = task.tensors[0];
  const Extents x{first.shape};
  const HeightWidth padding = parse_height_width("--padding", flags.padding);
  std::optional<HeightWidth> stride;
  if (!flags.stride.empty()) stride = parse_height_width("--stride", flags.stride);
  Extents shape{x[0], x[1], 1, 1};
  if (!pools) {
    task.convolution = {stride.value_or(1), padding,
                        parse_height_width("--dilation", flags.dilation), flags.groups};
    shape = convolved_shape(x, Extents{task.tensors[1].shape}, task.convolution);
  } else if (!flags.pool.starts_with("global")) {
    task.pool = {parse_height_width("--window", flags.window), stride, padding};
    shape = pooled_shape(x, task.pool);
  }
  task.tensors.push_back({"y", first.type, {shape.begin(), shape.end()}, first.order, false, true});
  check_size(task.tensors.back());
}

/// Makes the list of arguments anew for each call, as a caller's braces do.
template <class Call>
auto with_arguments(const Task& task, const std::vector<View>& views, const Call& call) {
  return [&task, views, call, arguments = std::vector<Argument>{}](Queue& queue) mutable {
    arguments.clear();
    for (std::size_t k = 0; k < views.size(); ++k) {
      arguments.emplace_back(task.tensors[k].name, views[k]);
    }
    for (const NamedNumber& number : task.numbers) {
      std::visit([&](const auto& value) { arguments.emplace_back(number.name, value); },
                 number.value);
    }
    call(queue, arguments);
  };
}

std::function<void(Queue&)> bind_pool(const Task& task, const View& x, const View& y) {
  const std::string& kind = task.flags.pool;
  if (kind.starts_with("global")) {
    const auto pool = kind == "global_max" ? global_max_pool : global_average_pool;
    return [=](Queue& queue) { pool(queue, x, y, nchw); };
  }
  const auto pool = kind == "max" ? max_pool : average_pool;
  return [=, &task](Queue& queue) { pool(queue, x, y, task.pool); };
}

}  // namespace

Index Tensor::size() const {
  return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

Shape Tensor::strides() const {
  Shape result(shape.size());
  Index stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    result[*axis] = stride;
    stride *= shape[*axis];
  }
  return result;
}

std::string Tensor::text() const {
  std::string result = fmt::format("{}={}", name, name_of(type));
  if (!shape.empty()) result += fmt::format(":{}", fmt::join(shape, "x"));
  if (!std::ranges::is_sorted(order)) result += fmt::format(":{}", fmt::join(order, ","));
  return result;
}

std::optional<Family> find_family(std::string_view name) {
  const auto* found = std::ranges::find(function_names, name);
  if (found == function_names.end()) return std::nullopt;
  return static_cast<Family>(found - function_names.begin());
}

std::string_view name_of(Family function) {
  return function_names[static_cast<std::size_t>(function)];
}

Task::Task(Family kind, const TensorOptions& given, Index first_element)
    : function{kind}, flags{given}, offset{first_element} {
  for (const std::string& text : given.inputs) add_input(*this, text);
  if (kind == Family::pool || kind == Family::conv) {
    complete_window(*this);
    return;
  }
  if (given.expr.empty() || given.outputs.empty()) {
    stop("-f {} needs --expr and --out; see --help", name_of(kind));
  }
  for (const std::string& text : given.outputs) add_output(*this, text);
  if (kind == Family::scan) axes = Shape{-1};
  if (kind != Family::map && !given.axes.empty()) {
    axes = parse_list("--axes", given.axes, ',', -max_rank, max_rank - 1);
    if (kind == Family::scan && axes->size() > 1) stop("--axes: a scan has one axis");
  }
}

Index Task::bytes_read() const {
  Index bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.is_read ? tensor.bytes() : 0;
  return bytes;
}

Index Task::bytes_written() const {
  Index bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.is_written ? tensor.bytes() : 0;
  return bytes;
}

std::function<void(Queue&)> Task::bind(const std::vector<View>& views) const {
  const Extents along{axes.value_or(Shape{})};
  switch (function) {
    case Family::map: return with_arguments(*this, views, Map{flags.expr});
    case Family::reduce:
      if (!axes) return with_arguments(*this, views, Reduce{flags.expr});
      return with_arguments(*this, views,
                            [=, reduce = Reduce{flags.expr}](Queue& queue, auto& list) {
                              reduce(queue, list, along);
                            });
    case Family::scan:
      return with_arguments(
          *this, views, [=, this, scan = Scan{flags.expr}](Queue& queue, auto& list) {
            scan(queue, list, static_cast<int>(along[0]), flags.exclusive ? exclusive : inclusive);
          });
    case Family::pool: return bind_pool(*this, views[0], views[1]);
    default:
      ConvolutionOptions options = convolution;
      if (views.size() == 4) options.bias = views[2];
      return [=](Queue& queue) { convolve(queue, views[0], views[1], views.back(), options); };
  }
}

}  // namespace headrace::cli
