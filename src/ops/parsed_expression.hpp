#pragma once

#include <deque>
#include <mutex>

#include "expr/typing.hpp"
#include "headrace/expression.hpp"

namespace headrace::detail {

/// A parsed text, and its programs so far. Any thread may use it.
class Expression {
 public:
  Expression(expr::Form form, std::string_view text);

  const expr::Source& source() const { return source_; }

  /// The names whose last values are never read, in the text's order.
  const std::vector<const expr::Name*>& results() const { return results_; }

  /// For the names and types of these arguments. With `adds_results`, each result that they lack
  /// and that is no input follows them, as an open parameter.
  const expr::Typed& typed(const Arguments& arguments, bool adds_results) const;

 private:
  struct Known {
    std::vector<expr::Parameter> parameters;
    expr::Typed typed;
  };

  int name_number(std::string_view name) const;
  const expr::Typed& typed(std::span<const expr::Parameter> parameters) const;

  expr::Source source_;
  expr::Syntax syntax_;
  std::vector<const expr::Name*> results_;
  mutable std::mutex known_mutex_;
  mutable std::deque<Known> known_;
};

}  // namespace headrace::detail
