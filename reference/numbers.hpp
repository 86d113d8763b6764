#pragma once

// Every element type as a long double, which holds each of their values exactly.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "headrace/type.hpp"

namespace headrace::reference {

using Real = long double;
using Wide = std::complex<Real>;
using Shape = std::vector<Index>;

struct Number {
  Wide value;
  Real slack = 0;  ///< how far from `value` a correct device may be
};

/// A sum of products, with the sum of their sizes, against which its error is measured.
struct Sum {
  Wide value = 0;
  double scale = 0;

  static double size_of(Wide x) {
    return std::abs(static_cast<double>(x.real())) + std::abs(static_cast<double>(x.imag()));
  }

  Sum& add(Wide factor, const Sum& other) {
    const Real a = factor.real(), b = factor.imag(), c = other.value.real(), d = other.value.imag();
    value += Wide{a * c - b * d, a * d + b * c};
    scale += size_of(factor) * other.scale;
    return *this;
  }
  template <class Factor>
  Sum& add(Wide a, Factor b) {
    return add(a, Sum{Wide(b), size_of(Wide(b))});
  }
};

/// An array, or one number that is weak: it takes the type of the array that it meets.
struct Operand {
  std::string name;
  Type type = Type::f32;
  std::function<Wide(Index position)> element = {};
  Shape shape = {};
  Shape strides = {};
  bool is_weak = false;

  /// Broadcasts as NumPy does: `index` may have more axes, and any value where an extent is 1.
  Wide operator[](const Shape& index) const;
};

Index count_of(const Shape& shape);

/// The index of element k, counted with the last axis fastest.
Shape index_of(Index k, const Shape& shape);

/// A complex element and a pair of 4-bit integers have two parts, and any other element one.
int parts_in(Type type);
int part_width(Type type);

Real value_of_part(Type type, std::uint64_t bits);

/// The bits of part k of dense elements.
std::uint64_t part_at(Type type, const std::byte* elements, Index k);

/// Of any type but the 4-bit ones.
Wide element_at(Type type, const std::byte* elements, Index k);

/// Of the type that arithmetic is done in.
Real epsilon_of(Type type);

/// The ends of a type's range, which are infinite for a floating type.
Real lowest(Type type);
Real highest(Type type);
Real largest_finite(Type type);

/// The distance between a floating type's values at x.
Real spacing_at(Real x, Type type);

/// To the nearest value of a floating type, with ties to even.
Real rounded(Real x, Type type);

/// A whole number in two's complement, and back into an integer type.
std::uint64_t bits_of(Real whole);
Real wrapped(std::uint64_t bits, Type type);

/// What a cast to `type` makes of a number.
Number converted(const Number& number, Type from, Type type);

/// The distance as a share of the element's size. Where the text magnifies rounding, the size grows
/// until the tolerance covers the slack.
double error_of(Type type, Wide found, const Number& expected, double tolerance);

}  // namespace headrace::reference
