#include "array/gather.hpp"

#include <algorithm>

#include "array/checks.hpp"
#include "array/free_list.hpp"
#include "array/index_checks.hpp"
#include "array/memory_access.hpp"
#include "array/pending.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"
#include "problems/backend.hpp"
#include "problems/index.hpp"

namespace headrace::array {
namespace {

/// A gather of at most one in this many elements of a pending map computes only those.
constexpr Index gathered_share = 16;

Tensor as_integers(const Tensor& indices, Type type = Type::i64) {
  return indices.type() == type ? indices : astype(indices, type);
}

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
  // Short offsets cost less, and leave a kernel's vectors longer.
  const Type type = x.storage()->size <= INT32_MAX ? Type::i32 : Type::i64;
  Tensor offsets =
      as_integers(offsets_in(x.device(), make_pooled<Layout>(shape, strides, lift)), type) +
      (x.layout()->offset - lift);
  for (const auto& [axis, values] : places) {
    if (x.shape()[axis] > 1) offsets = offsets + as_integers(values, type) * x.strides()[axis];
  }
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
  const std::optional<Pending> map = layout->size <= x.size() / gathered_share && maps-- > 0
                                         ? pending_as(Kind::map, x)
                                         : std::nullopt;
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

/// The CPU must read the indices now, to check them. Copying whole rows as it does so takes less
/// time than a later map, which would find each element's address by itself.
std::optional<Tensor> try_copying_rows(const Tensor& x, int axis, const Tensor& indices) {
  const auto is_on_cpu = [](const Tensor& tensor) {
    return tensor.device().info().backend == Backend::cpu;
  };
  if (!is_on_cpu(x) || !is_on_cpu(indices) || is_floating(indices.type()) || x.size() == 0 ||
      indices.size() == 0 || indices.type() == Type::u64 || indices.rank() == max_rank ||
      (indices.size() <= x.shape()[axis] / gathered_share && pending_as(Kind::map, x)))
    return std::nullopt;
  require_computable("take", x.type(), x.device());
  Index planes = 1;
  for (int k = 0; k < axis; ++k) planes *= x.shape()[k];
  const std::optional<Tensor> rows = x.try_reshape({planes, x.shape()[axis], -1});
  if (!rows || (rows->shape()[2] > 1 && rows->strides()[2] != 1)) return std::nullopt;

  Extents shape = x.shape().without(axis);
  for (int k = 0; k < indices.rank(); ++k) shape = shape.with(axis + k, indices.shape()[k]);
  const View source = memory_to_read(*rows);
  View result = runtime::allocate(x.device(), x.type(), shape);
  const Index bytes = size_of(x.type());
  bool has_bad_index = false;
  const auto work = [&](Queue& queue, const detail::Prologue& prologue) {
    queue.impl().run(detail::Gather{
        prologue, static_cast<const std::byte*>(source.memory().handle) + source.byte_offset(),
        source.strides()[0] * bytes, source.shape()[1], source.strides()[1] * bytes,
        source.shape()[2] * bytes, static_cast<std::byte*>(result.memory().handle),
        &has_bad_index});
  };
  const Tensor spread = as_integers(indices).broadcast_to(indices.shape().with(0, planes));
  consume({&spread, 1}, all_axes(spread) - 1,
          {std::array{runtime::writes(result), runtime::reads(source)}, work});
  if (has_bad_index) return std::nullopt;
  Tensor gathered{std::move(result)};
  gathered.storage()->is_scalar = shape.rank() == 0;
  return gathered;
}

}  // namespace

void require_integers(std::string_view operation, const Tensor& indices) {
  if (is_integer(indices.type())) return;
  detail::fail(Error::Kind::out_of_range, "{}: the indices have type {}, but must be integers",
               operation, name_of(indices.type()));
}

Places places_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices) {
  if (indices.type() != Type::boolean) require_integers(operation, indices);
  if (indices.device().info().backend != Backend::cpu)
    require_same_device(operation, x.device(), indices.device());
  const Index extent = x.shape()[axis];
  const bool are_places = check_indices(operation, indices, axis, extent);
  Tensor wide = as_integers(to_device(indices, x.device()));
  if (are_places) return {axis, std::move(wide)};
  return {axis, clip(where(wide < 0, wide + extent, wide), 0, extent - 1)};
}

Tensor gather(const Tensor& x, std::span<const Places> places, const Extents& shape,
              const Extents& axes) {
  require_computable("take", x.type(), x.device());
  int maps = 8;
  return gather_through(x, places, shape, axes, maps);
}

Extents common_shape(std::span<const Places> places) {
  Extents common;
  try {
    for (const Places& each : places)
      common = broadcast_shape("index", common, each.values.shape());
  } catch (const Error& error) {
    throw Error{Error::Kind::out_of_range, error.what()};
  }
  return common;
}

Tensor gather_broadcast(const Tensor& x, std::vector<Places> places, int first) {
  if (places.size() == 1 && places[0].axis == first) {
    if (std::optional<Tensor> copied = try_copying_rows(x, first, places[0].values))
      return *std::move(copied);
  }
  const Extents common = common_shape(places);
  Extents shape;
  Extents axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(places, axis, &Places::axis) > 0) continue;
    shape = shape.with(shape.rank(), x.shape()[axis]);
    axes = axes.with(axes.rank(), axis);
  }
  for (Places& each : places) {
    Extents aligned = each.values.shape();
    for (int later = first; later < shape.rank(); ++later)
      aligned = aligned.with(aligned.rank(), 1);
    each.values = each.values.reshape(aligned);
  }
  for (int k = 0; k < common.rank(); ++k) {
    shape = shape.with(first + k, common[k]);
    axes = axes.with(first + k, -1);
  }
  return gather(x, places, shape, axes);
}

Tensor gather_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices) {
  if (std::optional<Tensor> copied = try_copying_rows(x, axis, indices)) return *std::move(copied);
  return gather_broadcast(x, {places_along(operation, x, axis, indices)}, axis);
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

}  // namespace headrace::array
