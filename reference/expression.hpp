#pragma once

#include <optional>

#include "headrace/expression.hpp"
#include "reference/parser.hpp"

namespace headrace::reference {

/// Where the folds of a call run. A map has none, and needs only the default.
struct Folding {
  bool reduces = false;
  std::optional<Shape> axes = {};  ///< all of them if not given; one for a scan
  Prefix prefix = inclusive;
};

/// A call of a Map, a Reduce or a Scan, of which any single output element can be computed.
class Expression {
 public:
  /// The operands include the outputs, whose elements are read only if the text reads them.
  Expression(std::string_view text, std::vector<Operand> operands, const Folding& folding);

  /// The elements along the folded axes.
  Index terms() const { return terms_; }

  /// Elements of an output, as they are stored. A scan costs one pass for each line, if the indices
  /// on that line come together and rise.
  std::vector<Number> evaluate(const Operand& output, const std::vector<Shape>& indices) const;

 private:
  class Evaluator;

  std::vector<Operand> operands_;
  Graph graph_;
  Folding folding_;
  Shape shape_;  ///< that the folds, or else all the arrays, broadcast to
  Shape axes_;
  Shape folded_shape_;
  Index terms_ = 1;
};

}  // namespace headrace::reference
