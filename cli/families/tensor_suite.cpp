// The tensor suite, and the functions that it is made of.

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "families/arrays.hpp"

namespace headrace::cli {
namespace {

const std::vector<std::string_view> tensor_functions{"map", "reduce", "scan", "pool", "conv"};

std::shared_ptr<Case> tensor_case(std::string_view function, const ArrayFlags& flags,
                                  Index offset) {
  const bool has_window = function == "pool" || function == "conv";
  return (has_window ? window_case : expression_case)(function, flags, offset);
}

/// Makes the cases of one type. Those of the line "odd" have odd sizes and an offset.
class CaseMaker {
 public:
  CaseMaker(Cases& cases, std::string_view functions, Index bytes, Type type, bool odd)
      : cases_{cases}, functions_{functions}, type_{type}, odd_{odd} {
    const Index size = bytes / size_of(type);
    const Index columns = Index{1} << std::bit_width(static_cast<std::uint64_t>(size)) / 2;
    const Index less = odd ? 1 : 0;
    size_ = size - 3 * less;
    m_ = size / columns - 3 * less;
    n_ = columns - less;
    // Images shrink when the arrays are too small for one.
    const Index side = std::clamp<Index>(columns / 16, 4, 128);
    images_ = {std::max<Index>(size / (64 * side * side), 1), 64 - 3 * less, side - less,
               side - less};
  }

  void maps() {
    const char* sum = "y = a + b";
    add_map("map", "add", sum, {array("a", {size_}), array("b", {size_})}, array("y", {size_}));
    add_map("map", "add row", sum, {matrix("a"), array("b", {n_})}, matrix("y"));
    add_map("map", "add column", sum, {matrix("a"), array("b", {m_, 1})}, matrix("y"));
    if (odd_ || !is_floating(type_)) return;
    add_map("map", "relu", "y = max(a*x + b, 0)", {array("x", {size_}), "a=2.0", "b=-0.5"},
            array("y", {size_}));
    add_map("map", "tanh", "y = tanh(a*v + b)*a", {matrix("a"), array("v", {n_}), matrix("b")},
            matrix("y"));
  }

  void transposes() {
    add_map("transpose", "add transposed", "y = a + b", {matrix("a"), matrix("b") + ":1,0"},
            matrix("y"));
    add_map("transpose", "transpose", "y = x", {matrix("x") + ":1,0"}, matrix("y"));
    add_map("transpose", "nchw to nhwc", "y = x", {array("x", images_)},
            array("y", images_) + nhwc_order);
  }

  void reductions() {
    add_sum("sum all", {size_}, "0", {});
    add_sum("sum rows", {m_, n_}, "1", {m_});
    add_sum("sum columns", {m_, n_}, "0", {n_});
    if (type_ != Type::f32) return;
    add_sum("sum nchw to c", images_, "0,2,3", {images_[1]});
    if (odd_) return;
    add_sum("sum inner 4", {size_ / 4, 4}, "1", {size_ / 4});
    add_sum("sum down 4 columns", {size_ / 4, 4}, "0", {4});
    add("reduce", "argmax", "reduce",
        {.expr = "y = argmax(x)",
         .inputs = {array("x", {size_})},
         .outputs = {"y=i64"},
         .axes = "0"});
  }

  void scans() {
    if (!odd_) add_scan("cumsum flat", {size_}, "0");
    add_scan("cumsum rows", {m_, n_}, "1");
    add_scan("cumsum columns", {m_, n_}, "0");
  }

  void windows() {
    for (const std::string layout : {"nchw", "nhwc"}) {
      const std::string order = layout == "nhwc" ? nhwc_order : "";
      const std::string x = array("x", images_) + order;
      add("window", "max pool " + layout, "pool",
          {.inputs = {x}, .window = "3", .stride = "2", .padding = "1"});
      if (!odd_)
        add("window", "average pool " + layout, "pool", {.inputs = {x}, .pool = "average"});
      add("window", "depthwise " + layout, "conv",
          {.inputs = {x, array("w", {images_[1], 1, 3, 3})}, .padding = "1", .groups = images_[1]});
    }
  }

 private:
  static constexpr const char* nhwc_order = ":0,2,3,1";

  std::string array(const char* name, const Shape& shape) const {
    return NamedArray{name, type_, shape}.text();
  }
  std::string matrix(const char* name) const { return array(name, {m_, n_}); }

  void add(const char* line, const std::string& name, const char* function,
           const ArrayFlags& flags) {
    if (!list_has(functions_, function)) return;
    Case& added = *cases_.emplace_back(tensor_case(function, flags, odd_ ? 1 : 0));
    added.line = odd_ ? "odd" : line;
    added.name = fmt::format("{} {}{}", name, name_of(type_), odd_ ? " odd" : "");
  }

  void add_map(const char* line, const char* name, const char* text,
               const std::vector<std::string>& inputs, const std::string& output) {
    add(line, name, "map", {.expr = text, .inputs = inputs, .outputs = {output}});
  }

  void add_sum(const char* name, const Shape& x, const char* axes, const Shape& y) {
    add("reduce", name, "reduce",
        {.expr = "y = sum(x)",
         .inputs = {array("x", x)},
         .outputs = {NamedArray{"y", Type::f32, y}.text()},
         .axes = axes});
  }

  void add_scan(const char* name, const Shape& shape, const char* axis) {
    add("scan", name, "scan",
        {.expr = "y = sum(x)",
         .inputs = {array("x", shape)},
         .outputs = {array("y", shape)},
         .axes = axis});
  }

  Cases& cases_;
  std::string_view functions_;
  Type type_;
  bool odd_;
  Index size_;
  Index m_;
  Index n_;
  Shape images_;
};

Cases tensor_suite(const BenchOptions& options, Index bytes) {
  for (const std::string_view name : split(options.functions, ',')) {
    if (!options.functions.empty() && std::ranges::count(tensor_functions, name) == 0) {
      stop("-f: {:?} is not one of {}", name, fmt::join(tensor_functions, ", "));
    }
  }
  Cases cases;
  const auto add = [&](void (CaseMaker::*line)(), const std::vector<Type>& types, bool odd) {
    for (const Type type : types) (CaseMaker{cases, options.functions, bytes, type, odd}.*line)();
  };
  using enum Type;
  add(&CaseMaker::maps, {f32, f16, u8}, false);
  add(&CaseMaker::transposes, {f32, f16, u8}, false);
  add(&CaseMaker::reductions, {f32, f16}, false);
  add(&CaseMaker::scans, {f32}, false);
  add(&CaseMaker::windows, {f32, f16}, false);
  for (const auto line : {&CaseMaker::maps, &CaseMaker::transposes, &CaseMaker::reductions,
                          &CaseMaker::scans, &CaseMaker::windows}) {
    add(line, {f32}, true);
  }
  return cases;
}

Cases choose_tensors(const BenchOptions& options, Device device) {
  if (options.peer) stop("--peer is for BLAS routines; bench/tensor_targets.py times other peers");
  if (!(options.blas.precisions + options.blas.m + options.blas.n).empty()) {
    stop("-r, -m and -n are for BLAS routines; give types and shapes with --in and --out");
  }
  if (!options.suite.empty()) return tensor_suite(options, options.array_bytes(device));
  return {tensor_case(options.functions, options.arrays, options.offset)};
}

}  // namespace

Family tensor_family() {
  return {.suite = "tensor",
          .lines = {"map", "transpose", "reduce", "scan", "window", "odd"},
          .functions = tensor_functions,
          .choose = choose_tensors,
          .reports_host_time = true};
}

}  // namespace headrace::cli
