#pragma once

// Which numbers a type holds, and their bits. A complex type or a 4-bit pair stands for its part.

#include <complex>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/constant.hpp"
#include "problems/fill.hpp"

namespace headrace::ops {

/// Holds any sum or difference of 64-bit integers.
using Whole = __int128_t;

/// As the user wrote it.
std::string to_string(const Constant& number);

/// The nearest doubles.
std::complex<double> to_complex(const Constant& number);

/// Empty unless the number is whole, and of a size up to 2^100.
std::optional<Whole> to_whole(const Constant& number);

struct WholeRange {
  Whole least;
  Whole most;

  bool has(Whole number) const { return number >= least && number <= most; }
};

/// Of an integer type.
WholeRange range_of(Type type);

// These take a real type.
double largest_of(Type type);
double tiniest_of(Type type);
double least_from(Type type, double bound);
double most_below(Type type, double bound);

/// The part that holds this number, rounded if it is real. Empty if it overflows, or if the type is
/// an integer that lacks it.
std::optional<detail::u64> part_bits(Type type, double number);

/// 16 bytes of elements of this value. Refuses one that the type cannot hold.
std::array<unsigned, 4> chunk_of(std::string_view operation, Type type, const Constant& value);

/// `field` in each place of `bits`.
detail::u64 repeated(detail::u64 field, int bits);

/// A real as a kernel takes it: the bits of a double, or of the nearest float.
detail::u64 real_bits(double real, bool in_f64);

}  // namespace headrace::ops
