#include "array/plan.hpp"

#include <algorithm>

namespace headrace::array {
namespace {

/// Whether each entry's value may be needed after the plan has run.
std::vector<bool> find_kept(const Trace& trace, const std::vector<bool>& is_stored) {
  std::vector<bool> is_kept(trace.entries.size());
  for (std::size_t k = 0; k < is_kept.size(); ++k) is_kept[k] = trace.entries[k].is_live;
  for (int k = trace.pending_count - 1; k >= 0; --k) {
    for (const int input : trace.entries[k].inputs) {
      if (input >= 0 && is_kept[k] && !is_stored[k]) is_kept[input] = true;
    }
  }
  return is_kept;
}

/// Whether a map may write an output over an input: it reads each element only where it writes it.
bool may_overwrite(const Trace& trace, const Kernel& kernel, const Output& output, int input) {
  const Node& result = *trace.entries[output.entry].node;
  const Node& source = *trace.entries[input].node;
  const auto is_in_step = [&](const Slot& slot) {
    return slot.entry != input || (!slot.is_whole && slot.wraps.empty() && slot.at == output.at);
  };
  return size_of(result.type) == size_of(source.type) &&
         result.layout->size == source.layout->size && kernel.launches.size() == 1 &&
         still_axes(kernel.points, output.at) == 0 && std::ranges::all_of(kernel.slots, is_in_step);
}

void choose_donors(const Trace& trace, const std::vector<bool>& is_stored, Plan& plan) {
  std::vector<bool> is_needed = find_kept(trace, is_stored);
  for (auto later = plan.kernels.rbegin(); later != plan.kernels.rend(); ++later) {
    Kernel& kernel = **later;
    if (kernel.base >= 0 && !is_needed[kernel.base]) kernel.outputs[0].donor = kernel.base;
    if (kernel.base >= 0) is_needed[kernel.base] = true;
    for (const Slot& slot : std::span{kernel.slots}.first(kernel.program.inputs)) {
      if (slot.entry < 0 || is_needed[slot.entry]) continue;
      is_needed[slot.entry] = true;
      const auto taker = std::ranges::find_if(kernel.outputs, [&](const Output& output) {
        return kernel.kind == Kind::map && output.donor < 0 &&
               may_overwrite(trace, kernel, output, slot.entry);
      });
      if (taker != kernel.outputs.end()) taker->donor = slot.entry;
    }
  }
}

}  // namespace

Plan make_plan(Trace& trace, const DeviceInfo& info) {
  const std::vector<Group> groups = group_nodes(trace, costs_of(info));
  std::vector<bool> is_stored(trace.entries.size(), true);
  std::fill_n(is_stored.begin(), trace.pending_count, false);
  for (const Group& group : groups) {
    for (const Read& output : group.outputs) is_stored[output.entry] = true;
  }
  Plan plan;
  for (const Group& group : groups) {
    Kernel& kernel = *plan.kernels.emplace_back(build_kernel(trace, group, is_stored));
    kernel.launches = launches_of(kernel, kernel.slots);
  }
  choose_donors(trace, is_stored, plan);
  for (int k = 0; k < trace.pending_count; ++k) {
    if (trace.entries[k].is_live && !is_stored[k]) plan.left_pending.push_back(k);
  }
  return plan;
}

}  // namespace headrace::array
