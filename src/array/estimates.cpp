#include "array/estimates.hpp"

#include <algorithm>
#include <bit>

#include "array/functions.hpp"
#include "problems/fused.hpp"

namespace headrace::array {
namespace {

constexpr double load_work = 3;

/// Whether memory runs along an axis that the node folds or scans.
bool runs_along_memory(const Node& node) {
  const Layout& input = *node.inputs[0].layout;
  int fastest = -1;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    if (input.shape[axis] > 1 && input.strides[axis] != 0 &&
        (fastest < 0 || std::abs(input.strides[axis]) < std::abs(input.strides[fastest])))
      fastest = axis;
  }
  return fastest >= 0 && (node.axes >> fastest & 1) != 0;
}

/// A short fold is computed one term after another. On a GPU so is a longer one with results enough
/// to fill the device, if a warp's loads are coalesced, or are all of small arrays.
bool may_unroll(const Node& fold, const Estimate& own, const Costs& costs) {
  if (!carries_one_value(fold) && !(costs.is_gpu && seeks_place(fold))) return false;
  // Each term may need a scalar for its offset, and the fold itself needs a few.
  const Index most = own.sources == 0 ? ir::max_scalars - 4 : runs_along_memory(fold) ? 8 : 12;
  return terms_of(fold) <= 8 || (costs.is_gpu && terms_of(fold) <= most && own.work <= 1000 &&
                                 fold.layout->size >= 256 * costs.compute_units);
}

/// A row is one group's work. So memory must run along it, and long rows must be enough to fill the
/// device.
bool suits_rows(const Node& node, const Costs& costs) {
  const Layout& input = *node.inputs[0].layout;
  const Index length = terms_of(node);
  return costs.is_gpu && length > 1 && runs_along_memory(node) &&
         (node.kind == Kind::scan ? length <= detail::max_resident_row
                                  : length <= 16384 || input.size / length >= costs.compute_units);
}

/// A long fold of small arrays is bound by arithmetic, much of which its results along a short axis
/// may share, as the three parts of a force share a distance.
std::unique_ptr<Entry::Unrolled> unrolled_axis_of(const Node& fold, const Estimate& own,
                                                  const Costs& costs) {
  Extents points = fold.inputs[0].layout->shape;
  if (!costs.is_gpu || own.sources != 0 || !carries_one_value(fold) || terms_of(fold) < 64)
    return {};
  for (int axis = points.rank() - 1; axis >= 0; --axis) {
    if ((fold.axes >> axis & 1) != 0 || points[axis] < 2 || points[axis] > 4) continue;
    points[axis] = 1;
    return std::make_unique<Entry::Unrolled>(Entry::Unrolled{axis, points});
  }
  return {};
}

}  // namespace

Costs costs_of(const DeviceInfo& info) {
  if (info.backend == Backend::cpu) return {1.0 / 3, 3e4, false, info.compute_units, 0};
  // PoCL can take many minutes to compile the barriers of more passes.
  return {1.0 / 8, 8e6, true, info.compute_units, info.is_gpu ? ir::max_fields : 2};
}

bool seeks_place(const Node& node) {
  return node.kind == Kind::fold && (node.fold == Fold::argmin || node.fold == Fold::argmax);
}

bool carries_one_value(const Node& fold) {
  return fold.fold != Fold::prod && fold.fold < Fold::var && !seeks_place(fold);
}

std::vector<Estimate> estimate(Trace& trace, const Costs& costs) {
  std::vector<Estimate> estimates(trace.entries.size());
  std::array<Index, 64> bytes_of_source{};
  for (int k = 0; k < trace.pending_count; ++k) {
    Entry& entry = trace.entries[k];
    const Node& node = *entry.node;
    if (node.kind == Kind::offset) continue;
    Estimate& own = estimates[k];
    entry.is_mapped =
        node.kind == Kind::map || node.kind == Kind::gather || node.kind == Kind::roll;
    own.work = node.kind == Kind::map      ? cost_of(node.function, node.operand_type)
               : node.kind == Kind::gather ? 8
                                           : 1;
    for (int j = 0; j < node.input_count; ++j) {
      const int input = entry.inputs[j];
      if (input < 0 || node.inputs[j].layout->distinct <= count_points(points_of(entry)) / 4)
        continue;
      const Entry& source = trace.entries[input];
      const bool is_computed =
          input != whole_input_of(entry) && (source.is_mapped || source.may_unroll);
      own.sources |= is_computed ? estimates[input].sources : std::uint64_t{1} << input % 64;
      if (!is_computed) bytes_of_source[input % 64] = size_of(source.node->type);
      if (j == 0 || input != entry.inputs[0])
        own.work += is_computed ? estimates[input].work : load_work;
      if (node.kind == Kind::map && source.node->layout->size == node.layout->size)
        own.row_fold = std::max(own.row_fold, estimates[input].row_fold);
    }
    for (std::uint64_t rest = own.sources; rest != 0; rest &= rest - 1)
      own.source_bytes += static_cast<double>(bytes_of_source[std::countr_zero(rest)]);
    if (node.kind == Kind::fold) {
      own.work *= static_cast<double>(terms_of(node));
      entry.may_unroll = may_unroll(node, own, costs);
      entry.is_mapped = entry.may_unroll && costs.is_gpu;
      if (!entry.may_unroll) entry.unrolled = unrolled_axis_of(node, own, costs);
    }
    own.work = std::min(own.work, 1e4);
    entry.suits_rows = (node.kind == Kind::fold || node.kind == Kind::scan) && !entry.may_unroll &&
                       !entry.unrolled && suits_rows(node, costs);
    if (entry.suits_rows && node.kind == Kind::fold) own.row_fold = k;
  }
  return estimates;
}

}  // namespace headrace::array
