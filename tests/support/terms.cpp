#include "support/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/fold.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using reference::Real;
using reference::Value;

std::string spelling(const std::string& name, const std::vector<Term>& operands) {
  const std::string& first = operands[0].text;
  if (name == "?:") return fmt::format("({} ? {} : {})", first, operands[1].text, operands[2].text);
  if (name[0] < 'a' || name[0] > 'z') {
    return operands.size() == 1 ? fmt::format("({}{})", name, first)
                                : fmt::format("({} {} {})", first, name, operands[1].text);
  }
  std::string text = name + "(" + first;
  for (std::size_t k = 1; k < operands.size(); ++k) text += ", " + operands[k].text;
  return text + ")";
}

/// A built-in fold, or one of the two that the tests write with `fold`.
class Accumulator {
 public:
  Accumulator(const std::string& name, Type type) : type_{type}, is_affine_{name == "affine"} {
    if (const auto kind = reference::Fold::kind_named(name)) built_in_.emplace(*kind, type);
    if (is_affine_) bits_ = 0x10000;
    is_exact_ = !is_among(name, "mean var");
  }

  void add(const Number& term) {
    if (built_in_) return built_in_->add({term.value});
    const std::uint64_t p = bits_ & (is_affine_ ? UINT32_MAX : UINT64_MAX);
    const std::uint64_t q = reference::bits_of(term.value.real());
    bits_ = is_affine_ ? (p >> 16) * (q >> 16) << 16 | ((p * (q >> 16) + q) & 0xFFFF) : p ^ q;
  }

  Type type() const { return built_in_ ? built_in_->result().type : type_; }

  /// The tests' terms are small, so that sums are exact in any order.
  Number result() const {
    if (!built_in_) return {reference::wrapped(bits_, type_)};
    const Number number = built_in_->result().number;
    return {number.value, is_exact_ ? 0 : number.slack};
  }

 private:
  Type type_;
  bool is_affine_;
  bool is_exact_;
  std::optional<reference::Fold> built_in_;
  std::uint64_t bits_ = 0;
};

/// The text and the type of a fold, and its state before any term.
std::pair<Term, Accumulator> begin_fold(const std::string& fold, const Term& term) {
  const Accumulator empty{fold, term.type};
  Term result{fmt::format("{}({})", fold, term.text), empty.type(), {}};
  if (fold == "xor") result.text = fmt::format("fold({}, 0, p, q, p ^ q)", term.text);
  if (fold == "affine") {
    result.text = fmt::format(
        "fold({}, 0x10000, p, q, (p >> 16) * (q >> 16) << 16 | (p * (q >> 16) + q) & 0xFFFF)",
        term.text);
  }
  return {result, empty};
}

/// The number of the line along `axes` that element k is on.
Index line_of(Index k, const Shape& shape, const Shape& axes) {
  Index line = 0;
  Index lines = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; k /= shape[axis--]) {
    if (std::ranges::find(axes, axis) != axes.end()) continue;
    line += k % shape[axis] * lines;
    lines *= shape[axis];
  }
  return line;
}

Index count_lines(Shape shape, const Shape& axes) {
  for (const Index axis : axes) shape[axis] = 1;
  return count_of(shape);
}

}  // namespace

bool is_among(const std::string& name, const std::string& names) {
  return (" " + names + " ").find(" " + name + " ") != std::string::npos;
}

Term literal(int value) { return {std::to_string(value), i64, {{Real(value)}}, true}; }

Term index_term(const Shape& shape) {
  Term term{"index()", i64, {}};
  for (Index k = 0; k < count_of(shape); ++k) term.values.push_back({Real(k)});
  return term;
}

Term index_term(const Shape& shape, int axis) {
  Term term{fmt::format("index({})", axis), i64, {}};
  const auto own = (axis < 0 ? shape.end() : shape.begin()) + axis;
  const Index inner = count_of({own + 1, shape.end()});
  for (Index k = 0, n = count_of(shape); k < n; ++k)
    term.values.push_back({Real(k / inner % *own)});
  return term;
}

Term cast(Type type, const Term& term) {
  Term result{fmt::format("{}({})", name_of(type), term.text), compute_type(type), term.values};
  for (Number& number : result.values) number = converted(number, term.type, type);
  return result;
}

bool can_meet(Type a, Type b) {
  return !(a == u64 && is_signed_integer(b)) && !(b == u64 && is_signed_integer(a));
}

Term operation(const std::string& name, const std::vector<Term>& operands) {
  const reference::Operation& rule = reference::operation_named(name, operands.size());
  const bool meets_only_bools =
      std::all_of(operands.begin() + (name == "?:" ? 1 : 0), operands.end(),
                  [](const Term& operand) { return operand.is_weak || operand.type == boolean; });
  std::vector<Value> in;
  in.reserve(operands.size());
  for (const Term& operand : operands) {
    // The tests' literals are small.
    in.push_back(operand.is_weak && meets_only_bools ? Value{{}, i32}
                                                     : Value{{}, operand.type, operand.is_weak});
  }
  const bool is_sum = is_among(name, "+ -");
  Term result{spelling(name, operands), result_of(rule, in).type, {}};
  result.values.resize(std::ranges::find(operands, false, &Term::is_weak)->values.size());
  for (std::size_t k = 0; k < result.values.size(); ++k) {
    bool is_open = false;
    for (std::size_t j = 0; j < operands.size(); ++j) {
      const Number& number = operands[j].values[operands[j].is_weak ? 0 : k];
      in[j].number = {number.value};
      is_open = is_open || number.slack != 0;
    }
    result.values[k] = result_of(rule, in).number;
    if (is_sum) result.values[k].slack = 0;
    if (is_open) result.values[k].slack = HUGE_VALL;
  }
  return result;
}

Term reduced(const std::string& fold, const Term& term, const Shape& shape, const Shape& axes) {
  auto [result, empty] = begin_fold(fold, term);
  std::vector lines(count_lines(shape, axes), empty);
  for (Index k = 0; k < std::ssize(term.values); ++k) {
    lines[line_of(k, shape, axes)].add(term.values[k]);
  }
  for (const Accumulator& line : lines) result.values.push_back(line.result());
  return result;
}

Term scanned(const std::string& fold, const Term& term, const Shape& shape, int axis,
             Prefix prefix) {
  auto [result, empty] = begin_fold(fold, term);
  const Shape axes{axis};
  std::vector lines(count_lines(shape, axes), empty);
  for (Index k = 0; k < std::ssize(term.values); ++k) {
    Accumulator& line = lines[line_of(k, shape, axes)];
    if (prefix == exclusive) result.values.push_back(line.result());
    line.add(term.values[k]);
    if (prefix == inclusive) result.values.push_back(line.result());
  }
  return result;
}

}  // namespace headrace::testing
