#include "array/reads.hpp"

#include <bit>

namespace headrace::array {
namespace {

bool takes_whole(const Node& node, int input) {
  return input == 0 &&
         (node.kind == Kind::roll || node.kind == Kind::gather || node.kind == Kind::update);
}

/// Where a kernel that needs a fold's results `at` some places finds the first term of each.
std::optional<Placement> first_terms(const Node& fold, const Extents& points, const Placement& at) {
  const Placement input = broadcast(*fold.inputs[0].layout, fold.inputs[0].layout->shape);
  Placement kept{.offset = input.offset, .policy = input.policy};
  for (int axis = 0, place = 0; axis < fold.inputs[0].layout->shape.rank(); ++axis) {
    if ((fold.axes >> axis & 1) == 0) kept.strides[place++] = input.strides[axis];
  }
  return compose(points, at, *fold.layout, kept);
}

/// With the last axis fastest.
std::vector<Read> each_term(const Entry& entry, const Placement& first) {
  const Layout& input = *entry.node->inputs[0].layout;
  std::vector<Read> reads{{entry.inputs[0], first}};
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
  Placement counter;
  counter.strides[scanned] = 1;
  const std::optional<Placement> index = compose(points, at, *scan.layout, counter);
  for (int axis = 0; index && still_axes(points, at) == 0 && axis < points.rank(); ++axis) {
    Placement along;
    along.strides[axis] = 1;
    if (*index == along && points[axis] == scan.layout->shape[scanned]) return 1U << axis;
  }
  return 0;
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
  if (node.kind == Kind::compact) return {};
  if (node.kind == Kind::prologue) return places_in_lines(points_of(entry), node.axes);
  if (node.kind == Kind::update) return broadcast(*node.inputs[0].layout, points_of(entry));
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
    return each_term(entry,
                     first_terms(node, points_of(entry), output_of(entry)).value_or(Placement{}));
  std::vector<Read> reads;
  for (int k = 0; k < node.input_count; ++k) {
    if (entry.inputs[k] >= 0 && !takes_whole(node, k))
      reads.push_back({entry.inputs[k], broadcast(*node.inputs[k].layout, points_of(entry))});
  }
  return reads;
}

std::optional<InlinedReads> inlined_reads(const Entry& entry, const Extents& points,
                                          const Placement& at) {
  const Node& node = *entry.node;
  if (node.kind == Kind::fold && (entry.may_unroll || entry.suits_rows)) {
    const std::optional<Placement> first = first_terms(node, points, at);
    if (!first) return std::nullopt;
    return entry.may_unroll ? InlinedReads{each_term(entry, *first)}
                            : terms_in_row(entry, points, at, *first);
  }
  if (node.kind == Kind::roll && rolled_read(node, points, at)) return InlinedReads{};
  const unsigned row_axes = entry.suits_rows ? scanned_axis(node, points, at) : 0;
  if (node.kind != Kind::map && node.kind != Kind::gather && row_axes == 0) return std::nullopt;
  InlinedReads inlined{own_reads(entry), row_axes};
  for (Read& read : inlined.reads) {
    const std::optional<Placement> composed = compose(points, at, *node.layout, read.at);
    if (!composed) return std::nullopt;
    read.at = *composed;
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
  return takes_whole(*entry.node, 0) ? entry.inputs[0] : -1;
}

std::optional<RolledRead> rolled_read(const Node& roll, const Extents& points,
                                      const Placement& at) {
  const Layout& result = *roll.layout;
  const Placement source = broadcast(*roll.inputs[0].layout, result.shape);
  const std::optional<Placement> unshifted = compose(points, at, result, source);
  if (!unshifted) return std::nullopt;
  RolledRead read{*unshifted, {}};
  for (int rolled = 0; rolled < result.shape.rank(); ++rolled) {
    const Index shift = roll.inputs[1].layout->strides[rolled];
    if (shift == 0) continue;
    Placement counter;
    counter.strides[rolled] = 1;
    const std::optional<Placement> index = compose(points, at, result, counter);
    if (!index) return std::nullopt;
    Wrap wrap{0, index->offset, 0, shift, result.shape[rolled], source.strides[rolled]};
    for (int axis = 0; axis < points.rank(); ++axis) {
      if (index->strides[axis] == 0) continue;
      if (wrap.step != 0) return std::nullopt;
      wrap.axis = axis;
      wrap.step = index->strides[axis];
    }
    read.wraps.push_back(wrap);
  }
  return read;
}

}  // namespace headrace::array
