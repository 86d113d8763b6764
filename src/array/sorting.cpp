#include "array/sorting.hpp"

#include "array/checks.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "core/fail.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace array;

namespace {

enum class Results : std::uint8_t { values, indices, both };

struct Ranked {
  std::optional<Tensor> values;
  std::optional<Tensor> indices;
};

Ranked ranked(const Tensor& x, bool descending, const detail::sort::Wanted& wanted,
              Results results);

detail::sort::Wanted first_ranks(Index count) { return {count, 0, {}}; }

Tensor stable_order(const Tensor& x, bool descending) {
  return ranked(x, descending, first_ranks(x.shape()[x.rank() - 1]), Results::indices)
      .indices.value();
}

/// By stable sorts from the last criterion to the first. Those with a NaN in either part come last.
Ranked ranked_complex(const Tensor& x, bool descending, const detail::sort::Wanted& wanted) {
  Tensor order = stable_order(imag(x), descending);
  const auto refine = [&](const Tensor& keys, bool is_descending) {
    order = take_along_axis(order, stable_order(take_along_axis(keys, order), is_descending));
  };
  refine(real(x), descending);
  refine(astype(isnan(real(x)), Type::u8) * 2 + isnan(imag(x)), false);
  std::vector<Tensor> parts{order.slice(0, wanted.head, 1, x.rank() - 1)};
  for (const Index rank : std::span{wanted.ranks}.first(wanted.picks))
    parts.push_back(order.slice(rank, 1, 1, x.rank() - 1));
  order = concat(parts, -1);
  return {take_along_axis(x, order), order};
}

/// A sort with indices gives one zero and one NaN for all. Only those are read again.
Tensor with_own_bits(const Tensor& x, const Tensor& values, const Tensor& indices) {
  const Tensor was_merged = (values == 0) | isnan(values);
  return where(was_merged, take_along_axis(x, where(was_merged, indices, 0)), values);
}

/// Of lines along the last axis.
Ranked ranked(const Tensor& x, bool descending, const detail::sort::Wanted& wanted,
              Results results) {
  if (x.type() == Type::boolean) {
    Ranked numbers = ranked(astype(x, Type::u8), descending, wanted, results);
    if (numbers.values) numbers.values = astype(*numbers.values, Type::boolean);
    return numbers;
  }
  Extents shape = x.shape();
  shape[x.rank() - 1] = wanted.head + wanted.picks;
  const bool is_empty = x.size() == 0 || wanted.head + wanted.picks == 0;
  if (is_complex(x.type()) && !is_empty) return ranked_complex(x, descending, wanted);

  std::optional<View> values;
  std::optional<View> indices;
  std::array<runtime::Access, 2> arrays{};
  std::size_t count = 0;
  const auto add = [&](std::optional<View>& result, Type type) {
    arrays.at(count++) =
        runtime::writes(result.emplace(runtime::allocate(x.device(), type, shape)));
    return start_of(*result);
  };
  detail::Sorting problem{nullptr, x.type(), descending, wanted, {}, {}};
  if (results != Results::indices) problem.values = add(values, x.type());
  if (results != Results::values) problem.indices = add(indices, Type::i64);
  if (!is_empty) {
    read_lines(x, std::span{arrays}.first(count),
               [&](Queue& queue, const detail::Prologue& source) {
                 problem.source = &source;
                 queue.impl().run(problem);
               });
  }
  Ranked found;
  if (values) found.values.emplace(*std::exchange(values, std::nullopt));
  if (indices) found.indices.emplace(*std::exchange(indices, std::nullopt));
  if (found.values && found.indices && is_floating(x.type()) && !is_empty) {
    Recording recording;
    found.values = recording.finish(with_own_bits(x, *found.values, *found.indices));
  }
  return found;
}

/// The first `count` ranks along an axis, or all.
Ranked ranked_along(std::string_view operation, const Tensor& x, int axis, bool descending,
                    Results results, std::optional<Index> count = {}) {
  require_computable(operation, x.type(), x.device());
  axis = axis_in(operation, axis, x.rank());
  const Index length = x.shape()[axis];
  if (count && (*count < 0 || *count > length))
    detail::reject(operation, "k = {} is not from 0 to the axis's length, {}", *count, length);
  const bool is_last = axis == x.rank() - 1;
  Ranked found = ranked(is_last ? x : moveaxis(x, {axis}, {-1}), descending,
                        first_ranks(count.value_or(length)), results);
  for (std::optional<Tensor>* result : {&found.values, &found.indices}) {
    if (*result && !is_last) *result = moveaxis(**result, {-1}, {axis});
  }
  return found;
}

Sorted both_of(const Ranked& found) { return {found.values.value(), found.indices.value()}; }

void check_ranks(std::string_view operation, const Tensor& x, const std::vector<Index>& ranks,
                 int axis) {
  const Index length = x.shape()[axis_in(operation, axis, x.rank())];
  for (const Index rank : ranks) {
    if (x.size() > 0 && (rank < -length || rank >= length))
      detail::reject(operation, "rank {} is outside an axis of length {}", rank, length);
  }
}

}  // namespace

void array::read_lines(const Tensor& x, std::span<const runtime::Access> arrays,
                       const std::function<void(Queue&, const detail::Prologue&)>& work) {
  // A map transposes by tiles. On a GPU, a small one is interpreted, and the programs for dense
  // arrays then serve every formula.
  const bool is_small = x.size() <= (1 << 16) && x.device().info().backend != Backend::cpu;
  const bool lies_across =
      x.shape()[x.rank() - 1] > 1 && std::abs(x.strides()[x.rank() - 1]) > 1 && x.rank() > 1;
  const bool is_stored_first = is_small || lies_across;
  const Tensor source = is_stored_first && !x.is_contiguous() ? copy(x) : x;
  if (const std::shared_ptr<Node> node = node_of(source); is_stored_first && !node->is_stored)
    evaluate_alone(x.device(), node);
  consume({&source, 1}, 1U << (x.rank() - 1), {arrays, work});
}

Tensor array::values_of_ranks(const Tensor& x, std::span<const Index> ranks) {
  if (ranks.size() > detail::sort::MAX_PICKS)
    return take(sort(x), asarray(std::vector(ranks.begin(), ranks.end()), x.device()), -1);
  detail::sort::Wanted wanted{0, std::ssize(ranks), {}};
  std::ranges::copy(ranks, std::begin(wanted.ranks));
  return ranked(x, false, wanted, Results::values).values.value();
}

Tensor sort(const Tensor& x, const SortOptions& options) {
  const Results results = options.stable && is_floating(x.type()) ? Results::both : Results::values;
  return ranked_along("sort", x, options.axis, options.descending, results).values.value();
}

Tensor argsort(const Tensor& x, const SortOptions& options) {
  return ranked_along("argsort", x, options.axis, options.descending, Results::indices)
      .indices.value();
}

Sorted sort_with_indices(const Tensor& x, const SortOptions& options) {
  return both_of(ranked_along("sort", x, options.axis, options.descending, Results::both));
}

Sorted top_k(const Tensor& x, Index k, const TopOptions& options) {
  return both_of(ranked_along("top_k", x, options.axis, options.largest, Results::both, k));
}

// Only a sort orders the other elements in the same way on every device and in every run.
Tensor partition(const Tensor& x, const std::vector<Index>& ranks, int axis) {
  check_ranks("partition", x, ranks, axis);
  return sort(x, {axis});
}

Tensor argpartition(const Tensor& x, const std::vector<Index>& ranks, int axis) {
  check_ranks("argpartition", x, ranks, axis);
  return argsort(x, {axis});
}

}  // namespace headrace
