#pragma once

// The types of results: the Array API's rules, and NumPy's where it is silent.

#include "array/functions.hpp"
#include "ir/program.hpp"

namespace headrace::array {

/// Bool, integer, real and complex, in the order in which one holds another.
int kind_of(Type type);

/// f64, or f32 on a device that lacks it.
Type widest_real(Device device);

/// That of a weak number by itself.
Type default_type(const Operand::Number& number, Device device);

/// The type that the operands meet in. A device with no f64 gets f32 in its place.
Type common_type(std::span<const Operand> operands, Device device);

/// The type that a function's operands are cast to, given their common type.
Type operand_type(std::string_view operation, Takes takes, Type common, Device device);

/// Refuses a type that the device lacks, and the 4-bit pairs.
void require_computable(std::string_view operation, Type type, Device device);

/// Whether the number is an integer that `type` is an integer type too narrow for.
bool overflows(const Operand::Number& number, Type type);

/// The number in the type that arithmetic on `type` is done in, ready for its cast to `type`.
std::array<ir::Bits, 2> bits_of(const Operand::Number& number, Type type);

}  // namespace headrace::array
