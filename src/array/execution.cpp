#include "array/execution.hpp"

#include <algorithm>

#include "array/prologue.hpp"
#include "core/extents.hpp"
#include "ops/sharing.hpp"
#include "problems/backend.hpp"

namespace headrace::array {
namespace {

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
    std::array<std::unique_ptr<View>, ir::max_operands> results;
    for (std::size_t k = 0; k < kernel.outputs.size(); ++k)
      results[k] = memory_for(kernel, kernel.outputs[k]);
    Memories memories{};
    std::optional<View> unwanted;
    for (std::size_t k = 0; k < kernel.slots.size(); ++k) {
      const int entry = kernel.slots[k].entry;
      const auto output = std::ranges::find(kernel.outputs, entry, &Output::entry);
      if (output != kernel.outputs.end()) {
        memories[k] = results[output - kernel.outputs.begin()].get();
      } else if (entry >= 0) {
        memories[k] = node(entry).memory.get();
      } else if (kernel.kind == Kind::compact && !kernel.program.operands[k].is_index) {
        memories[k] = &unwanted.emplace(runtime::allocate(device_, Type::boolean, {}));
      }
    }
    if (kernel.kind == Kind::update && reads_what_it_writes(kernel, memories)) {
      run_apart(kernel, memories);
    } else {
      launch(kernel, kernel.launches, memories);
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

  /// Whether some point of an update may read an element that another writes.
  static bool reads_what_it_writes(const Kernel& kernel, const Memories& memories) {
    const std::size_t output = kernel.slots.size() - 1;
    for (std::size_t k = 0; k < output; ++k) {
      if (!memories[k] || !ops::may_share(*memories[k], *memories[output])) continue;
      const Slot& slot = kernel.slots[k];
      if (slot.is_whole || !slot.wraps.empty()) return true;
      const View read = view_at(*memories[k], kernel.points, slot.at);
      const View written = view_at(*memories[output], kernel.points, kernel.slots[output].at);
      const bool is_in_step = ops::start_together(read, written) &&
                              read.strides() == written.strides() &&
                              size_of(read.type()) == size_of(written.type());
      if (!is_in_step && ops::may_share(read, written)) return true;
    }
    return false;
  }

  void run_apart(const Kernel& kernel, Memories memories) {
    const std::size_t output = kernel.slots.size() - 1;
    const View target = view_at(*memories[output], kernel.points, kernel.slots[output].at);
    const View values = runtime::allocate(device_, target.type(), kernel.points);
    std::vector<Slot> slots = kernel.slots;
    slots[output].at = broadcast(*layout_of(values), kernel.points);
    memories[output] = &values;
    std::vector<Launch> launches = launches_of(kernel, slots);
    launch(kernel, launches, memories);
    runtime::assign(target, values);
  }

  void launch(const Kernel& kernel, std::span<Launch> launches, const Memories& memories) const {
    const Consumer* const consumer = node(kernel.nodes.back()).consumer;
    std::array<runtime::Access, 2 * ir::max_operands> accesses{};
    std::size_t count = 0;
    if (consumer)
      count = std::ranges::copy(consumer->arrays, accesses.begin()).out - accesses.begin();
    for (int k = 0; k < std::ssize(kernel.slots); ++k) {
      if (memories[k]) accesses[count++] = {memories[k], k >= kernel.program.inputs};
    }
    const auto bind_and_run = [&](Queue& queue, const Launch& own, auto& problem) {
      for (std::size_t k = 0; k < kernel.slots.size(); ++k) {
        if (memories[k])
          problem.bound.starts[k] = {memories[k]->memory().handle,
                                     memories[k]->byte_offset() + own.starts[k]};
      }
      std::ranges::transform(kernel.scalars, problem.bound.scalars.begin(), [&](Argument given) {
        return given.scalar < 0 ? given.fixed : trace_.scalars[given.scalar].bits;
      });
      if constexpr (std::is_same_v<decltype(problem), detail::Prologue&>) {
        consumer->work(queue, problem);
      } else {
        queue.impl().run(problem);
      }
    };
    runtime::run(std::span{accesses}.first(count), [&](Queue& queue) {
      for (Launch& own : launches)
        std::visit([&](auto& problem) { bind_and_run(queue, own, problem); }, own.problem);
    });
  }

  const Trace& trace_;
  Device device_;
  std::array<int, ir::max_operands> donors_{};  // of the present kernel's outputs
  std::vector<Input> dropped_;
};

}  // namespace

void execute(Plan& plan, const Trace& trace, Device device) {
  for (const int entry : plan.left_pending) trace.entries[entry].node->was_computed = true;
  Execution execution{trace, device};
  for (const std::unique_ptr<Kernel>& kernel : plan.kernels) execution.run(*kernel);
}

}  // namespace headrace::array
