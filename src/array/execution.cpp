#include "array/execution.hpp"

#include <algorithm>

#include "array/prologue.hpp"
#include "array/selection.hpp"
#include "core/extents.hpp"
#include "ops/sharing.hpp"
#include "problems/backend.hpp"

namespace headrace::array {
namespace {

using OutputViews = std::array<std::unique_ptr<View>, ir::max_operands>;
using Memories = std::array<const View*, ir::max_operands>;

/// A storage's elements at some places.
View view_at(const View& storage, const Extents& points, const Placement& at) {
  return {storage.memory(), storage.type(),
          storage.byte_offset() + at.offset * size_of(storage.type()), points,
          Extents{std::span{at.strides}.first(points.rank())}};
}

class Execution {
 public:
  Execution(const Trace& trace, Device device) : trace_{trace}, device_{device} {}

  /// Until its launches have been accepted, no node changes.
  void run(Kernel& kernel) {
    OutputViews results;
    for (std::size_t k = 0; k < kernel.outputs.size(); ++k)
      results[k] = memory_for(kernel, kernel.outputs[k]);
    const auto is_unsafe = [&](const Launch& own) {
      return reads_what_is_written(kernel, own, *results[0]);
    };
    if (kernel.kind == Kind::update && std::ranges::any_of(kernel.launches, is_unsafe)) {
      run_apart(kernel, results);
    } else if (kernel.steps) {
      run_steps(kernel, results);
    } else if (kernel.kind == Kind::compact) {
      pack(node(kernel.outputs[0].entry), *results[0],
           [&](const Consumer& packer) { launch_all(kernel, results, &packer); });
    } else {
      launch_all(kernel, results,
                 kernel.kind == Kind::prologue ? node(kernel.nodes.back()).consumer : nullptr);
    }

    // Dropping a node's inputs may end another of the outputs, so that comes last.
    std::vector<Input>& dropped = dropped_;
    dropped.reserve(3 * kernel.outputs.size());
    for (std::size_t k = 0; k < kernel.outputs.size(); ++k) {
      Node& result = node(kernel.outputs[k].entry);
      if (const int donor = donors_[k]; donor >= 0) {
        result.is_foreign = node(donor).is_foreign;
        node(donor).memory.reset();
      }
      result.memory = std::move(results[k]);
      std::ranges::move(std::span{result.inputs}.first(result.input_count),
                        std::back_inserter(dropped));
      result.is_stored.store(true, std::memory_order_release);
    }
    dropped.clear();
  }

 private:
  Node& node(int entry) const { return *trace_.entries[entry].node; }

  std::unique_ptr<View> memory_for(const Kernel& kernel, const Output& output) {
    const Node& result = node(output.entry);
    int& donor = donors_[&output - kernel.outputs.data()];
    donor = result.is_in_place ? kernel.base : output.donor;
    if (donor >= 0) {
      const View& old = *node(donor).memory;
      const bool is_private = !node(donor).is_foreign && old.memory().owner.use_count() == 1;
      if (is_private || result.is_in_place)
        return std::make_unique<View>(old.memory(), result.type, old.byte_offset(), old.shape(),
                                      old.strides());
    }
    donor = -1;
    if (kernel.base >= 0)
      return std::make_unique<View>(
          runtime::copy_of(*node(kernel.base).memory, result.type, device_));
    return std::make_unique<View>(runtime::allocate(device_, result.type, {result.layout->size}));
  }

  Memories memories_of(const Kernel& kernel, const Launch& own, const OutputViews& results) const {
    Memories memories{};
    for (std::size_t k = 0; k < own.slots.size(); ++k) {
      const int entry = own.slots[k].entry;
      const auto output = std::ranges::find(kernel.outputs, entry, &Output::entry);
      if (output != kernel.outputs.end()) {
        memories[k] = results[output - kernel.outputs.begin()].get();
      } else if (entry >= 0) {
        memories[k] = node(entry).memory.get();
      }
    }
    return memories;
  }

  /// Whether some point of an update may read an element that another writes.
  bool reads_what_is_written(const Kernel& kernel, const Launch& own, const View& result) const {
    const std::span<const Slot> slots = own.slots;
    return std::ranges::any_of(slots.first(own.program.inputs), [&](const Slot& slot) {
      if (slot.entry < 0 || !ops::may_share(*node(slot.entry).memory, result)) return false;
      if (slot.is_whole) return true;
      const View read = view_at(*node(slot.entry).memory, own.points, slot.at);
      const auto is_in_step = [&](const Slot& output) {
        const View written = view_at(result, own.points, output.at);
        return ops::start_together(read, written) && read.strides() == written.strides() &&
               size_of(read.type()) == size_of(written.type());
      };
      return std::ranges::none_of(slots.subspan(own.program.inputs), is_in_step) &&
             ops::may_share(read, view_at(result, kernel.points, kernel.outputs[0].at));
    });
  }

  /// Computes all of an update's values before it writes any.
  void run_apart(const Kernel& kernel, const OutputViews& results) {
    std::vector<std::pair<View, View>> writes;
    for (Launch own : kernel.launches) {
      Memories memories = memories_of(kernel, own, results);
      writes.reserve(writes.size() + own.slots.size());
      for (std::size_t k = own.program.inputs; k < own.slots.size(); ++k) {
        const View& values =
            writes
                .emplace_back(view_at(*results[0], own.points, own.slots[k].at),
                              runtime::allocate(device_, results[0]->type(), own.points))
                .second;
        own.slots[k].at = broadcast(*layout_of(values), own.points);
        memories[k] = &values;
      }
      pose_problem(kernel, own);
      launch(own, memories, nullptr);
    }
    for (const auto& [target, values] : writes) runtime::assign(target, values);
  }

  template <class Out>
  static Out list_accesses(const Launch& own, const Memories& memories, Out out) {
    for (int k = 0; k < std::ssize(own.slots); ++k) {
      if (memories[k]) *out++ = runtime::Access{memories[k], own.program.is_written(k)};
    }
    return out;
  }

  void bind(const Launch& own, const Memories& memories, detail::Bound& bound) const {
    for (std::size_t k = 0; k < own.slots.size(); ++k) {
      if (memories[k])
        bound.starts[k] = {memories[k]->memory().handle,
                           memories[k]->byte_offset() + own.starts[k]};
    }
    std::ranges::transform(own.scalars, bound.scalars.begin(), [&](Argument given) {
      return given.scalar < 0 ? given.fixed : trace_.scalars[given.scalar].bits;
    });
  }

  void run_steps(Kernel& kernel, const OutputViews& results) {
    std::vector<runtime::Access> accesses;
    for (auto step = kernel.steps->steps.begin(); const Launch& own : kernel.launches) {
      const Memories memories = memories_of(kernel, own, results);
      list_accesses(own, memories, std::back_inserter(accesses));
      std::visit([&](auto& problem) { bind(own, memories, problem.bound); }, (step++)->problem);
    }
    runtime::run(accesses, [&](Queue& queue) { queue.impl().run(*kernel.steps); });
  }

  void launch_all(Kernel& kernel, const OutputViews& results, const Consumer* consumer) const {
    for (Launch& own : kernel.launches) launch(own, memories_of(kernel, own, results), consumer);
  }

  void launch(Launch& own, const Memories& memories, const Consumer* consumer) const {
    std::array<runtime::Access, std::size_t{2} * ir::max_operands> accesses{};
    auto end =
        consumer ? std::ranges::copy(consumer->arrays, accesses.begin()).out : accesses.begin();
    end = list_accesses(own, memories, end);
    const auto bind_and_run = [&]<class Problem>(Queue& queue, Problem& problem) {
      bind(own, memories, problem.bound);
      if constexpr (std::is_same_v<Problem, detail::Prologue>) {
        consumer->work(queue, problem);
      } else {
        queue.impl().run(problem);
      }
    };
    runtime::run(std::span{accesses.begin(), end}, [&](Queue& queue) {
      std::visit([&](auto& problem) { bind_and_run(queue, problem); }, own.problem);
    });
  }

  const Trace& trace_;
  Device device_;
  std::array<int, ir::max_operands> donors_{};  // of the present kernel's outputs
  std::vector<Input> dropped_;
};

/// The problems have no memory yet, and so look as aligned as the pool's is.
void compile_ahead(const Plan& plan, Device device) {
  const auto ask_for_kernels = [&](detail::QueueImpl& queue) {
    const auto ask = [&]<class Problem>(const Problem& problem) {
      if constexpr (!std::is_same_v<Problem, detail::Prologue>) queue.run(problem);
    };
    for (const std::unique_ptr<Kernel>& kernel : plan.kernels) {
      for (const Launch& launch : kernel->launches) std::visit(ask, launch.problem);
    }
  };
  runtime::run_on(runtime::current_queue(device), [&](Queue& queue) {
    queue.impl().compile_ahead([&] { ask_for_kernels(queue.impl()); });
  });
}

}  // namespace

void execute(Plan& plan, const Trace& trace, Device device) {
  for (const int entry : plan.left_pending) {
    std::uint8_t& count = trace.entries[entry].node->postponements;
    count = static_cast<std::uint8_t>(std::min(count + 1, UINT8_MAX));
  }
  if (!std::exchange(plan.has_run, true)) compile_ahead(plan, device);
  Execution execution{trace, device};
  for (const std::unique_ptr<Kernel>& kernel : plan.kernels) execution.run(*kernel);
}

}  // namespace headrace::array
