// Short columns fill a vector badly, and look to the prefetcher like one stream that jumps back and
// forth. Here each SIMD lane has a piece of its own, a member of a batch or a length of a band, and
// reads it in memory order. The pieces of a group have one shape, so nothing is masked.

#include "cpu/level2/lane_product.hpp"

#include <algorithm>
#include <array>

#include "core/index_math.hpp"
#include "cpu/level2/lane_sums.hpp"
#include "cpu/level2/product_member.hpp"
#include "cpu/parallel.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// The pieces that share the vectors. Their origins are moved so that they also share indices.
struct Group {
  LaneOrigins a, x, y;
  Range inputs;
  Range outputs;
};

class LaneProduct {
 public:
  explicit LaneProduct(const Product& product)
      : product_{product},
        steps_{lane_steps_for(product)},
        element_bytes_{size_of(product.type)},
        bundle_bytes_{steps_.lanes * element_bytes_} {}

  void run_members(QueueImpl& queue, double bytes) const {
    const int threads = threads_for(bytes);
    const Index groups = divide_up(product_.members, steps_.lanes);
    // Lanes that kept a power of two apart would compete for the same sets of the cache.
    const Index stagger = std::min<Index>(5, groups / most_lanes);
    const Range inputs{0, input_count(product_)};
    const Index room = room_for(std::max(inputs.end, product_.outputs));
    auto* const scratch = static_cast<std::byte*>(queue.scratch(threads * 2 * room));
    parallel_for(threads, groups, run_of_tasks(threads, groups, bytes), [&](Index k, int thread) {
      // A lane's next member follows this one in memory. Spare lanes repeat the first.
      std::array<Index, most_lanes> members;
      for (Index lane = 0; lane < most_lanes; ++lane) {
        const Index turn = k + lane * stagger;
        const Index member = lane * groups + (turn < groups ? turn : turn - groups);
        members[lane] = member < product_.members ? member : k;
      }
      const auto members_of = [&](const Address& operand) {
        LaneOrigins origins;
        for (Index lane = 0; lane < most_lanes; ++lane) {
          origins[lane] = pointer_to<std::byte>(operand, members[lane]);
        }
        return origins;
      };
      const Group group{members_of(product_.a),
                        members_of(product_.x.address),
                        members_of(product_.y.address),
                        inputs,
                        {0, product_.outputs}};
      std::byte* const x = scratch + thread * 2 * room;
      steps_.gather(group.x, product_.x.step, inputs, x);
      finish(group, x, x + room);
    });
  }

  void run_band(QueueImpl& queue, Index member, double bytes) const {
    const int threads = threads_for(bytes);
    const Cuts cuts = cut_band(threads);
    const Index reach = cuts.before + cuts.after;
    const Index room = room_for(std::max(cuts.length, cuts.before) + reach);
    const Index border_bytes = product_.in_place ? reach * bundle_bytes_ : 0;
    auto* const scratch =
        static_cast<std::byte*>(queue.scratch(threads * 2 * room + cuts.groups * border_bytes));
    std::byte* const borders = scratch + threads * 2 * room;
    // In place, a piece's neighbours overwrite inputs that it needs: on one side, as A is a
    // triangle.
    const auto border_of = [&](const Group& group) {
      return cuts.before > 0 ? Range{group.inputs.first, group.outputs.first}
                             : Range{group.outputs.end, group.inputs.end};
    };
    for (Index k = 0; product_.in_place && k < cuts.groups; ++k) {
      const Group group = band_group(cuts, member, k);
      steps_.gather(group.x, product_.x.step, border_of(group), borders + k * border_bytes);
    }
    parallel_for(threads, cuts.groups, 1, [&](Index k, int thread) {
      const Group group = band_group(cuts, member, k);
      std::byte* const x = scratch + thread * 2 * room;
      const auto x_at = [&](Index i) { return x + (i - group.inputs.first) * bundle_bytes_; };
      const Range unsaved = product_.in_place ? group.outputs : group.inputs;
      steps_.gather(group.x, product_.x.step, unsaved, x_at(unsaved.first));
      if (product_.in_place) {
        const Range border = border_of(group);
        std::copy_n(borders + k * border_bytes, border.size() * bundle_bytes_, x_at(border.first));
      }
      finish(group, x, x + room);
    });
  }

 private:
  /// The first `before` outputs, then `full_groups` groups of pieces that touch no edge, and then
  /// the rest. Where the cuts fall changes no bit.
  struct Cuts {
    Index before;  // output i reads inputs i - before to i + after
    Index after;
    Index length;
    Index full_groups;
    Index groups;
  };

  Cuts cut_band(int threads) const {
    const Shape& shape = product_.shape;
    const auto reach = [&](Index along_rows, Index along_columns) {
      return std::max({Index{0}, product_.sums_rows() ? along_rows : 0,
                       product_.sums_columns() ? along_columns : 0});
    };
    const Index before = reach(shape.below, shape.above);
    const Index after = reach(shape.above, shape.below);
    const Index inner = std::min(product_.outputs, input_count(product_) - after) - before;
    // A piece's x stays in L2, unless the piece must be longer to keep the overlap with its
    // neighbours a small part of it.
    const Index longest = std::max((128 << 10) / bundle_bytes_, 64 * (before + after));
    const Index shortest = std::max<Index>(16, before + after);
    const Index full_groups = std::min(round_up(divide_up(inner, longest * steps_.lanes), threads),
                                       divide_up(inner, shortest * steps_.lanes));
    const Index length = inner / (full_groups * steps_.lanes);
    const Index rest = product_.outputs - before - full_groups * steps_.lanes * length;
    return {before, after, length, full_groups, full_groups + 1 + divide_up(rest, length)};
  }

  /// At the edges every lane has the same piece.
  Group band_group(const Cuts& cuts, Index member, Index k) const {
    const bool is_full = k < cuts.full_groups;
    const Index pieces_before =
        is_full ? k * steps_.lanes : cuts.full_groups * (steps_.lanes - 1) + k - 1;
    const Index first = cuts.before + pieces_before * cuts.length;
    const Range outputs = k == cuts.full_groups
                              ? Range{0, cuts.before}
                              : Range{first, std::min(product_.outputs, first + cuts.length)};
    const Range inputs{std::max<Index>(0, outputs.first - cuts.before),
                       std::min(input_count(product_), outputs.end + cuts.after)};
    const auto pieces_of = [&](const Address& operand, Index step) {
      const Index bytes_apart = is_full ? cuts.length * step * element_bytes_ : 0;
      LaneOrigins origins{};
      for (Index lane = 0; lane < steps_.lanes; ++lane) {
        origins[lane] = pointer_to<std::byte>(operand, member) + lane * bytes_apart;
      }
      return origins;
    };
    return {pieces_of(product_.a, product_.shape.pitch + 1),
            pieces_of(product_.x.address, product_.x.step),
            pieces_of(product_.y.address, product_.y.step), inputs, outputs};
  }

  /// Whole cache lines, to avoid false sharing.
  Index room_for(Index bundles) const { return round_up(bundles * bundle_bytes_, 128); }

  void finish(const Group& group, const std::byte* x, std::byte* sums) const {
    const Index origin = group.inputs.first;
    clear(sums, (std::max(group.inputs.end, group.outputs.end) - origin) * bundle_bytes_);
    steps_.sum(product_, group.a, group.inputs, group.outputs, x, sums);
    steps_.store(product_, sums + (group.outputs.first - origin) * bundle_bytes_, group.outputs,
                 group.y);
  }

  const Product& product_;
  LaneSteps steps_;
  Index element_bytes_;
  Index bundle_bytes_;
};

}  // namespace

void run_members_in_lanes(QueueImpl& queue, const Product& product, double bytes) {
  LaneProduct{product}.run_members(queue, bytes);
}

void run_band_in_lanes(QueueImpl& queue, const Product& product, double bytes) {
  const double member_bytes = bytes / static_cast<double>(product.members);
  for (Index member = 0; member < product.members; ++member) {
    LaneProduct{product}.run_band(queue, member, member_bytes);
  }
}

}  // namespace headrace::cpu
