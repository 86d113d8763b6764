#pragma once

#include <optional>

#include "reference/operations.hpp"

namespace headrace::reference {

/// One of the language's built-in folds, over the terms that it has been given so far.
class Fold {
 public:
  enum class Kind : std::uint8_t { sum, prod, min, max, argmin, argmax, any, all, mean, var };

  static std::optional<Kind> kind_named(std::string_view name);

  /// `type` is that of the terms.
  Fold(Kind kind, Type type);

  void add(const Number& term);

  /// Takes in the terms of a fold that come after this one's.
  void merge(const Fold& later);

  /// `ddof` is what var takes from its count. The slack allows for any reasonable order of terms.
  Value result(Real ddof = 0) const;

 private:
  bool finds_extreme() const { return kind_ >= Kind::min && kind_ <= Kind::all; }
  void combine(Wide value, Index place);

  Kind kind_;
  Type type_;
  Wide value_;  ///< the sum, the product, or the extreme times `sign_`
  Index count_ = 0;
  Real slack_ = 0;  ///< the terms' own: their sum, their sum as shares in prod, or their largest
  Real sizes_ = 0;
  Real squares_ = 0;
  // A minimum is found as the maximum of the negated terms.
  Real sign_ = 1;
  Real runner_up_ = -HUGE_VALL;
  Index place_ = -1;
};

}  // namespace headrace::reference
