#include "array/epilogue.hpp"

#include <algorithm>
#include <bit>

namespace headrace::array {
namespace {

/// A map's placement along the axes that a fold keeps, if the map has those axes.
std::optional<Placement> along_kept_axes(const Placement& at, const Kernel& map,
                                         const Kernel& fold) {
  Placement moved{.offset = at.offset, .policy = at.policy};
  unsigned own = still_axes(map.points);
  for (unsigned kept = still_axes(fold.points) & ~fold.axes; kept != 0;
       kept &= kept - 1, own &= own - 1) {
    const int axis = std::countr_zero(kept);
    if (own == 0 || map.points[std::countr_zero(own)] != fold.points[axis]) return std::nullopt;
    moved.strides[axis] = at.strides[std::countr_zero(own)];
  }
  return own == 0 ? std::optional{moved} : std::nullopt;
}

/// The fold with the map's outputs too, if the map reads each of its results in its own place.
std::optional<Group> joined(const Trace& trace, Group group, const Kernel& fold,
                            const Kernel& map) {
  if (group.folds.empty() || fold.row_axes != 0 || trace.entries[group.lead].unrolled ||
      map.kind != Kind::map || map.row_axes != 0 || map.launches.size() != 1)
    return std::nullopt;
  // A GPU computes each result on only one of the threads that folded it.
  const Launch& launch = map.launches.front();
  const auto terms = static_cast<double>(count_points(fold.points, fold.axes));
  if (launch.points != map.points ||
      (count_points(map.points) > 1 << 16 && launch.work > 8 + terms))
    return std::nullopt;
  for (const Slot& slot : launch.slots) {
    const auto result = std::ranges::find(group.outputs, slot.entry, &Read::entry);
    if (result != group.outputs.end() &&
        (slot.is_whole || along_kept_axes(slot.at, map, fold) != result->at ||
         count_points(map.points) != trace.entries[slot.entry].node->layout->size))
      return std::nullopt;
  }
  for (const Output& output : map.outputs) {
    const std::optional<Placement> at = along_kept_axes(output.at, map, fold);
    if (!at) return std::nullopt;
    group.outputs.push_back({output.entry, *at});
  }
  return group;
}

}  // namespace

void fuse_epilogues(const Trace& trace, const Costs& costs, std::vector<Group> groups,
                    std::vector<bool>& is_stored, std::vector<std::unique_ptr<Kernel>>& kernels) {
  std::vector<int> readers(trace.entries.size());
  for (const std::unique_ptr<Kernel>& kernel : kernels) {
    for (const int input : inputs_of(*kernel)) ++readers[input];
  }
  std::vector<int> writers(trace.entries.size(), -1);
  for (int k = 0; k < std::ssize(kernels); ++k) {
    const std::vector<int> inputs = inputs_of(*kernels[k]);
    int last = -1;
    for (const int input : inputs) last = std::max(last, writers[input]);
    for (const Output& output : kernels[k]->outputs) writers[output.entry] = k;
    std::optional<Group> group =
        last < 0 ? std::nullopt : joined(trace, groups[last], *kernels[last], *kernels[k]);
    if (!group) continue;
    std::vector<bool> stays = is_stored;
    std::erase_if(group->outputs, [&](const Read& output) {
      const int entry = output.entry;
      stays[entry] =
          trace.entries[entry].is_live || readers[entry] > std::ranges::count(inputs, entry);
      return !stays[entry];
    });
    std::unique_ptr<Kernel> both = make_kernel(trace, *group, stays, costs);
    if (!both) continue;
    for (const int input : inputs) readers[input] -= writers[input] == last ? 1 : 0;
    for (const Output& output : both->outputs) writers[output.entry] = last;
    groups[last] = std::move(*group);
    is_stored = std::move(stays);
    kernels[last] = std::move(both);
    kernels[k].reset();
  }
  std::erase(kernels, nullptr);
}

}  // namespace headrace::array
