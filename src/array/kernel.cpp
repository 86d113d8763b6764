// Gives a kernel its launches. A large map is cut into boxes in each of which every piecewise node,
// such as a roll or a padded array, has one piece. Its loads are then plain, and use vectors.

#include <algorithm>
#include <bit>

#include "array/kernel_builder.hpp"

namespace headrace::array {
namespace {

/// Boxes that are narrower than this, in elements of the output, would share its cache lines.
constexpr Index least_width_to_cut = 32;

class KernelMaker {
 public:
  KernelMaker(const Trace& trace, const Group& group, const std::vector<bool>& is_stored,
              const Costs& costs, Kernel& kernel)
      : trace_{trace}, group_{group}, is_stored_{is_stored}, costs_{costs}, kernel_{kernel} {}

  /// Gives whether all of the box's launches fit.
  bool add(const Box& box) {
    BuiltLaunch built = build(box, {});
    if (group_.may_be_cut(trace_)) {
      if (const std::optional<int> axis = axis_to_cut(box, built))
        return add_parts(box, *axis, built.cuts);
      if (built.cuts.empty() && built.fits) return add_blocked(box, std::move(built));
    }
    return accept(std::move(built));
  }

 private:
  const Placement& output() const { return group_.outputs[0].at; }

  BuiltLaunch build(const Box& box, const Blocking& blocking) const {
    return build_launch(trace_, group_, is_stored_, box, blocking, costs_.is_gpu);
  }

  bool accept(BuiltLaunch built) {
    if (!built.fits) return false;
    kernel_.nodes.insert(kernel_.nodes.end(), built.nodes.begin(), built.nodes.end());
    pose_problem(kernel_, kernel_.launches.emplace_back(std::move(built.launch)));
    return true;
  }

  /// The slowest that has a cut, unless one launch is better.
  std::optional<int> axis_to_cut(const Box& box, const BuiltLaunch& built) const {
    if (built.cuts.empty()) return std::nullopt;
    const auto stride = [&](const Cut& cut) { return std::abs(output().strides[cut.axis]); };
    const Cut slowest = std::ranges::max(built.cuts, {}, stride);
    unsigned axes = 0;
    for (const Cut& cut : built.cuts) axes |= 1U << cut.axis;
    const bool is_small = built.work_of_pieces * costs_.instruction *
                              static_cast<double>(count_points(box.extents())) <
                          2 * std::popcount(axes) * costs_.launch;
    const bool is_narrow = stride(slowest) * box.extents()[slowest.axis] <= least_width_to_cut;
    if (costs_.is_gpu && built.fits && (is_small || is_narrow)) return std::nullopt;
    return slowest.axis;
  }

  /// The widest part that has no cut along the axis, and those on its two sides.
  bool add_parts(const Box& box, int axis, std::span<const Cut> cuts) {
    std::vector<Index> places{box.first[axis], box.end[axis]};
    for (const Cut& cut : cuts) {
      if (cut.axis == axis) places.push_back(box.first[axis] + cut.place);
    }
    std::ranges::sort(places);
    std::size_t widest = 0;
    for (std::size_t k = 1; k + 1 < places.size(); ++k) {
      if (places[k + 1] - places[k] > places[widest + 1] - places[widest]) widest = k;
    }
    const std::array ends{places.front(), places[widest], places[widest + 1], places.back()};
    Box part = box;
    for (std::size_t k = 0; k + 1 < ends.size(); ++k) {
      part.first[axis] = ends[k];
      part.end[axis] = ends[k + 1];
      if (ends[k] < ends[k + 1] && !add(part)) return false;
    }
    return true;
  }

  /// With the blocking that saves the most, if the plain launch has too much work for its bytes.
  bool add_blocked(const Box& box, BuiltLaunch best) {
    Index bytes = 0;
    std::vector<int> counted;
    for (const Slot& slot : best.launch.slots) {
      if (slot.entry < 0 || std::ranges::count(counted, slot.entry) > 0) continue;
      counted.push_back(slot.entry);
      const Node& node = *trace_.entries[slot.entry].node;
      if (4 * node.layout->size > count_points(box.extents())) bytes += size_of(node.type);
    }
    if (best.launch.work * costs_.instruction < 0.3 * static_cast<double>(bytes))
      return accept(std::move(best));
    // A blocked launch loads one element at a time. So does a plain one whose rows are unaligned.
    const auto is_odd = [](Index stride) { return std::abs(stride) > 1 && stride % 2 != 0; };
    double least = (std::ranges::any_of(output().strides, is_odd) ? 0.9 : 0.7) * best.launch.work;
    Blocking chosen;
    for (const Blocking& blocking : blockings_of(box.extents(), output(), costs_)) {
      BuiltLaunch built = build(box, blocking);
      const double work = built.launch.work / static_cast<double>(blocking.count);
      if (!built.fits || !built.cuts.empty() || work >= least) continue;
      least = work;
      chosen = blocking;
      best = std::move(built);
    }
    accept(std::move(best));
    const Index left = chosen.count == 1 ? 0 : box.extents()[chosen.axis] % chosen.count;
    if (left == 0) return true;
    Box rest = box;
    rest.first[chosen.axis] = box.end[chosen.axis] - left;
    return accept(build(rest, {}));
  }

  const Trace& trace_;
  const Group& group_;
  const std::vector<bool>& is_stored_;
  const Costs& costs_;
  Kernel& kernel_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Trace& trace, const Group& group,
                                    const std::vector<bool>& is_stored, const Costs& costs) {
  const Entry& lead = trace.entries[group.lead];
  const Kind kind = lead.is_mapped ? Kind::map : lead.node->kind;
  auto kernel =
      std::make_unique<Kernel>(Kernel{kind, points_of(lead), lead.node->axes, group.row_axes});
  if (kind == Kind::update) kernel->base = lead.inputs[0];
  for (const Read& output : group.outputs) {
    if (kind != Kind::prologue) kernel->outputs.push_back({output.entry, output.at});
  }
  if (lead.node->is_unset && group.outputs.size() == 1) return kernel;
  if (!KernelMaker{trace, group, is_stored, costs, *kernel}.add(Box::of(kernel->points)))
    return nullptr;
  std::ranges::sort(kernel->nodes);
  kernel->nodes.erase(std::ranges::unique(kernel->nodes).begin(), kernel->nodes.end());
  return kernel;
}

}  // namespace headrace::array
