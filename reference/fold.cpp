#include "reference/fold.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

namespace headrace::reference {

using enum Fold::Kind;

std::optional<Fold::Kind> Fold::kind_named(std::string_view name) {
  constexpr std::array<std::string_view, 10> names{"sum",    "prod", "min", "max",  "argmin",
                                                   "argmax", "any",  "all", "mean", "var"};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return {};
  return static_cast<Kind>(found - names.begin());
}

Fold::Fold(Kind kind, Type type) : kind_{kind}, type_{type} {
  if (kind == any || kind == all) type_ = Type::boolean;
  if (kind == mean || kind == var) type_ = floating_type(type);
  if ((kind == sum || kind == prod) && !is_floating(type)) {
    type_ = is_unsigned_integer(type) ? Type::u64 : Type::i64;
  }
  if (kind == prod) value_ = 1;
  if (kind == min || kind == argmin || kind == all) sign_ = -1;
  if (finds_extreme()) value_ = sign_ > 0 ? lowest(type_) : -highest(type_);
}

void Fold::combine(Wide value, Index place) {
  const Real old = value_.real();
  const Real x = value.real();
  if (finds_extreme()) {
    if (place_ >= 0 && x != old) runner_up_ = std::max(runner_up_, std::min(x, old));
    // The first NaN wins, and otherwise the first of the largest.
    if (place_ >= 0 && (std::isnan(old) || x <= old)) return;
    value_ = x;
    place_ = place;
  } else if (!is_floating(type_)) {
    value_ = wrapped(kind_ == prod ? bits_of(old) * bits_of(x) : bits_of(old) + bits_of(x), type_);
  } else if (kind_ != prod) {
    value_ += value;
  } else {
    value_ = is_complex(type_) ? value_ * value : old * x;
  }
}

void Fold::add(const Number& term) {
  const Real x = term.value.real();
  const Real y = term.value.imag();
  const Real size = std::abs(x) + std::abs(y);
  if (finds_extreme()) {
    combine(sign_ * (type_ == Type::boolean ? size != 0 : x), count_);
    slack_ = std::max(slack_, term.slack);
  } else {
    combine(term.value, count_);
    slack_ += kind_ == prod && term.slack > 0 ? term.slack / size : term.slack;
    sizes_ += size;
    squares_ += x * x + y * y;
  }
  ++count_;
}

void Fold::merge(const Fold& later) {
  if (later.count_ == 0) return;
  combine(later.value_, count_ + later.place_);
  runner_up_ = std::max(runner_up_, later.runner_up_);
  slack_ = finds_extreme() ? std::max(slack_, later.slack_) : slack_ + later.slack_;
  sizes_ += later.sizes_;
  squares_ += later.squares_;
  count_ += later.count_;
}

Value Fold::result(Real ddof) const {
  const auto count = static_cast<Real>(count_);
  const Real epsilon = is_floating(type_) ? epsilon_of(type_) : 0;
  const Real underflow = real_type(type_) == Type::f64 ? DBL_MIN : FLT_MIN;
  const auto typed = [](Wide value, Real slack, Type type) -> Value {
    if (!is_floating(type)) return {{value.real() + 0, slack}, type};
    return {{{rounded(value.real(), type), rounded(value.imag(), type)}, slack}, type};
  };
  const Real sum_slack = slack_ + epsilon * (8 + std::sqrt(count) / 4) * sizes_;
  const Wide average = is_complex(type_) ? value_ / count : value_.real() / count;
  switch (kind_) {
    case sum: return typed(value_, sum_slack, type_);
    case mean: return typed(average, count_ == 0 ? 0 : sum_slack / count + underflow, type_);
    case prod: {
      const Real share = slack_ + 4 * epsilon * count;
      return typed(value_, share == 0 ? 0 : share * std::abs(value_) + underflow, type_);
    }
    case var: {
      if (count <= ddof || count_ == 0) return typed(NAN, 0, real_type(type_));
      const Real spread = squares_ - count * std::norm(average);
      const Real slack =
          (16 + std::sqrt(count)) * epsilon * squares_ + 4 * slack_ * std::sqrt(squares_ / count);
      return typed(spread / (count - ddof), slack / (count - ddof) + underflow, real_type(type_));
    }
    case argmin:
    case argmax: {
      const bool is_open = slack_ > 0 && value_.real() - runner_up_ <= 2 * slack_;
      return typed(static_cast<Real>(place_), is_open ? HUGE_VALL : 0, Type::i64);
    }
    default: return typed(sign_ * value_.real(), slack_, type_);
  }
}

}  // namespace headrace::reference
