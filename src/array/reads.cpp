#include "array/reads.hpp"

#include <bit>

#include "core/index_math.hpp"

namespace headrace::array {
namespace {

/// Where a kernel that needs a fold's results `at` some places finds the first term of each.
std::optional<Placement> first_terms(const Node& fold, const Box& box, const Placement& at) {
  const Placement input = broadcast(*fold.inputs[0].layout, fold.inputs[0].layout->shape);
  Placement kept{.offset = input.offset, .policy = input.policy};
  for (int axis = 0, place = 0; axis < fold.inputs[0].layout->shape.rank(); ++axis) {
    if ((fold.axes >> axis & 1) == 0) kept.strides[place++] = input.strides[axis];
  }
  return compose(box, at, *fold.layout, kept);
}

/// With the last axis fastest.
std::vector<Read> each_term(const Entry& entry, const Placement& first,
                            const std::optional<Box>& box = {}) {
  const Layout& input = *entry.node->inputs[0].layout;
  std::vector<Read> reads{{entry.inputs[0], first, box}};
  for (int axis = input.shape.rank() - 1; axis >= 0; --axis) {
    if ((entry.node->axes >> axis & 1) == 0) continue;
    const std::size_t count = reads.size();
    for (std::size_t k = count; k < count * input.shape[axis]; ++k) {
      reads.push_back(reads[k - count]);
      reads[k].at.offset += input.strides[axis];
    }
  }
  return reads;
}

/// The axes along which the kernel needs one result become those of the terms, if they match.
std::optional<InlinedReads> terms_in_row(const Entry& entry, const Extents& points,
                                         const Placement& at, Placement terms) {
  const Layout& input = *entry.node->inputs[0].layout;
  const unsigned row_axes = still_axes(points, at);
  unsigned own = row_axes;
  for (unsigned folded = still_axes(input.shape) & entry.node->axes; folded != 0;
       folded &= folded - 1, own &= own - 1) {
    const int axis = std::countr_zero(folded);
    if (own == 0 || points[std::countr_zero(own)] != input.shape[axis]) return std::nullopt;
    terms.strides[std::countr_zero(own)] = input.strides[axis];
  }
  if (own != 0) return std::nullopt;
  return InlinedReads{{{entry.inputs[0], terms}}, row_axes};
}

/// The kernel's axis that runs over the whole of a scan's lines, from their start, as a bit; or 0.
unsigned scanned_axis(const Node& scan, const Extents& points, const Placement& at) {
  const int scanned = std::countr_zero(scan.axes);
  const std::optional<Placement> index = compose(points, at, *scan.layout, counter(scanned));
  for (int axis = 0; index && still_axes(points, at) == 0 && axis < points.rank(); ++axis) {
    if (*index == counter(axis) && points[axis] == scan.layout->shape[scanned]) return 1U << axis;
  }
  return 0;
}

std::optional<InlinedReads> rolled_reads(const Entry& entry, const Box& box, const Placement& at) {
  const Layout& result = *entry.node->layout;
  const Placement source = broadcast(*entry.node->inputs[0].layout, result.shape);
  const std::optional<Placement> unshifted = compose(box, at, result, source);
  if (!unshifted) return std::nullopt;
  InlinedReads inlined{.reads = {}, .rolled = *unshifted};
  for (int rolled = 0; rolled < result.shape.rank(); ++rolled) {
    const Index shift = entry.node->inputs[1].layout->strides[rolled];
    if (shift == 0) continue;
    const std::optional<Placement> index = compose(box, at, result, counter(rolled));
    if (!index) return std::nullopt;
    const Index first = restricted(*index, box).offset;
    const Index turn = result.shape[rolled] * source.strides[rolled];
    inlined.rolled.offset += (first < shift ? turn : 0) - shift * source.strides[rolled];
    const auto [least, most] = reach(*index, box);
    if (least >= shift || most < shift) continue;
    const unsigned along = still_axes(box.extents()) & ~still_axes(box.extents(), *index);
    if (!std::has_single_bit(along)) return std::nullopt;
    const int axis = std::countr_zero(along);
    const Index step = index->strides[axis];
    const Index steps =
        step > 0 ? detail::divide_up(shift - first, step) : (first - shift) / -step + 1;
    inlined.wraps.push_back({axis, box.first[axis] + steps, step > 0 ? -turn : turn});
  }
  inlined.is_piecewise = !inlined.wraps.empty();
  return inlined;
}

std::optional<InlinedReads> updated_reads(const Entry& entry, const Extents& points, const Box& box,
                                          const Placement& at) {
  const Region& region = *entry.region;
  const std::optional<Sides> sides = sides_of(region, box, at);
  if (!sides) return std::nullopt;
  InlinedReads inlined{.reads = {}, .is_piecewise = sides->inside && sides->outside};
  const auto add = [&](int input, const Placement& where, const Box& side) {
    inlined.reads.push_back(
        {entry.inputs[input], where, side == Box::of(points) ? std::nullopt : std::optional{side}});
  };
  if (sides->inside) {
    const std::optional<Placement> value = compose(*sides->inside, at, region.frame, region.value);
    if (!value) return std::nullopt;
    add(1, *value, *sides->inside);
  }
  if (sides->outside) add(0, at, *sides->outside);
  return inlined;
}

Placement places_in_lines(const Extents& points, unsigned along) {
  Placement at;
  Index stride = 1;
  for (const unsigned axes : {along, ~along}) {
    for (int axis = points.rank() - 1; axis >= 0; --axis) {
      if ((axes >> axis & 1) != 0 && points[axis] > 1)
        at.strides[axis] = std::exchange(stride, stride * points[axis]);
    }
  }
  return at;
}

}  // namespace

Index terms_of(const Node& fold) { return count_points(fold.inputs[0].layout->shape, fold.axes); }

const Extents& points_of(const Entry& entry) {
  const Node& node = *entry.node;
  if (entry.unrolled) return entry.unrolled->points;
  return (entry.is_mapped || node.kind == Kind::scan ? node.layout : node.inputs[0].layout)->shape;
}

Placement output_of(const Entry& entry) {
  const Node& node = *entry.node;
  if (node.kind >= Kind::compact) return places_in_lines(points_of(entry), node.axes);
  if (entry.updates_memory()) return broadcast(*node.inputs[0].layout, points_of(entry));
  const Placement kept = broadcast(*node.layout, node.layout->shape);
  if (entry.is_mapped || node.kind == Kind::scan) return kept;
  Placement placement;
  for (int axis = 0, place = 0; axis < points_of(entry).rank(); ++axis) {
    if ((node.axes >> axis & 1) == 0) placement.strides[axis] = kept.strides[place++];
  }
  return placement;
}

std::vector<Placement> parts_of(const Entry& entry, const Placement& whole) {
  if (!entry.unrolled) return {whole};
  const int axis = entry.unrolled->axis;
  std::vector<Placement> parts(entry.node->inputs[0].layout->shape[axis], whole);
  for (Index k = 0; Placement & part : parts)
    part.offset += k++ * std::exchange(part.strides[axis], 0);
  return parts;
}

std::vector<Read> own_reads(const Entry& entry) {
  const Node& node = *entry.node;
  if (entry.unrolled) {
    const Layout& input = *node.inputs[0].layout;
    std::vector<Read> reads;
    for (const Placement& part : parts_of(entry, broadcast(input, input.shape)))
      reads.push_back({entry.inputs[0], part});
    return reads;
  }
  if (node.kind == Kind::fold && entry.is_mapped)
    return each_term(
        entry,
        first_terms(node, Box::of(points_of(entry)), output_of(entry)).value_or(Placement{}));
  if (node.kind == Kind::update && entry.is_mapped)
    return inlined_reads(entry, points_of(entry), {-1, output_of(entry)})
        .value_or(InlinedReads{})
        .reads;
  std::vector<Read> reads;
  // A selection's own kernel reads its bits and their totals.
  const int end = node.kind == Kind::compact ? 1 : node.input_count;
  for (int k = whole_input_of(entry) < 0 ? 0 : 1; k < end; ++k) {
    if (entry.inputs[k] >= 0)
      reads.push_back({entry.inputs[k], broadcast(*node.inputs[k].layout, points_of(entry))});
  }
  return reads;
}

std::optional<InlinedReads> inlined_reads(const Entry& entry, const Extents& points,
                                          const Read& read) {
  const Node& node = *entry.node;
  const Box box = read.box.value_or(Box::of(points));
  const bool suits_rows = entry.suits_rows && !read.box;
  if (node.kind == Kind::fold && (entry.may_unroll || suits_rows)) {
    const std::optional<Placement> first = first_terms(node, box, read.at);
    if (!first) return std::nullopt;
    return entry.may_unroll ? InlinedReads{each_term(entry, *first, read.box)}
                            : terms_in_row(entry, points, read.at, *first);
  }
  if (node.kind == Kind::roll) return rolled_reads(entry, box, read.at);
  if (entry.region) return updated_reads(entry, points, box, read.at);
  const unsigned row_axes = suits_rows ? scanned_axis(node, points, read.at) : 0;
  if (node.kind != Kind::map && node.kind != Kind::gather && row_axes == 0) return std::nullopt;
  InlinedReads inlined{own_reads(entry), row_axes};
  for (Read& input : inlined.reads) {
    const std::optional<Placement> composed = compose(box, read.at, *node.layout, input.at);
    if (!composed) return std::nullopt;
    input = {input.entry, *composed, read.box};
  }
  return inlined;
}

unsigned still_axes(const Extents& points, const Placement& at) {
  unsigned axes = 0;
  for (int axis = 0; axis < points.rank(); ++axis)
    axes |= points[axis] > 1 && at.strides[axis] == 0 ? 1U << axis : 0;
  return axes;
}

Index count_points(const Extents& points, unsigned axes) {
  Index count = 1;
  for (int axis = 0; axis < points.rank(); ++axis)
    count *= (axes >> axis & 1) != 0 ? points[axis] : 1;
  return count;
}

int whole_input_of(const Entry& entry) {
  const Kind kind = entry.node->kind;
  return kind == Kind::roll || kind == Kind::gather || entry.updates_memory() ? entry.inputs[0]
                                                                              : -1;
}

}  // namespace headrace::array
