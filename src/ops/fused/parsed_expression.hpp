#pragma once

#include <atomic>
#include <deque>

#include "core/fork.hpp"
#include "headrace/expression.hpp"
#include "lang/typing.hpp"

namespace headrace::detail {

/// A parsed text, and its programs so far. Any thread may use it.
class Expression {
 public:
  Expression(lang::Form form, std::string_view text);

  const lang::Source& source() const { return source_; }

  /// The names whose last values are never read, in the text's order.
  const std::vector<const lang::Name*>& results() const { return results_; }

  bool assigns(std::string_view name) const;

  /// For the names and types of these arguments. With `adds_results`, each result that they lack
  /// and that is no input follows them, as an open parameter.
  const lang::Typed& typed(const Arguments& arguments, bool adds_results) const;

 private:
  struct Known {
    std::vector<lang::Parameter> parameters;
    lang::Typed typed;
    const Known* earlier;
  };

  int name_number(std::string_view name) const;
  const lang::Typed& typed(std::span<const lang::Parameter> parameters) const;

  lang::Source source_;
  lang::Syntax syntax_;
  std::vector<const lang::Name*> results_;
  mutable ForkSafeMutex known_mutex_;
  mutable std::deque<Known> known_;
  mutable std::atomic<const Known*> latest_ = nullptr;  // a search from here needs no lock
};

}  // namespace headrace::detail
