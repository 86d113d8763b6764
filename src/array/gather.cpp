#include "array/gather.hpp"

#include <map>
#include <mutex>

#include "array/checks.hpp"
#include "array/free_list.hpp"
#include "array/pending.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/fork.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace::array {
namespace {

/// The checks of indices on GPUs that the host has yet to look at. Each is a bool.
class UnreadChecks {
 public:
  void add(Tensor is_bad) {
    for (const Tensor& earlier : take(is_bad.device())) is_bad = is_bad | earlier;
    const std::scoped_lock lock{mutex_};
    checks_.push_back(std::move(is_bad));
    is_empty_ = false;
  }

  bool is_empty() const { return is_empty_; }

  std::vector<Tensor> take(Device device) {
    std::vector<Tensor> taken;
    const std::scoped_lock lock{mutex_};
    const auto others = std::ranges::partition(
        checks_, [&](const Tensor& check) { return check.device() != device; });
    std::ranges::move(others, std::back_inserter(taken));
    checks_.erase(others.begin(), others.end());
    is_empty_ = checks_.empty();
    return taken;
  }

 private:
  detail::ForkSafeMutex mutex_;
  std::vector<Tensor> checks_;
  std::atomic<bool> is_empty_ = true;
};

UnreadChecks& unread_checks() {
  static auto& checks = *new UnreadChecks;
  return checks;
}

[[gnu::noinline]] void read_checks(Device device) {
  for (const Tensor& is_bad : unread_checks().take(device)) {
    if (!is_bad.item<bool>()) continue;
    detail::fail(Error::Kind::out_of_range,
                 "an index on {} was out of range, in a call of take, take_along_axis or "
                 "x[indices] since the last look at a value there",
                 device.info().id);
  }
}

}  // namespace

void report_bad_indices(Device device) {
  if (!unread_checks().is_empty()) read_checks(device);
}

Places places_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices) {
  if (!is_integer(indices.type()))
    detail::fail(Error::Kind::out_of_range, "{}: the indices have type {}, but must be integers",
                 operation, name_of(indices.type()));
  const Index extent = x.shape()[axis];
  const auto refuse = [&](std::string_view index) {
    detail::fail(Error::Kind::out_of_range, "{}: {} leaves axis {}, which has {} elements",
                 operation, index, axis, extent);
  };
  if (extent == 0 && indices.size() > 0) refuse("an index");
  if (indices.device().info().backend != Backend::cpu) {
    require_same_device(operation, x.device(), indices.device());
    unread_checks().add(any((indices < -extent) | (indices >= extent)));
  } else if (indices.size() > 0) {
    const Tensor lowest = min(indices);
    const Tensor highest = max(indices);
    if (const auto index = lowest.item<Index>();
        index < -extent && is_signed_integer(indices.type()))
      refuse(fmt::format("index {}", index));
    if ((highest >= extent).item<bool>())
      refuse(fmt::format("index {}", highest.item<std::uint64_t>()));
  }
  const Tensor wide = astype(to_device(indices, x.device()), Type::i64);
  return {axis, clip(where(wide < 0, wide + extent, wide), 0, extent - 1)};
}

namespace {

Tensor gather_stored(const Tensor& x, std::span<const Places> places, const Extents& shape,
                     const Extents& axes) {
  SharedLayout layout = contiguous_layout(shape);
  Extents strides = axes;
  for (int k = 0; k < axes.rank(); ++k)
    strides[k] = axes[k] < 0 ? 0 : x.strides()[static_cast<int>(axes[k])];
  // The offsets of a kernel's index are never negative.
  Index lift = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    lift -= std::min<Index>(strides[axis], 0) * std::max<Index>(shape[axis] - 1, 0);
  Tensor offsets = offsets_in(x.device(), make_pooled<Layout>(shape, strides, lift)) +
                   (x.layout()->offset - lift);
  for (const auto& [axis, values] : places) offsets = offsets + values * x.strides()[axis];
  std::shared_ptr<Node> node = make_node(Kind::gather, x.type(), std::move(layout));
  add_input(*node, x);
  add_input(*node, offsets);
  return record(x.device(), std::move(node));
}

/// A few elements of a pending map are computed from those of its inputs. `maps` bounds how many
/// are looked through.
Tensor gather_through(const Tensor& x, std::span<const Places> places, const Extents& shape,
                      const Extents& axes, int& maps) {
  const SharedLayout layout = contiguous_layout(shape);
  const std::optional<Pending> map =
      layout->size <= x.size() / 16 && maps-- > 0 ? pending_as(Kind::map, x) : std::nullopt;
  if (!map) return gather_stored(x, places, shape, axes);
  std::shared_ptr<Node> node = make_node(Kind::map, x.type(), layout);
  node->function = map->node->function;
  node->operand_type = map->node->operand_type;
  for (int k = 0; k < map->node->input_count; ++k) {
    if (map->inputs[k].node) {
      add_input(*node,
                gather_through(map->input(k).broadcast_to(x.shape()), places, shape, axes, maps));
    } else {
      node->inputs[node->input_count++] = map->inputs[k];
    }
  }
  return record(x.device(), std::move(node));
}

}  // namespace

Tensor gather(const Tensor& x, std::span<const Places> places, const Extents& shape,
              const Extents& axes) {
  require_computable("take", x.type(), x.device());
  int maps = 8;
  return gather_through(x, places, shape, axes, maps);
}

Tensor gather_grid(const Tensor& x, std::span<const Tensor> places) {
  Extents shape = x.shape();
  Extents axes = x.shape();
  std::vector<Places> grid;
  for (int axis = 0; axis < x.rank(); ++axis) {
    Extents along{shape[axis] = places[axis].size()};
    while (along.rank() < x.rank() - axis) along = along.with(1, 1);
    axes[axis] = -1;
    grid.push_back({axis, places[axis].reshape(along)});
  }
  return gather(x, grid, shape, axes);
}

Tensor running_count(const Tensor& mask) {
  const Type type = mask.size() <= INT32_MAX ? Type::i32 : Type::i64;
  return cumulative_sum(mask.reshape({-1}), {.type = type}).reshape(mask.shape());
}

Tensor compact(const Tensor& mask, const Tensor& values) {
  require_computable("take", values.type(), values.device());
  const Index count = sum(mask).item<Index>();
  std::shared_ptr<Node> node = make_node(Kind::compact, values.type(), contiguous_layout({count}));
  add_input(*node, mask);
  add_input(*node, running_count(mask));
  add_input(*node, values);
  return record(values.device(), std::move(node));
}

}  // namespace headrace::array
