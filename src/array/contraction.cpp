// A contraction is a batch of products of matrices, once its axes are sorted into those that both
// tensors keep, each tensor's own, and the summed ones. If that uses each element once, or is
// small, it is a fold, which stays pending and fuses. Any other runs now, as a MatrixProduct.

#include "array/contraction.hpp"

#include <algorithm>
#include <cstdlib>

#include "array/checks.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"
#include "problems/backend.hpp"
#include "problems/matmul.hpp"

namespace headrace::array {
namespace {

Extents followed_by(Extents first, const Extents& second) {
  for (const Index each : second) first = first.with(first.rank(), each);
  return first;
}

Extents labels_among(const Extents& labels, LabelSet set) {
  Extents chosen;
  for (const Index label : labels) {
    if ((set >> label & 1) != 0) chosen = chosen.with(chosen.rank(), label);
  }
  return chosen;
}

int axis_with(const Labelled& x, Index label) {
  return static_cast<int>(std::ranges::find(x.labels, label) - x.labels.begin());
}

/// Of some of its own axes.
Extents extents_of(const Labelled& x, Extents labels) {
  for (int k = 0; k < labels.rank(); ++k) labels[k] = x.values.shape()[axis_with(x, labels[k])];
  return labels;
}

Index count_of(const Extents& extents) {
  Index count = 1;
  for (const Index extent : extents) count *= extent;
  return count;
}

/// With the slowest in memory first.
Extents in_memory_order(const Labelled& x, Extents labels) {
  std::ranges::sort(&labels[0], &labels[0] + labels.rank(), std::greater{}, [&](Index label) {
    return std::pair{std::abs(x.values.strides()[axis_with(x, label)]), -label};
  });
  return labels;
}

/// The labels of a contraction, by their part in it.
struct Roles {
  Extents batch;
  std::array<Extents, 2> own;
  Extents summed;
};

/// Unlike a cast, `+` gives a scalar.
Tensor result_as(const Tensor& total, Type type) {
  if (total.type() == type) return total;
  return total.rank() == 0 ? +astype(total, type) : astype(total, type);
}

/// The type that a MatrixProduct multiplies in. A sum of f32 that are 0 or 1 is 0 only if all are.
Type multiplied_type(Type type, Device device) {
  if (type == Type::boolean) return Type::f32;
  if (is_integer(type)) return size_of(type) < 4 ? Type::i32 : type;
  return size_of(type) == 2 && device.info().backend != Backend::cpu ? type : compute_type(type);
}

/// In memory, and as BLAS can take it.
Tensor stored_matrices(const Tensor& x) {
  const int last = x.rank() - 1;
  const bool suits = std::ranges::min(x.strides()) >= 0 &&
                     detail::suits_blas(x.shape()[last], x.strides()[last], x.shape()[last - 1],
                                        x.strides()[last - 1]);
  Tensor matrices = suits ? x : copy(x);
  evaluate_alone(x.device(), node_of(matrices));
  return matrices;
}

/// [batch..., rows, terms] and [batch..., columns, terms] give [batch..., rows, columns].
Tensor multiply_matrices(std::string_view operation, std::array<Tensor, 2> sides) {
  const Device device = sides[0].device();
  const int last = sides[0].rank() - 1;
  const Index rows = sides[0].shape()[last - 1];
  const Index columns = sides[1].shape()[last - 1];
  const Index terms = sides[0].shape()[last];
  const Extents points = broadcast_shape(operation, sides[0].shape().with(last, 1),
                                         sides[1].shape().with(last - 1, 1));
  View result = runtime::allocate(device, sides[0].type(), points.without(last + 1));

  std::array<bool, 2> is_plain{};
  for (int side = 0; side < 2; ++side) {
    Tensor& own = sides[side];
    // Many tiles read each element of a large product. The CPU computes only large tiles quickly.
    if (std::min(rows, columns) > detail::max_thin_side) {
      own = stored_matrices(own);
    } else if (device.info().backend == Backend::cpu &&
               (own.shape()[last - 1] * terms < 4096 || own.size() < 1 << 17)) {
      evaluate_alone(device, node_of(own));
    }
    is_plain[side] = node_of(own)->is_stored;
    own = expand_dims(own, {last - side}).broadcast_to(points);
  }
  const std::array accesses{runtime::writes(result)};
  consume(
      sides, 1U << (last + 1),
      {accesses, [&](Queue& queue, const detail::Prologue& prologue) {
         queue.impl().run(detail::MatrixProduct{
             prologue, rows, columns, is_plain, {result.memory().handle, result.byte_offset()}});
       }});
  return Tensor{std::move(result)};
}

/// Whether tiles that use each element several times beat a fold.
bool suits_tiles(const Labelled& a, const Labelled& b, const Roles& roles) {
  const Index rows = count_of(extents_of(a, roles.own[0]));
  const Index columns = count_of(extents_of(b, roles.own[1]));
  const Index terms = count_of(extents_of(a, roles.summed));
  const double products = static_cast<double>(a.values.size()) * static_cast<double>(columns);
  if (std::min({rows, columns, terms}) < 2 ||
      products <= static_cast<double>(most_folded_products(a.values.device())))
    return false;
  // A fold of a few terms becomes part of the map that reads it. On the CPU, that only repays its
  // slower arithmetic if the result is thin.
  const bool is_cpu = a.values.device().info().backend == Backend::cpu;
  if (terms <= (roles.batch.rank() == 0 ? 4 : 2) && (!is_cpu || std::min(rows, columns) < 8))
    return false;
  // On the CPU, a tile takes as long to start as a hundred products.
  if (is_cpu) return rows * columns > 100 / terms;
  // A fold's loads are coalesced if memory runs along the batch, and a small tile's are not.
  const Labelled& larger = rows >= columns ? a : b;
  const Index fastest = in_memory_order(larger, larger.labels)[larger.labels.rank() - 1];
  return (set_of(roles.batch) >> fastest & 1) == 0 || std::min(rows, columns) > 8;
}

/// As [batch..., own, summed], with one axis for each of the last two. It is a view if it can be.
std::optional<Tensor> as_matrices(const Labelled& x, const Roles& roles, int side, bool may_copy) {
  const Tensor arranged =
      x.arranged(followed_by(followed_by(roles.batch, roles.own[side]), roles.summed));
  const Extents shape = followed_by(
      Extents{std::span{arranged.shape().begin(), static_cast<std::size_t>(roles.batch.rank())}},
      {count_of(extents_of(x, roles.own[side])), count_of(extents_of(x, roles.summed))});
  return may_copy ? arranged.reshape(shape) : arranged.try_reshape(shape);
}

/// A side's own axes become one. But if the last is long enough by itself, and that would take a
/// copy, of the side or of a result that must be in order, the others join the batch.
void avoid_copies(const std::array<Labelled, 2>& sides, Roles& roles, bool is_in_order) {
  for (int side = 0; side < 2; ++side) {
    Extents& own = roles.own[side];
    const int last = own.rank() - 1;
    const int matrix_axes =
        std::max(std::max(roles.own[1 - side].rank(), 1) + roles.summed.rank(), 3);
    if (last < 1 || roles.batch.rank() + last + matrix_axes > max_rank ||
        extents_of(sides[side], own)[last] <= detail::max_thin_side)
      continue;
    const auto lies_among_them = [&](Index label) { return own[0] < label && label < own[last]; };
    const bool are_apart =
        is_in_order &&
        std::ranges::any_of(followed_by(roles.batch, roles.own[1 - side]), lies_among_them);
    if (!are_apart && as_matrices(sides[side], roles, side, false)) continue;
    roles.batch = followed_by(roles.batch, own.without(last));
    own = {own[last]};
    std::sort(&roles.batch[0], &roles.batch[0] + roles.batch.rank());
  }
}

/// Both get one label in place of those of the batch.
void merge_batch(std::array<Labelled, 2>& sides, Roles& roles) {
  const Extents merged{roles.batch[0]};
  for (Labelled& x : sides) {
    const Extents others = labels_among(x.labels, ~set_of(roles.batch));
    x = {x.arranged(followed_by(roles.batch, others))
             .reshape(followed_by({count_of(extents_of(x, roles.batch))}, extents_of(x, others))),
         followed_by(merged, others)};
  }
  roles.batch = merged;
}

}  // namespace

LabelSet set_of(const Extents& labels) {
  LabelSet set = 0;
  for (const Index label : labels) set |= LabelSet{1} << label;
  return set;
}

Labelled::Labelled(const Tensor& tensor, const Extents& its_labels)
    : values{tensor}, labels{its_labels} {
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    if (tensor.shape()[axis] != 1) continue;
    values = values.at(0, axis);
    labels = labels.without(axis);
  }
}

Tensor Labelled::arranged(const Extents& order) const {
  if (order == labels) return values;
  Extents shape = order;
  Extents strides = order;
  for (int k = 0; k < order.rank(); ++k) {
    const int axis = axis_with(*this, order[k]);
    shape[k] = axis < labels.rank() ? values.shape()[axis] : 1;
    strides[k] = axis < labels.rank() ? values.strides()[axis] : 0;
  }
  const Layout& layout = *values.layout();
  return {values.storage(), std::make_shared<Layout>(shape, strides, layout.offset, layout.policy),
          values.is_read_only()};
}

Index most_folded_products(Device device) {
  return device.info().backend == Backend::cpu ? 1 << 15 : 1 << 18;
}

Tensor sum_of_products(std::string_view operation, const Tensor& a, const Tensor& b,
                       const Extents& axes) {
  require_same_device(operation, a.device(), b.device());
  const Type type = common_type(std::array<Operand, 2>{a, b}, a.device());
  const Type wide = compute_type(type);
  // A number of the wider type brings the product to that type.
  const Tensor first = type == wide ? a : multiply(a, Operand{1.0, wide});
  return result_as(sum(first * b, {.axis = axes, .type = wide}), type);
}

Labelled contract(std::string_view operation, const Labelled& a, const Labelled& b, LabelSet kept,
                  bool is_in_order) {
  const Device device = a.values.device();
  require_same_device(operation, device, b.values.device());
  const LabelSet shared = set_of(a.labels) & set_of(b.labels);
  Roles roles{labels_among(a.labels, shared & kept),
              {labels_among(a.labels, ~shared), labels_among(b.labels, ~shared)},
              in_memory_order(a.values.size() >= b.values.size() ? a : b,
                              labels_among(a.labels, shared & ~kept))};
  const int rank = roles.batch.rank() + roles.own[0].rank() + roles.own[1].rank();
  if (rank > max_rank) {
    detail::fail(Error::Kind::unsupported, "{}: a product would have {} axes, and the most is {}",
                 operation, rank, max_rank);
  }
  const auto result_labels = [&] {
    return followed_by(followed_by(roles.batch, roles.own[0]), roles.own[1]);
  };
  Extents labels = result_labels();
  if (roles.summed.rank() == 0) return {a.arranged(labels) * b.arranged(labels), labels};
  const bool is_tiled = suits_tiles(a, b, roles);
  if (!is_tiled && rank + roles.summed.rank() <= max_rank) {
    const Extents before = followed_by(roles.batch, roles.own[0]);
    const Extents all = followed_by(followed_by(before, roles.summed), roles.own[1]);
    Extents axes = roles.summed;
    for (int k = 0; k < axes.rank(); ++k) axes[k] = before.rank() + k;
    return {sum_of_products(operation, a.arranged(all), b.arranged(all), axes), labels};
  }

  const Type type = common_type(std::array<Operand, 2>{a.values, b.values}, device);
  require_computable(operation, type, device);
  std::array sides{a, b};
  for (Labelled& side : sides) {
    if (is_tiled) side.values = in_type(in_type(side.values, type), multiplied_type(type, device));
  }
  avoid_copies(sides, roles, is_in_order);
  labels = result_labels();
  Extents shape = labels;
  for (int k = 0; k < rank; ++k)
    shape[k] = extents_of((set_of(a.labels) >> labels[k] & 1) != 0 ? a : b, {labels[k]})[0];
  if (roles.batch.rank() + 3 > max_rank) merge_batch(sides, roles);
  // NOLINTBEGIN(bugprone-unchecked-optional-access): a copy always gives one
  const Tensor first = *as_matrices(sides[0], roles, 0, true);
  const Tensor second = *as_matrices(sides[1], roles, 1, true);
  // NOLINTEND(bugprone-unchecked-optional-access)
  const Tensor product = is_tiled ? result_as(multiply_matrices(operation, {first, second}), type)
                                  : sum_of_products(operation, expand_dims(first, {-2}),
                                                    expand_dims(second, {-3}), {-1});
  return {product.reshape(shape), labels};
}

}  // namespace headrace::array
