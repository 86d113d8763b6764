#include "array/plan.hpp"

#include <algorithm>

#include "array/epilogue.hpp"
#include "array/row_steps.hpp"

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
  const auto is_in_step = [&](const Launch& launch) {
    return std::ranges::all_of(launch.slots, [&](const Slot& read) {
      return read.entry != input || std::ranges::any_of(launch.slots, [&](const Slot& written) {
               return written.entry == output.entry && !read.is_whole && written.at == read.at;
             });
    });
  };
  return size_of(result.type) == size_of(source.type) &&
         result.layout->size == source.layout->size && still_axes(kernel.points, output.at) == 0 &&
         std::ranges::all_of(kernel.launches, is_in_step);
}

void choose_donors(const Trace& trace, const std::vector<bool>& is_stored, Plan& plan) {
  std::vector<bool> is_needed = find_kept(trace, is_stored);
  for (auto later = plan.kernels.rbegin(); later != plan.kernels.rend(); ++later) {
    Kernel& kernel = **later;
    if (kernel.base >= 0 && !is_needed[kernel.base]) kernel.outputs[0].donor = kernel.base;
    if (kernel.base >= 0) is_needed[kernel.base] = true;
    for (const int input : inputs_of(kernel)) {
      if (is_needed[input]) continue;
      is_needed[input] = true;
      const auto taker = std::ranges::find_if(kernel.outputs, [&](const Output& output) {
        return kernel.kind == Kind::map && output.donor < 0 &&
               may_overwrite(trace, kernel, output, input);
      });
      if (taker != kernel.outputs.end()) taker->donor = input;
    }
  }
}

void drop_what_may_wait(const Trace& trace, std::vector<bool>& is_stored, Plan& plan) {
  std::vector<bool> is_read(trace.entries.size());
  const auto is_needed = [&](const Output& output) {
    const Entry& entry = trace.entries[output.entry];
    return is_read[output.entry] || (entry.must_store && !entry.may_wait);
  };
  for (auto kernel = plan.kernels.rbegin(); kernel != plan.kernels.rend(); ++kernel) {
    const std::vector<Output>& outputs = (*kernel)->outputs;
    if (outputs.empty() || std::ranges::any_of(outputs, is_needed)) {
      for (const int input : inputs_of(**kernel)) is_read[input] = true;
      continue;
    }
    for (const Output& output : outputs) is_stored[output.entry] = false;
    kernel->reset();
  }
  std::erase(plan.kernels, nullptr);
}

/// None if some kernel has too much.
std::optional<Plan> try_plan(Trace& trace, const Costs& costs) {
  std::vector<Group> groups = group_nodes(trace, costs);
  std::vector<bool> is_stored(trace.entries.size(), true);
  std::fill_n(is_stored.begin(), trace.pending_count, false);
  for (const Group& group : groups) {
    for (const Read& output : group.outputs) is_stored[output.entry] = true;
  }
  Plan plan;
  for (const Group& group : groups) {
    if (!plan.kernels.emplace_back(make_kernel(trace, group, is_stored, costs)))
      return std::nullopt;
  }
  fuse_epilogues(trace, costs, std::move(groups), is_stored, plan.kernels);
  drop_what_may_wait(trace, is_stored, plan);
  if (!costs.is_gpu) join_row_steps(trace, is_stored, plan.kernels);
  choose_donors(trace, is_stored, plan);
  for (int k = 0; k < trace.pending_count; ++k) {
    if (trace.entries[k].is_live && !is_stored[k]) plan.left_pending.push_back(k);
  }
  return plan;
}

}  // namespace

std::vector<int> inputs_of(const Kernel& kernel) {
  std::vector<int> inputs;
  const auto add = [&](int entry) {
    if (entry >= 0 && std::ranges::count(inputs, entry) == 0 &&
        std::ranges::count(kernel.outputs, entry, &Output::entry) == 0)
      inputs.push_back(entry);
  };
  add(kernel.base);
  for (const Launch& launch : kernel.launches) {
    for (const Slot& slot : launch.slots) add(slot.entry);
  }
  return inputs;
}

Plan make_plan(Trace& trace, const DeviceInfo& info) {
  Costs costs = costs_of(info);
  if (std::optional<Plan> plan = try_plan(trace, costs)) return std::move(*plan);
  // The planner's count of operands and scalars is exact only where no kernel selects.
  costs.selects = costs.inlines_updates = false;
  return try_plan(trace, costs).value();  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace headrace::array
