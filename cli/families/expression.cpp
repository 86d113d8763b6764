// -f map, reduce and scan.

#include "reference/expression.hpp"

#include <fmt/ranges.h>

#include "common/failure.hpp"
#include "common/json.hpp"
#include "families/arrays.hpp"

namespace headrace::cli {
namespace {

class ExpressionCase final : public ArrayCase {
 public:
  ExpressionCase(std::string_view function, const ArrayFlags& flags, Index offset)
      : ArrayCase{function, flags, offset}, prefix_{flags.exclusive ? exclusive : inclusive} {
    if (flags.expr.empty() || flags.outputs.empty()) {
      stop("-f {} needs --expr and --out; see --help", function);
    }
    if (scans()) axes_ = Shape{-1};
    if (function != "map" && !flags.axes.empty()) {
      axes_ = parse_axes("--axes", flags.axes, ',', -max_rank, max_rank - 1);
      if (scans() && axes_->size() > 1) stop("--axes: a scan has one axis");
    }
  }

  Json problem_fields(Device device) const override {
    Json fields = ArrayCase::problem_fields(device);
    fields["expr"] = flags_.expr;
    if (axes_) fields["axes"] = fmt::to_string(fmt::join(*axes_, ","));
    if (scans()) fields["exclusive"] = flags_.exclusive;
    return fields;
  }

 private:
  bool scans() const { return function_ == "scan"; }
  int scan_axis() const { return static_cast<int>(axes_.value_or(Shape{-1})[0]); }

  /// Makes the list of arguments anew for each call, as a caller's braces do.
  std::function<void(Queue&)> calling(const auto& form, const std::vector<View>& views,
                                      const auto&... more) const {
    return [=, this, arguments = std::vector<Argument>{}](Queue& queue) mutable {
      arguments.clear();
      for (std::size_t k = 0; k < views.size(); ++k)
        arguments.emplace_back(arrays_[k].name, views[k]);
      for (const NamedNumber& number : numbers_) {
        std::visit([&](const auto& value) { arguments.emplace_back(number.name, value); },
                   number.value);
      }
      form(queue, arguments, more...);
    };
  }

  std::function<void(Queue&)> bind(std::vector<View>& views) const override {
    if (function_ == "map") return calling(Map{flags_.expr}, views);
    if (scans()) return calling(Scan{flags_.expr}, views, scan_axis(), prefix_);
    const Reduce reduce{flags_.expr};
    return axes_ ? calling(reduce, views, Extents{*axes_}) : calling(reduce, views);
  }

  Samples expected(const std::vector<reference::Operand>& operands, std::size_t output,
                   Index count) const override {
    const reference::Expression call{
        flags_.expr, operands, {function_ == "reduce", axes_, prefix_}};
    const Shape& shape = operands[output].shape;
    const std::vector<Shape> indices =
        scans() ? spread_on_lines(shape, (scan_axis() + shape.size()) % shape.size(), count)
                : spread_over(shape, count, call.terms());
    return {call.terms(), indices, call.evaluate(operands[output], indices)};
  }

  std::optional<Shape> axes_;
  Prefix prefix_;
};

}  // namespace

std::shared_ptr<Case> expression_case(std::string_view function, const ArrayFlags& flags,
                                      Index offset) {
  return std::make_shared<ExpressionCase>(function, flags, offset);
}

}  // namespace headrace::cli
