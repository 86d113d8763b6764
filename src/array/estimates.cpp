#include "array/estimates.hpp"

#include <algorithm>
#include <bit>

#include "array/functions.hpp"
#include "problems/fused.hpp"

namespace headrace::array {
namespace {

/// Whether memory runs along an axis that the node folds or scans.
bool runs_along_memory(const Node& node) {
  const Layout& input = *node.inputs[0].layout;
  const std::array<int, max_rank> axes = axes_fastest_first(input.strides);
  for (const int axis : std::span{axes}.first(input.shape.rank())) {
    if (input.shape[axis] > 1) return input.strides[axis] != 0 && (node.axes >> axis & 1) != 0;
  }
  return false;
}

/// Whether an update of each entry could not simply overwrite it: something else needs it, or may
/// read other elements than those being written.
std::vector<bool> find_contended(const Trace& trace) {
  std::vector<bool> is_contended(trace.entries.size());
  std::vector<const Layout*> views(trace.entries.size());
  std::vector<int> updates(trace.entries.size());
  for (const Entry& entry : std::span{trace.entries}.first(trace.pending_count)) {
    for (int j = 0; j < entry.node->input_count; ++j) {
      const int input = entry.inputs[j];
      if (input < 0) continue;
      const Layout* const view = entry.node->inputs[j].layout.get();
      const Layout* const before = std::exchange(views[input], view);
      updates[input] += j == 0 && entry.node->kind == Kind::update ? 1 : 0;
      if (trace.entries[input].is_live || updates[input] > 1 ||
          (before && before->hash != view->hash))
        is_contended[input] = true;
    }
  }
  return is_contended;
}

/// Whether the kernel that stores an update should write all of its elements: if it can compute the
/// others too, or if they are few and their memory is contended.
bool suits_map(const Trace& trace, const Entry& update, int updates_before, bool is_contended) {
  const Entry& base = trace.entries[update.inputs[0]];
  const Layout& result = *update.node->layout;
  const bool is_large = 2 * update.node->inputs[0].layout->size >= result.size;
  const bool computes_base = base.is_mapped && !base.must_store && !base.node->is_unset &&
                             updates_before < max_updates_in_kernel;
  return (is_contended ? is_large : computes_base) &&
         inlined_reads(update, result.shape, {-1, broadcast(result, result.shape)});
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

/// Memory must run along a row.
bool suits_rows(const Node& node, const Costs& costs) {
  const Layout& input = *node.inputs[0].layout;
  const Index length = terms_of(node);
  return costs.is_gpu && length > 1 && runs_along_memory(node) &&
         (node.kind == Kind::scan ? length <= detail::max_resident_row
                                  : fills_device(input.size / length, length, costs));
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
  if (info.backend == Backend::cpu)
    return {.instruction = 1.0 / 3,
            .launch = 3e4,
            .is_gpu = false,
            .compute_units = info.compute_units,
            .memory = info.memory_bytes,
            .max_row_folds = 0,
            .selects = false};
  // PoCL can take many minutes to compile the barriers of more passes.
  return {.instruction = 1.0 / 8,
          .launch = 8e6,
          .is_gpu = true,
          .compute_units = info.compute_units,
          .memory = info.memory_bytes,
          .max_row_folds = info.is_gpu ? ir::max_fields : 2,
          .selects = true};
}

bool fills_device(Index rows, Index length, const Costs& costs) {
  return length <= 16384 || rows >= costs.compute_units;
}

double work_of(const Node& node) {
  if (node.kind == Kind::map) return cost_of(node.function, node.operand_type);
  return node.kind == Kind::gather ? 8 : 1;
}

bool seeks_place(const Node& node) {
  return node.kind == Kind::fold && (node.fold == Fold::argmin || node.fold == Fold::argmax);
}

bool carries_one_value(const Node& fold) {
  return fold.fold != Fold::prod && fold.fold < Fold::var && !seeks_place(fold);
}

std::vector<Estimate> estimate(Trace& trace, const Costs& costs,
                               const std::vector<bool>& is_stored) {
  std::vector<Estimate> estimates(trace.entries.size());
  const std::vector<bool> is_contended = find_contended(trace);
  std::array<Index, 64> bytes_of_source{};
  for (int k = 0; k < trace.pending_count; ++k) {
    Entry& entry = trace.entries[k];
    const Node& node = *entry.node;
    if (node.kind == Kind::offset) continue;
    Estimate& own = estimates[k];
    entry.is_mapped =
        node.kind == Kind::map || node.kind == Kind::gather || node.kind == Kind::roll;
    if (node.kind == Kind::update) {
      const int before = estimates[entry.inputs[0]].updates;
      entry.region = costs.inlines_updates && !node.is_in_place ? region_of(node) : nullptr;
      entry.is_mapped =
          entry.region && suits_map(trace, entry, before, is_contended[entry.inputs[0]]);
      own.updates = before + 1;
    }
    own.work = work_of(node);
    for (int j = 0; j < node.input_count; ++j) {
      const int input = entry.inputs[j];
      if (input < 0 || node.inputs[j].layout->distinct <= count_points(points_of(entry)) / 4)
        continue;
      const Entry& source = trace.entries[input];
      const bool is_computed = input != whole_input_of(entry) && !is_stored[input] &&
                               source.node->kind != Kind::update &&
                               (source.is_mapped || source.may_unroll);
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
      entry.unrolled = entry.may_unroll ? nullptr : unrolled_axis_of(node, own, costs);
    }
    own.work = std::min(own.work, 1e4);
    entry.suits_rows = (node.kind == Kind::fold || node.kind == Kind::scan) && !entry.may_unroll &&
                       !entry.unrolled && suits_rows(node, costs);
    own.stays_in_cache = !costs.is_gpu && node.kind == Kind::fold && runs_along_memory(node) &&
                         terms_of(node) <= 1 << 16;
    if (entry.suits_rows && node.kind == Kind::fold) own.row_fold = k;
  }
  return estimates;
}

}  // namespace headrace::array
