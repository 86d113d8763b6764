#include "tuning/run.hpp"

#include "problems/tiling.hpp"

namespace headrace::detail::tuning {
namespace {

/// An expression counts as its widest array.
Cell cell_of(Family family, const Bound& bound, Index points) {
  Type widest = Type::u8;
  for (const auto [type, is_index] : bound.program->operands) {
    if (!is_index && size_of(type) > size_of(widest)) widest = type;
  }
  return cell_of(family, widest, static_cast<double>(points));
}

Cell cell_of(Family family, const Space& units, Index unit_bytes) {
  const Type type = unit_bytes == 1   ? Type::u8
                    : unit_bytes == 2 ? Type::u16
                    : unit_bytes == 4 ? Type::u32
                    : unit_bytes == 8 ? Type::u64
                                      : Type::c64;
  return cell_of(family, type, static_cast<double>(units.size()));
}

Cell cell_of(Family family, Type type, const Shape& shape, Index members) {
  return cell_of(family, type, referenced_elements(shape) * static_cast<double>(members));
}

}  // namespace

Cell cell_of(Family family, const Product& product) {
  return cell_of(family, product.type, product.shape, product.members);
}

Cell cell_of(Family family, const Update& update) {
  return cell_of(family, update.type, update.shape, update.members);
}

Cell cell_of(Family family, const Mapping& mapping) {
  return cell_of(family, mapping.bound, mapping.space.size());
}

Cell cell_of(Family family, const Reduction& reduction) {
  return cell_of(family, reduction.bound, reduction.kept.size() * reduction.folded.size());
}

Cell cell_of(Family family, const Scanning& scanning) {
  return cell_of(family, scanning.bound, scanning.lines.size() * scanning.along.extent);
}

Cell cell_of(Family family, const NumberedUnits& units) {
  return cell_of(family, units.space, units.format.unit_bytes());
}

Cell cell_of(Family family, const BandFill& fill) {
  return cell_of(family, fill.space, fill.unit_bytes);
}

}  // namespace headrace::detail::tuning
