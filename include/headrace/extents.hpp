#pragma once

#include <array>
#include <concepts>
#include <span>

#include "headrace/export.hpp"
#include "headrace/type.hpp"

namespace headrace {

inline constexpr int max_rank = 8;

/// One number per axis, held inline: a shape or its strides.
class HEADRACE_API Extents {
 public:
  using value_type = Index;
  using const_iterator = const Index*;

  template <std::integral... Integers>
    requires(sizeof...(Integers) <= max_rank)
  constexpr Extents(Integers... values)
      : values_{static_cast<Index>(values)...}, rank_{sizeof...(Integers)} {}

  explicit Extents(std::span<const Index> values);

  constexpr int rank() const { return rank_; }
  constexpr Index operator[](int axis) const { return begin()[axis]; }
  constexpr Index& operator[](int axis) { return values_.data()[axis]; }
  constexpr const Index* begin() const { return values_.data(); }
  constexpr const Index* end() const { return begin() + rank_; }

  /// With a number put in before `axis`, or with that axis taken out.
  Extents with(int axis, Index value) const;
  Extents without(int axis) const;

  bool operator==(const Extents&) const = default;

 private:
  std::array<Index, max_rank> values_{};
  int rank_ = 0;
};

}  // namespace headrace
