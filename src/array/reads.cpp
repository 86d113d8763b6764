#include "array/reads.hpp"

namespace headrace::array {
namespace {

bool takes_whole(const Node& node, int input) {
  return input == 0 &&
         (node.kind == Kind::roll || node.kind == Kind::gather || node.kind == Kind::update);
}

std::optional<std::vector<Read>> unrolled_reads(const Entry& entry, const Extents& points,
                                                const Placement& at) {
  const Node& fold = *entry.node;
  const Layout& input = *fold.inputs[0].layout;
  const bool carries_one_value = fold.fold != Fold::prod && fold.fold != Fold::argmin &&
                                 fold.fold != Fold::argmax && fold.fold < Fold::var;
  if (!carries_one_value || terms_of(fold) == 0 || terms_of(fold) > max_unrolled_terms)
    return std::nullopt;
  Placement kept{.offset = input.offset, .policy = input.policy};
  std::vector<Index> offsets{0};
  for (int axis = 0, place = 0; axis < input.shape.rank(); ++axis) {
    if ((fold.axes >> axis & 1) == 0) {
      kept.strides[place++] = input.shape[axis] > 1 ? input.strides[axis] : 0;
      continue;
    }
    const std::size_t count = offsets.size();
    for (std::size_t k = count; k < count * input.shape[axis]; ++k)
      offsets.push_back(offsets[k - count] + input.strides[axis]);
  }
  const std::optional<Placement> first = compose(points, at, *fold.layout, kept);
  if (!first) return std::nullopt;
  std::vector<Read> reads(offsets.size(), {entry.inputs[0], *first});
  for (std::size_t k = 0; k < reads.size(); ++k) reads[k].at.offset += offsets[k];
  return reads;
}

}  // namespace

Index terms_of(const Node& fold) {
  const Extents& shape = fold.inputs[0].layout->shape;
  Index terms = 1;
  for (int axis = 0; axis < shape.rank(); ++axis)
    terms *= (fold.axes >> axis & 1) != 0 ? shape[axis] : 1;
  return terms;
}

const Extents& points_of(const Node& node) {
  const bool follows_input =
      node.kind == Kind::fold || node.kind == Kind::update || node.kind == Kind::compact;
  return (follows_input ? node.inputs[0].layout : node.layout)->shape;
}

Placement output_of(const Node& node) {
  if (node.kind == Kind::compact) return {};
  if (node.kind != Kind::fold)
    return broadcast(node.kind == Kind::update ? *node.inputs[0].layout : *node.layout,
                     points_of(node));
  const Placement kept = broadcast(*node.layout, node.layout->shape);
  Placement placement;
  for (int axis = 0, place = 0; axis < points_of(node).rank(); ++axis) {
    if ((node.axes >> axis & 1) == 0) placement.strides[axis] = kept.strides[place++];
  }
  return placement;
}

std::vector<Read> own_reads(const Entry& entry) {
  const Node& node = *entry.node;
  std::vector<Read> reads;
  for (int k = 0; k < node.input_count; ++k) {
    if (entry.inputs[k] >= 0 && !takes_whole(node, k))
      reads.push_back({entry.inputs[k], broadcast(*node.inputs[k].layout, points_of(node))});
  }
  return reads;
}

std::optional<std::vector<Read>> inlined_reads(const Entry& entry, const Extents& points,
                                               const Placement& at) {
  const Node& node = *entry.node;
  if (node.kind == Kind::fold) return unrolled_reads(entry, points, at);
  if (node.kind == Kind::roll && rolled_read(node, points, at)) return std::vector<Read>{};
  if (node.kind != Kind::map && node.kind != Kind::gather) return std::nullopt;
  std::vector<Read> reads = own_reads(entry);
  for (Read& read : reads) {
    const std::optional<Placement> composed = compose(points, at, *node.layout, read.at);
    if (!composed) return std::nullopt;
    read.at = *composed;
  }
  return reads;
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
