// Folds and scans.

#include "array/checks.hpp"
#include "array/common_folds.hpp"
#include "array/promotion.hpp"
#include "array/selection.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;

namespace {

/// That of a sum or a product.
Type total_type(Type type) {
  return is_floating(type) ? type : is_unsigned_integer(type) ? Type::u64 : Type::i64;
}

struct FoldTypes {
  Type terms;
  Type result;
};

FoldTypes types_of(std::string_view operation, Fold fold, const Tensor& x,
                   std::optional<Type> wanted) {
  // These are only formats for storage: a sum of 449 ones does not fit e4m3.
  const bool widens = x.type() == Type::e4m3 || x.type() == Type::e5m2 || x.type() == Type::tf32;
  const Type given = wanted.value_or(widens ? Type::f32 : x.type());
  require_computable(operation, x.type(), x.device());
  require_computable(operation, given, x.device());
  if (is_complex(x.type()) && !is_complex(given))
    detail::fail(Error::Kind::wrong_type, "{}: a complex number cannot become {}", operation,
                 name_of(given));
  if (wanted && fold >= Fold::mean && !is_floating(given))
    detail::fail(Error::Kind::wrong_type, "{}: the result cannot be {}: cast it afterwards",
                 operation, name_of(given));
  const Type real = operand_type(operation, Takes::ratio, given, x.device());
  switch (fold) {
    case Fold::sum:
    case Fold::prod: return {given, wanted ? given : total_type(given)};
    case Fold::any:
    case Fold::all: return {Type::boolean, Type::boolean};
    case Fold::mean: return {real, real};
    case Fold::var:
    case Fold::stddev: return {real, real_type(real)};
    default:
      operand_type(operation, Takes::not_complex, given, x.device());
      return {given, fold == Fold::min || fold == Fold::max ? given : Type::i64};
  }
}

/// The result of a fold of no terms; or for min and max, a term that changes nothing.
double identity_of(Fold fold) {
  return fold == Fold::min                         ? HUGE_VAL
         : fold == Fold::max                       ? -HUGE_VAL
         : fold == Fold::prod || fold == Fold::all ? 1
                                                   : 0;
}

/// A fold of all of x[mask] needs no compaction: the identity stands in for the other elements.
std::optional<Tensor> masked_terms(Fold fold, const Tensor& x, Type type) {
  if (fold == Fold::argmin || fold == Fold::argmax || fold >= Fold::var) return std::nullopt;
  const std::optional<Pending> selection = pending_as(Kind::compact, x);
  // As a bool, either infinity is true. A complex 1 times an infinity has a NaN.
  if (!selection || is_complex(type) || (type == Type::boolean && fold == Fold::max))
    return std::nullopt;
  const std::optional<Tensor> mask = dense_mask_of(*selection);
  if (!mask) return std::nullopt;
  // The cast saturates: it gives the type's extreme if that has no infinity.
  const Tensor identity = astype(full({}, identity_of(fold), {Type::f32, x.device()}), type);
  return where(*mask, astype(selection->input(0), type), identity);
}

/// The axes that are kept stay in the input's order in memory, as in NumPy, so that nothing is
/// transposed.
SharedLayout layout_of_fold(const array::Layout& input, unsigned axes, const Extents& shape) {
  Extents strides;
  Index previous = INT64_MAX;
  bool descends = true;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    if ((axes >> axis & 1) != 0) continue;
    strides = strides.with(strides.rank(), input.strides[axis]);
    if (input.shape[axis] == 1) continue;
    const Index stride = std::abs(input.strides[axis]);
    descends = std::exchange(previous, stride) >= stride && descends;
  }
  return descends ? contiguous_layout(shape) : dense_layout_like(array::Layout{shape, strides, 0});
}

Tensor folded(std::string_view operation, Fold fold, const Tensor& x, const Along& along) {
  // With bools, NumPy's sum and product are `or` and `and`.
  if (along.type == Type::boolean && fold <= Fold::prod)
    fold = fold == Fold::sum ? Fold::any : Fold::all;
  const unsigned axes = axis_set(operation, along.axis, x.rank());
  const auto [terms, type] = types_of(operation, fold, x, along.type);
  Extents shape;
  Extents kept = x.shape();
  Index count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((axes >> axis & 1) != 0) {
      count *= std::exchange(kept[axis], 1);
    } else {
      shape = shape.with(shape.rank(), kept[axis]);
    }
  }
  if (count == 0 && fold >= Fold::min && fold <= Fold::argmax) {
    detail::reject(operation, "it has no result for no elements, and the array has shape {}",
                   detail::to_string(x.shape()));
  }
  Recording recording;
  if (count == 0) {
    const double result = fold >= Fold::mean ? NAN : identity_of(fold);
    return recording.finish(full(along.keepdims ? kept : shape, result, {type, x.device()}));
  }
  std::shared_ptr<Node> node =
      make_node(Kind::fold, type, layout_of_fold(*x.layout(), axes, shape));
  node->fold = fold;
  node->operand_type = terms;
  node->axes = static_cast<std::uint8_t>(axes);
  const std::optional<Tensor> masked = axes == 1 ? masked_terms(fold, x, terms) : std::nullopt;
  if (masked) node->axes = static_cast<std::uint8_t>((1U << masked->rank()) - 1);
  add_input(*node, masked ? *masked : x);
  if (fold >= Fold::mean)
    node->inputs[node->input_count++].number = bits_of(
        fold == Fold::mean ? static_cast<double>(count) : along.correction, compute_type(terms));
  if (std::shared_ptr<Node> earlier = earlier_equal_of(node)) {
    node = make_node(Kind::map, type, earlier->layout);
    node->inputs[node->input_count++] = {std::move(earlier), node->layout};
  }
  Tensor result = record(x.device(), std::move(node));
  result.storage()->is_scalar = shape.rank() == 0;
  return recording.finish(along.keepdims ? result.reshape(kept) : std::move(result));
}

Tensor scanned(std::string_view operation, Fold fold, const Tensor& given,
               const Cumulative& options) {
  const Tensor x = given.rank() == 0 ? given.reshape({1}) : given;
  if (!options.axis && x.rank() != 1)
    detail::reject(operation, "an array of {} axes needs an axis", x.rank());
  const int axis = axis_in(operation, options.axis.value_or(0), x.rank());
  const auto [terms, type] = types_of(operation, fold, x, options.type);
  Recording recording;
  std::shared_ptr<Node> node = make_node(Kind::scan, type, dense_layout_like(*x.layout()));
  node->fold = fold;
  node->operand_type = terms;
  node->axes = static_cast<std::uint8_t>(1U << axis);
  add_input(*node, x);
  Tensor result = record(x.device(), std::move(node));
  if (!options.include_initial) return recording.finish(std::move(result));
  Extents first = x.shape();
  first[axis] = 1;
  return recording.finish(concat(
      std::array{full(first, fold == Fold::sum ? 0 : 1, {type, x.device()}), std::move(result)},
      axis));
}

}  // namespace

Tensor sum(const Tensor& x, const Along& along) { return folded("sum", Fold::sum, x, along); }
Tensor prod(const Tensor& x, const Along& along) { return folded("prod", Fold::prod, x, along); }
Tensor min(const Tensor& x, const Along& along) { return folded("min", Fold::min, x, along); }
Tensor max(const Tensor& x, const Along& along) { return folded("max", Fold::max, x, along); }
Tensor argmin(const Tensor& x, const Along& along) {
  return folded("argmin", Fold::argmin, x, along);
}
Tensor argmax(const Tensor& x, const Along& along) {
  return folded("argmax", Fold::argmax, x, along);
}
Tensor any(const Tensor& x, const Along& along) { return folded("any", Fold::any, x, along); }
Tensor all(const Tensor& x, const Along& along) { return folded("all", Fold::all, x, along); }
Tensor mean(const Tensor& x, const Along& along) { return folded("mean", Fold::mean, x, along); }
Tensor var(const Tensor& x, const Along& along) { return folded("var", Fold::var, x, along); }
Tensor stddev(const Tensor& x, const Along& along) { return folded("std", Fold::stddev, x, along); }

Tensor count_nonzero(const Tensor& x, const Along& along) {
  Recording recording;
  return recording.finish(
      folded("count_nonzero", Fold::sum, astype(x, Type::boolean), {along.axis, along.keepdims}));
}

Tensor cumulative_sum(const Tensor& x, const Cumulative& options) {
  return scanned("cumulative_sum", Fold::sum, x, options);
}

Tensor cumulative_prod(const Tensor& x, const Cumulative& options) {
  return scanned("cumulative_prod", Fold::prod, x, options);
}

Tensor diff(const Tensor& x, int order, int axis, const std::optional<Tensor>& before,
            const std::optional<Tensor>& after) {
  const int along = axis_in("diff", axis, x.rank());
  if (order < 0) detail::reject("diff", "the order is {}, which is negative", order);
  Recording recording;
  Tensor result = x;
  if (order > 0 && (before || after)) {
    const Extents end = x.shape().without(along).with(along, 1);
    std::vector<Tensor> parts;
    for (const std::optional<Tensor>& part : {before, std::optional{x}, after}) {
      if (part) parts.push_back(part->rank() == 0 ? part->broadcast_to(end) : *part);
    }
    result = concat(parts, along);
  }
  for (int k = 0; k < order && result.shape()[along] > 0; ++k) {
    const Index count = result.shape()[along] - 1;
    const std::array<Tensor, 2> sides{result.slice(1, count, 1, along),
                                      result.slice(0, count, 1, along)};
    result = result.type() == Type::boolean ? sides[0] != sides[1] : sides[0] - sides[1];
    start_work_if_due();
  }
  return recording.finish(std::move(result));
}

}  // namespace headrace
