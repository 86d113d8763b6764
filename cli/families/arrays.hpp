#pragma once

// The base of every case whose operands are the named arrays of --in and --out.

#include "bench/case.hpp"
#include "headrace/expression.hpp"
#include "reference/numbers.hpp"

namespace headrace::cli {

using reference::Shape;

/// A dense array.
struct NamedArray {
  std::string name;
  Type type = Type::f32;
  Shape shape = {};
  Shape order = {};  ///< the axes from slowest to fastest
  bool is_read = false;
  bool is_written = false;

  Index bytes() const { return reference::count_of(shape) * size_of(type); }
  Shape strides() const;
  /// As --in and --out take it.
  std::string text() const;
};

struct NamedNumber {
  std::string name;
  Argument::Value value;
  std::string text;
};

/// Some elements of an output, as the reference gives them.
struct Samples {
  Index terms = 1;  ///< that go into each one
  std::vector<Shape> indices = {};
  std::vector<reference::Number> values = {};
};

/// Whole numbers from `low` to `high`, one for each axis. Stops on a bad one.
Shape parse_axes(std::string_view flag, std::string_view text, char separator, Index low,
                 Index high);

/// About `count` indices, evenly spaced from the first to the last; fewer if each has many terms.
std::vector<Shape> spread_over(const Shape& shape, Index count, Index terms = 1);

/// The same on a few lines along an axis, for a reference that pays for a line as a whole. The
/// indices of a line come together, and rise from its first.
std::vector<Shape> spread_on_lines(Shape shape, std::size_t axis, Index count);

/// Fills the arrays, counts their bytes, and compares the outputs with the reference.
class ArrayCase : public Case {
 public:
  Index bytes() const final {
    return bytes_of(&NamedArray::is_read) + bytes_of(&NamedArray::is_written);
  }
  Traffic traffic() const final;
  std::vector<Allocation> allocations() const final;
  Workload prepare(Context& context) const final;
  std::vector<Column> problem_columns() const final;

  /// Has a null for each flag of any function, which that function's class sets.
  Json problem_fields(Device device) const override;

 protected:
  /// Reads --in and --out. What only the library can check is left to the first call.
  ArrayCase(std::string_view function, const ArrayFlags& flags, Index offset);

  void add_array(NamedArray array);

  /// The call, on a view for each of `arrays_`. The time of this counts as the first call's. The
  /// list outlives the call, which may replace an output's view by that of a result of its own.
  virtual std::function<void(Queue&)> bind(std::vector<View>& views) const = 0;

  /// About `count` elements of an output. `operands` are `arrays_` and then `numbers_`.
  virtual Samples expected(const std::vector<reference::Operand>& operands, std::size_t output,
                           Index count) const = 0;

  std::string function_;
  ArrayFlags flags_;
  std::vector<NamedArray> arrays_;
  std::vector<NamedNumber> numbers_;

 private:
  Index bytes_of(bool NamedArray::* role) const;
  Check check(Queue& queue, const std::vector<View>& views,
              const std::vector<reference::Operand>& operands, Index count) const;

  Index offset_;
};

std::shared_ptr<Case> expression_case(std::string_view function, const ArrayFlags& flags,
                                      Index offset);
std::shared_ptr<Case> window_case(std::string_view function, const ArrayFlags& flags, Index offset);

/// softmax, layer_norm, sort or argsort along the one axis of `flags`; or matmul.
std::shared_ptr<Case> tensor_call_case(std::string_view function, const ArrayFlags& flags,
                                       Index offset);

/// A function of the random suite. A matrix is `shorter` than a side that suits the caches.
std::shared_ptr<Case> fill_case(std::string_view function, Type type, Index elements, Index offset,
                                Index shorter);

}  // namespace headrace::cli
