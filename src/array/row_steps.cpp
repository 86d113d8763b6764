#include "array/row_steps.hpp"

#include <algorithm>
#include <map>

namespace headrace::array {
namespace {

/// A block's arrays should stay in one core's cache.
constexpr Index block_bytes = 384 << 10;

/// Smaller arrays stay in cache from one kernel to the next, and have too few blocks for the
/// threads.
constexpr Index min_blocks = 64;

using Kernels = std::span<std::unique_ptr<Kernel>>;

/// The slowest axes of a kernel, taken as one.
struct RowAxis {
  unsigned axes = 0;
  detail::Axis merged{1, {}};
};

/// For each count of a kernel's slowest axes that can be taken as one.
std::vector<RowAxis> row_axes_of(const Kernel& kernel) {
  if (kernel.launches.size() != 1 || kernel.launches.front().points != kernel.points ||
      (kernel.kind != Kind::map && kernel.kind != Kind::fold && kernel.kind != Kind::scan))
    return {};
  const std::vector<Slot>& slots = kernel.launches.front().slots;
  const Slot& largest = *std::ranges::max_element(slots, {}, [&](const Slot& slot) {
    return slot.entry < 0 ? 0 : count_points(kernel.points, ~still_axes(kernel.points, slot.at));
  });
  const auto order =
      axes_fastest_first(Extents{std::span{largest.at.strides}.first(kernel.points.rank())});
  const unsigned folded = kernel.kind == Kind::map ? 0 : kernel.axes;
  std::vector<RowAxis> found;
  RowAxis rows;
  for (int k = kernel.points.rank() - 1; k >= 0; --k) {
    const int axis = order[k];
    if (largest.at.strides[axis] == 0) continue;
    for (std::size_t j = 0; j < slots.size(); ++j) {
      const Index stride = slots[j].at.strides[axis];
      if (std::exchange(rows.merged.strides[j], stride) != stride * kernel.points[axis] &&
          rows.axes != 0)
        return found;
    }
    rows.axes |= 1U << axis;
    rows.merged.extent *= kernel.points[axis];
    if ((rows.axes & folded) != 0 && (kernel.kind == Kind::scan || (rows.axes & ~folded) != 0))
      break;
    found.push_back(rows);
  }
  return found;
}

bool folds_rows(const Kernel& kernel, const RowAxis& rows) {
  return kernel.kind == Kind::fold && (rows.axes & kernel.axes) != 0;
}

/// The most kernels from the start of a list that can be steps over so many rows.
class StepList {
 public:
  StepList(const Trace& trace, Kernels kernels, Index rows) : trace_{trace}, rows_{rows} {
    for (const std::unique_ptr<Kernel>& kernel : kernels) {
      if (!add(*kernel)) break;
    }
  }

  /// The bytes that its steps find in cache, and that kernels of their own would not.
  Index saving() const {
    Index shared = 0;
    for (const auto& [entry, array] : arrays_) shared += array.row_bytes * (array.steps - 1);
    return row_bytes() <= 4 * block_bytes && shared * rows_ >= min_blocks * block_bytes / 2 &&
                   rows_ >= min_blocks
               ? shared * rows_
               : 0;
  }

  std::size_t size() const { return axes_.size(); }

  /// Takes the launches of its kernels. `is_temporary` tells which results nothing else needs.
  template <class Test>
  std::unique_ptr<Kernel> join(Kernels kernels, const Test& is_temporary) const {
    auto joined =
        std::make_unique<Kernel>(Kernel{Kind::fold, kernels[0]->points, 0, ~axes_[0].axes});
    joined->steps = std::make_unique<detail::RowSteps>();
    joined->steps->block_rows = std::clamp<Index>(block_bytes / row_bytes(), 1, rows_ / min_blocks);
    std::vector<int> temporaries;
    for (std::size_t k = 0; k < size(); ++k) {
      Kernel& kernel = *kernels[k];
      for (const Output& output : kernel.outputs) {
        if (!is_temporary(output.entry)) {
          joined->outputs.push_back(output);
          continue;
        }
        temporaries.push_back(output.entry);
        joined->steps->temporary_bytes.push_back(arrays_.at(output.entry).row_bytes);
      }
      joined->steps->steps.push_back(step_of(kernel, axes_[k], temporaries));
      joined->nodes.insert(joined->nodes.end(), kernel.nodes.begin(), kernel.nodes.end());
      joined->launches.splice(joined->launches.end(), kernel.launches);
    }
    std::ranges::sort(joined->nodes);
    joined->nodes.erase(std::ranges::unique(joined->nodes).begin(), joined->nodes.end());
    return joined;
  }

 private:
  struct Array {
    Index row_bytes = 0;
    int steps = 0;
    bool is_written = false;
    bool keeps_to_rows = true;  // every step meets only its own row's part of it
  };

  Index row_bytes() const {
    Index bytes = 1;
    for (const auto& [entry, array] : arrays_) bytes += array.row_bytes;
    return bytes;
  }

  bool add(const Kernel& kernel) {
    const std::vector<RowAxis> choices = row_axes_of(kernel);
    const auto rows =
        std::ranges::find(choices, rows_, [](const RowAxis& each) { return each.merged.extent; });
    outputs_ += kernel.outputs.size();
    if (rows == choices.end() || outputs_ > ir::max_operands) return false;
    const Launch& launch = kernel.launches.front();
    Box one_row = Box::of(kernel.points);
    for (int axis = 0; axis < kernel.points.rank(); ++axis) {
      if ((rows->axes >> axis & 1) != 0) one_row.end[axis] = 1;
    }
    // Each block leaves its states in memory, as operands.
    if (folds_rows(kernel, *rows) &&
        (count_points(kernel.points, ~kernel.axes) * 128 > block_bytes ||
         launch.slots.size() + launch.program.fields.size() > ir::max_operands))
      return false;

    std::map<int, Array> arrays = arrays_;
    for (int k = 0; k < std::ssize(launch.slots); ++k) {
      const Slot& slot = launch.slots[k];
      if (slot.entry < 0) continue;
      const Node& node = *trace_.entries[slot.entry].node;
      const Index stride = rows->merged.strides[k];
      const auto [lowest, highest] = reach(slot.at, one_row);
      Array& array = arrays[slot.entry];
      array.keeps_to_rows = array.keeps_to_rows && !slot.is_whole &&
                            stride * rows_ == node.layout->size && lowest >= 0 && highest < stride;
      if (array.is_written && !array.keeps_to_rows) return false;
      array.is_written = array.is_written || launch.program.is_written(k);
      const Index elements = std::min(std::abs(stride), highest - lowest + 1);
      array.row_bytes = std::max(array.row_bytes, elements * size_of(node.type));
      const auto earlier = arrays_.find(slot.entry);
      array.steps = (earlier == arrays_.end() ? 0 : earlier->second.steps) + 1;
    }
    arrays_ = std::move(arrays);
    axes_.push_back(*rows);
    return true;
  }

  /// It leaves the launch with no slot in a temporary.
  detail::RowSteps::Step step_of(Kernel& kernel, const RowAxis& rows,
                                 const std::vector<int>& temporaries) const {
    Launch& launch = kernel.launches.front();
    detail::RowSteps::Step step{{}, rows.merged, folds_rows(kernel, rows), {}};
    for (int axis = 0; axis < kernel.points.rank(); ++axis) {
      if ((rows.axes >> axis & 1) != 0) launch.points[axis] = 1;
    }
    pose_problem(kernel, launch);
    launch.points = kernel.points;
    const auto take = [&]<class Problem>(Problem problem) {
      for (int k = 0; k < std::ssize(launch.slots); ++k) {
        int& entry = launch.slots[k].entry;
        const auto place = std::ranges::find(temporaries, entry);
        step.temporaries[k] =
            place == temporaries.end() ? -1 : static_cast<int>(place - temporaries.begin());
        if (step.temporaries[k] >= 0) entry = -1;
        // A block alone would seem too small for stores that pass the caches.
        if (entry >= 0 && launch.program.is_written(k) && arrays_.at(entry).steps == 1 &&
            problem.bound.policies[k] == CachePolicy::standard)
          problem.bound.policies[k] = CachePolicy::write_through;
      }
      if constexpr (std::is_assignable_v<decltype(step.problem)&, Problem>) step.problem = problem;
    };
    std::visit(take, launch.problem);
    return step;
  }

  const Trace& trace_;
  Index rows_;
  std::size_t outputs_ = 0;
  std::vector<RowAxis> axes_;    // of each step
  std::map<int, Array> arrays_;  // by entry
};

}  // namespace

void join_row_steps(const Trace& trace, std::vector<bool>& is_stored,
                    std::vector<std::unique_ptr<Kernel>>& kernels) {
  std::vector<std::size_t> last_readers(trace.entries.size());
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    for (const int input : inputs_of(*kernels[k])) last_readers[input] = k;
  }
  for (std::size_t first = 0; first < kernels.size(); ++first) {
    if (count_points(kernels[first]->points) < min_blocks * min_blocks) continue;
    const Kernels rest = Kernels{kernels}.subspan(first);
    std::optional<StepList> best;
    for (const RowAxis& rows : row_axes_of(*kernels[first])) {
      const StepList run{trace, rest.first(std::min<std::size_t>(rest.size(), 32)),
                         rows.merged.extent};
      if (run.saving() > (best ? best->saving() : 0)) best.emplace(run);
    }
    if (!best) continue;
    const std::size_t end = first + best->size();
    rest[0] = best->join(rest, [&](int entry) {
      is_stored[entry] = trace.entries[entry].is_live || last_readers[entry] >= end;
      return !is_stored[entry];
    });
    while (first + 1 < end) kernels[++first].reset();
  }
  std::erase(kernels, nullptr);
}

}  // namespace headrace::array
