#pragma once

// Maps, reductions and scans, written as text. docs/expressions.md has the language.

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

namespace detail {
class Expression;
}

/// A number on the host that keeps its type, as an array of one element would. A plain number is
/// weak, and takes the type that it meets.
struct TypedNumber {
  Type type;  ///< any that a text can name
  std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>> number;
};

/// What one name of an expression stands for in a call: an array, or a number on the host.
/// The name is not copied, and must outlive the call.
class Argument {
 public:
  using Value = std::variant<View, bool, std::int64_t, std::uint64_t, double, std::complex<double>,
                             TypedNumber>;

  Argument(std::string_view name, const View& array) : name_{name}, value_{array} {}

  Argument(std::string_view name, const TypedNumber& number) : name_{name}, value_{number} {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Argument(std::string_view name, Number number) : name_{name}, value_{widened(number)} {}

  template <class Real>
  Argument(std::string_view name, std::complex<Real> number)
      : name_{name}, value_{std::complex<double>{number}} {}

  std::string_view name() const { return name_; }
  const Value& value() const { return value_; }

 private:
  template <class Number>
  static Value widened(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      return number;
    } else if constexpr (std::is_floating_point_v<Number>) {
      return static_cast<double>(number);
    } else if constexpr (std::is_unsigned_v<Number> && sizeof(Number) == 8) {
      return std::uint64_t{number};
    } else {
      return std::int64_t{number};
    }
  }

  std::string_view name_;
  Value value_;
};

/// The arguments of one call, in any order: a braced list, a vector or a span. It copies nothing.
class Arguments : public std::span<const Argument> {
 public:
  Arguments(std::initializer_list<Argument> list) : span{list.begin(), list.size()} {}
  Arguments(const std::vector<Argument>& list) : span{list} {}
  Arguments(std::span<const Argument> list) : span{list} {}
};

/// An array that a text assigns and does not read afterwards. The name lives as long as the text.
struct Result {
  std::string_view name;
  Type type;
  Extents shape;
};

// Each class below parses its text once, and throws if it is wrong. A name that the text assigns
// is an output if the call gives it an array, and otherwise a local. Copies share their compiled
// forms, and threads may call one object together, each with its own queue.
//
// `results` tells a caller what to allocate: the results of a call with these arguments, in the
// text's order. One that is among the arguments has that array's type and shape. `assigns` tells
// whether an array of that name is written.

/// Computes every element of its outputs from the same element of its inputs, which broadcast.
///
///     Map relu{"y = max(a*x + b, 0);"};
///     relu(queue, {{"y", out}, {"x", in}, {"a", 2.0}, {"b", bias}});
class HEADRACE_API Map {
 public:
  explicit Map(std::string_view text);

  void operator()(Queue& queue, const Arguments& arguments) const;

  std::vector<Result> results(const Arguments& arguments) const;

  bool assigns(std::string_view name) const;

 private:
  std::shared_ptr<const detail::Expression> expression_;
};

/// Folds its inputs along some of their axes. Outputs lack those axes, or have them with extent 1.
///
///     Reduce stats{"norm = sqrt(sum(x*x)); top = argmax(x);"};
///     stats(queue, {{"x", matrix}, {"norm", norms}, {"top", places}}, {1});
class HEADRACE_API Reduce {
 public:
  explicit Reduce(std::string_view text);

  /// Along every axis.
  void operator()(Queue& queue, const Arguments& arguments) const;

  /// A negative axis counts from the end.
  void operator()(Queue& queue, const Arguments& arguments, const Extents& axes) const;

  /// With `keep_axes`, the folded axes stay, with extent 1.
  std::vector<Result> results(const Arguments& arguments, const std::optional<Extents>& axes = {},
                              bool keep_axes = false) const;

  bool assigns(std::string_view name) const;

 private:
  std::shared_ptr<const detail::Expression> expression_;
};

/// Whether an element's own term is in its result.
enum class Prefix : std::uint8_t { inclusive, exclusive };
inline constexpr Prefix inclusive = Prefix::inclusive;
inline constexpr Prefix exclusive = Prefix::exclusive;

/// Gives each element the fold of those before it along one axis.
///
///     Scan{"y = sum(x);"}(queue, {{"x", in}, {"y", out}}, -1);
class HEADRACE_API Scan {
 public:
  explicit Scan(std::string_view text);

  void operator()(Queue& queue, const Arguments& arguments, int axis,
                  Prefix prefix = inclusive) const;

  std::vector<Result> results(const Arguments& arguments) const;

  bool assigns(std::string_view name) const;

 private:
  std::shared_ptr<const detail::Expression> expression_;
};

}  // namespace headrace
