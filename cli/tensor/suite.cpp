#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "bench/flags.hpp"
#include "failure.hpp"
#include "suites/flags.hpp"
#include "tensor/task.hpp"

namespace headrace::cli {
namespace {

/// Makes the rows of one type. Those of the line "odd" have odd sizes and an offset.
class RowMaker {
 public:
  RowMaker(std::vector<Task>& rows, Index bytes, Type type, bool odd)
      : rows_{rows}, type_{type}, odd_{odd} {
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
    add("reduce", "argmax", Family::reduce,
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
      add("window", "max pool " + layout, Family::pool,
          {.inputs = {x}, .window = "3", .stride = "2", .padding = "1"});
      if (!odd_)
        add("window", "average pool " + layout, Family::pool, {.inputs = {x}, .pool = "average"});
      add("window", "depthwise " + layout, Family::conv,
          {.inputs = {x, array("w", {images_[1], 1, 3, 3})}, .padding = "1", .groups = images_[1]});
    }
  }

 private:
  static constexpr const char* nhwc_order = ":0,2,3,1";

  std::string array(const char* name, const Shape& shape) const {
    return Tensor{name, type_, shape}.text();
  }
  std::string matrix(const char* name) const { return array(name, {m_, n_}); }

  void add(const char* line, const std::string& name, Family function, const TensorOptions& flags) {
    Task& task = rows_.emplace_back(function, flags, odd_ ? 1 : 0);
    task.line = odd_ ? "odd" : line;
    task.name = fmt::format("{} {}{}", name, name_of(type_), odd_ ? " odd" : "");
  }

  void add_map(const char* line, const char* name, const char* text,
               const std::vector<std::string>& inputs, const std::string& output) {
    add(line, name, Family::map, {.expr = text, .inputs = inputs, .outputs = {output}});
  }

  void add_sum(const char* name, const Shape& x, const char* axes, const Shape& y) {
    add("reduce", name, Family::reduce,
        {.expr = "y = sum(x)",
         .inputs = {array("x", x)},
         .outputs = {Tensor{"y", Type::f32, y}.text()},
         .axes = axes});
  }

  void add_scan(const char* name, const Shape& shape, const char* axis) {
    add("scan", name, Family::scan,
        {.expr = "y = sum(x)",
         .inputs = {array("x", shape)},
         .outputs = {array("y", shape)},
         .axes = axis});
  }

  std::vector<Task>& rows_;
  Type type_;
  bool odd_;
  Index size_;
  Index m_;
  Index n_;
  Shape images_;
};

std::vector<Task> all_rows(Index bytes) {
  std::vector<Task> rows;
  const auto add = [&](void (RowMaker::*line)(), const std::vector<Type>& types, bool odd) {
    for (const Type type : types) (RowMaker{rows, bytes, type, odd}.*line)();
  };
  using enum Type;
  add(&RowMaker::maps, {f32, f16, u8}, false);
  add(&RowMaker::transposes, {f32, f16, u8}, false);
  add(&RowMaker::reductions, {f32, f16}, false);
  add(&RowMaker::scans, {f32}, false);
  add(&RowMaker::windows, {f32, f16}, false);
  for (const auto line : {&RowMaker::maps, &RowMaker::transposes, &RowMaker::reductions,
                          &RowMaker::scans, &RowMaker::windows}) {
    add(line, {f32}, true);
  }
  return rows;
}

}  // namespace

std::vector<Task> tensor_suite(const BenchOptions& options, const DeviceInfo& device) {
  check_lines(options, tensor_lines);
  for (const std::string_view name : split(options.functions, ',')) {
    if (!options.functions.empty() && !find_family(name)) {
      stop("-f: {:?} is not one of map, reduce, scan, pool, conv", name);
    }
  }
  std::vector<Task> rows = all_rows(array_bytes(options, device));
  std::erase_if(rows, [&](const Task& task) {
    return !is_chosen(options, task.line, task.name) ||
           !list_has(options.functions, name_of(task.function));
  });
  return rows;
}

}  // namespace headrace::cli
