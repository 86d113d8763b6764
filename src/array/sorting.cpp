#include "array/sorting.hpp"

#include <cmath>

#include "array/checks.hpp"
#include "array/gather.hpp"
#include "array/memory_access.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace array;

namespace {

enum class SortResults : std::uint8_t { values, indices, both };

struct Ranked {
  std::optional<Tensor> values;
  std::optional<Tensor> indices;

  // For a caller that has asked for them.
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  Tensor asked_values() const { return values.value(); }
  Tensor asked_indices() const { return indices.value(); }
  // NOLINTEND(bugprone-unchecked-optional-access)
};

Ranked ranked(const Tensor& x, bool descending, const detail::sort::Wanted& wanted,
              SortResults results);

detail::sort::Wanted first_ranks(Index count) { return {count, 0, {}}; }

detail::sort::Wanted picks_of(std::span<const Index> ranks) {
  detail::sort::Wanted wanted{0, std::ssize(ranks), {}};
  std::ranges::copy(ranks, std::begin(wanted.ranks));
  return wanted;
}

Tensor stable_order(const Tensor& x, bool descending) {
  return ranked(x, descending, first_ranks(x.shape()[x.rank() - 1]), SortResults::indices)
      .asked_indices();
}

/// By stable sorts from the last criterion to the first. Those with a NaN in either part come last.
Ranked ranked_complex(const Tensor& x, bool descending, const detail::sort::Wanted& wanted) {
  Tensor order = stable_order(imag(x), descending);
  const auto refine = [&](const Tensor& keys, bool is_descending) {
    order = at_places(order, stable_order(at_places(keys, order), is_descending));
  };
  refine(real(x), descending);
  refine(astype(isnan(real(x)), Type::u8) * 2 + isnan(imag(x)), false);
  std::vector<Tensor> parts{order.slice(0, wanted.head, 1, x.rank() - 1)};
  for (const Index rank : std::span{wanted.ranks}.first(wanted.picks))
    parts.push_back(order.slice(rank, 1, 1, x.rank() - 1));
  order = concat(parts, -1);
  return {at_places(x, order), order};
}

/// A sort with indices gives one zero and one NaN for all. Only those are read again.
Tensor with_own_bits(const Tensor& x, const Tensor& values, const Tensor& indices) {
  const Tensor was_merged = (values == 0) | isnan(values);
  return where(was_merged, at_places(x, where(was_merged, indices, 0)), values);
}

/// The best element of each line, which is NaN only if all are.
Tensor best_of_lines(const Tensor& x, bool descending) {
  const auto best = [&](const Tensor& y) { return (descending ? max : min)(y, {.axis = -1}); };
  if (!is_floating(x.type())) return best(x);
  const Tensor wide = astype(x, compute_type(x.type()));
  const Tensor is_nan = isnan(wide);
  return where(all(is_nan, {.axis = -1}), NAN,
               best(where(is_nan, descending ? -INFINITY : INFINITY, wide)));
}

/// The k best elements of a line lie in the k blocks whose own best are best. So a fold reads the
/// line once, and two small selections remain.
Ranked ranked_by_blocks(const Tensor& x, bool descending, Index k, SortResults results) {
  const Extents shape = x.shape().without(x.rank() - 1).with(x.rank() - 1, k);
  const Index length = x.shape()[x.rank() - 1];
  const Index lines = x.size() / length;
  const Index block = Index{1} << detail::log2_floor(length / k) / 2;
  const Index whole = length / block * block;
  const Tensor matrix = x.reshape({lines, length});
  const auto positions_from = [&](Index first, Index count) {
    return offsets_in(x.device(), contiguous_layout({count})) + first;
  };
  const Tensor bests = [&] {
    Recording recording;
    return recording.finish(best_of_lines(
        matrix.slice(0, whole, 1, 1).reshape({lines, whole / block, block}), descending));
  }();
  const Tensor chosen =
      sort(ranked(bests, descending, first_ranks(k), SortResults::indices).asked_indices());
  Tensor positions =
      (expand_dims(chosen, {-1}) * block + positions_from(0, block)).reshape({lines, k * block});
  if (whole < length) {
    const Tensor rest = positions_from(whole, length - whole);
    positions = concat({positions, rest.broadcast_to({lines, length - whole})}, 1);
  }
  const Ranked top = ranked(at_places(matrix, positions), descending, first_ranks(k), results);
  return {top.values ? std::optional{top.values->reshape(shape)} : std::nullopt,
          at_places(positions, top.asked_indices()).reshape(shape)};
}

/// As in Sorting.
struct SortExtras {
  int bits = 0;
  const View* payload = nullptr;
  const detail::sort::Wanted* settled = nullptr;
};

/// Of integers or reals, by the back end.
Ranked ranked_numbers(const Tensor& x, bool descending, const detail::sort::Wanted& wanted,
                      SortResults results, const SortExtras& extras = {}) {
  const Index length = x.shape()[x.rank() - 1];
  const Extents shape =
      x.shape().without(x.rank() - 1).with(x.rank() - 1, wanted.head + wanted.picks);
  std::vector<View> made;
  made.reserve(3);
  std::array<runtime::Access, 4> arrays{};
  const auto make = [&](Type type, const Extents& its_shape) {
    const View& array = made.emplace_back(runtime::allocate(x.device(), type, its_shape));
    arrays.at(made.size() - 1) = runtime::writes(array);
    return start_of(array);
  };
  const detail::Address values =
      results != SortResults::indices ? make(x.type(), shape) : detail::Address{};
  const detail::Address indices =
      results != SortResults::values
          ? make(extras.payload ? extras.payload->type() : Type::i64, shape)
          : detail::Address{};
  if (made[0].size() > 0) {
    Index bytes = 0;
    detail::Sorting problem{x.type(), x.size() / length, length, descending, wanted,
                            values,   indices,           &bytes};
    problem.bits = extras.bits;
    if (extras.payload) problem.payload = start_of(*extras.payload);
    problem.settled = extras.settled;
    runtime::run({arrays[0]}, [&](Queue& queue) { queue.impl().run(problem); });
    if (bytes > 0) problem.workspace = make(Type::u8, {bytes}).handle;
    if (extras.payload) arrays.at(made.size()) = runtime::reads(*extras.payload);
    read_lines(x, std::span{arrays}.first(made.size() + (extras.payload ? 1 : 0)),
               [&](Queue& queue, const detail::Prologue& source) {
                 problem.source = &source;
                 queue.impl().run(problem);
               });
  }
  Ranked found;
  if (results != SortResults::indices) found.values.emplace(std::move(made[0]));
  if (results != SortResults::values) found.indices.emplace(std::move(made[found.values ? 1 : 0]));
  return found;
}

/// Of lines along the last axis.
Ranked ranked(const Tensor& x, bool descending, const detail::sort::Wanted& wanted,
              SortResults results) {
  if (x.size() == 0 || wanted.head + wanted.picks == 0)
    return ranked_numbers(x, descending, wanted, results);
  if (x.type() == Type::boolean) {
    Ranked numbers = ranked(astype(x, Type::u8), descending, wanted, results);
    if (numbers.values) numbers.values = astype(*numbers.values, Type::boolean);
    return numbers;
  }
  if (is_complex(x.type())) return ranked_complex(x, descending, wanted);
  // A smaller array would not repay the launches.
  const Index large = x.device().info().backend == Backend::cpu ? 1 << 16 : 1 << 23;
  if (results != SortResults::values && x.size() >= large &&
      wanted.head <= x.shape()[x.rank() - 1] / 64)
    return ranked_by_blocks(x, descending, wanted.head, results);
  Ranked found = ranked_numbers(x, descending, wanted, results);
  if (found.values && found.indices && is_floating(x.type())) {
    Recording recording;
    found.values = recording.finish(with_own_bits(x, *found.values, *found.indices));
  }
  return found;
}

/// The first `count` ranks along an axis, or all.
Ranked ranked_along(std::string_view operation, const Tensor& x, int axis, bool descending,
                    SortResults results, std::optional<Index> count = {}) {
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

Sorted both_of(const Ranked& found) { return {found.asked_values(), found.asked_indices()}; }

/// Whether equal elements may differ in their bits. Only the CPU can look without a wait.
bool may_show_order(const Tensor& x) {
  if (!is_floating(x.type())) return false;
  if (is_complex(x.type()) || x.device().info().backend != Backend::cpu) return true;
  Recording recording;
  return host_value<bool>(any(isnan(x) | ((x == 0) & signbit(x))));
}

/// For each element, twice the count of the pivots under it, and once that of those equal to it.
Tensor classes_between(const Tensor& x, const Tensor& pivots) {
  const int last = x.rank() - 1;
  Recording recording;
  const auto count_of = [&](Index k) {
    const Tensor pivot = pivots.slice(k, 1, 1, last);
    if (!is_floating(x.type())) return astype(x >= pivot, Type::u8) + (x > pivot);
    return astype((x >= pivot) | isnan(x), Type::u8) + ((x > pivot) | (isnan(x) & !isnan(pivot)));
  };
  Tensor classes = count_of(0);
  for (Index k = 1; k < pivots.shape()[last]; ++k) classes = classes + count_of(k);
  return recording.finish(std::move(classes));
}

Tensor partitioned(std::string_view operation, const Tensor& x, std::vector<Index> ranks, int axis,
                   SortResults results) {
  const Index length = x.shape()[axis_in(operation, axis, x.rank())];
  for (Index& rank : ranks) {
    if (x.size() > 0 && (rank < -length || rank >= length))
      detail::reject(operation, "rank {} is outside an axis of length {}", rank, length);
    if (rank < 0) rank += length;
  }
  const auto result_of = [&](const Ranked& found) {
    return results == SortResults::values ? found.asked_values() : found.asked_indices();
  };
  // On a GPU a selection and a radix pass beat a sort only if its items are many and wide.
  const bool is_on_cpu = x.device().info().backend == Backend::cpu;
  const bool is_wide = size_of(x.type()) >= (results == SortResults::values ? 8 : 4);
  if (x.size() == 0 || ranks.empty() || ranks.size() > 4 || is_complex(x.type()) ||
      x.type() == Type::boolean ||
      !(is_on_cpu || (is_wide && length > 4096 && x.size() >= 1 << 22)))
    return result_of(ranked_along(operation, x, axis, false, results));

  require_computable(operation, x.type(), x.device());
  const Tensor lines = moveaxis(x, {axis}, {-1});
  if (is_on_cpu) {
    const detail::sort::Wanted settled = picks_of(ranks);
    return moveaxis(result_of(ranked_numbers(lines, false, first_ranks(length), results,
                                             {.settled = &settled})),
                    {-1}, {axis});
  }
  const Tensor order = argsort(classes_between(lines, values_of_ranks(lines, ranks)));
  return moveaxis(results == SortResults::values ? at_places(lines, order) : order, {-1}, {axis});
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

Tensor array::at_places(const Tensor& x, const Tensor& places) {
  const int last = x.rank() - 1;
  Extents axes = x.shape();
  for (int axis = 0; axis <= last; ++axis) axes[axis] = axis < last ? axis : -1;
  Recording recording;
  return recording.finish(gather(x, std::array{Places{last, places}}, places.shape(), axes));
}

Tensor array::values_of_ranks(const Tensor& x, std::span<const Index> ranks) {
  if (ranks.size() > detail::sort::MAX_PICKS)
    return take(sort(x), asarray(std::vector(ranks.begin(), ranks.end()), x.device()), -1);
  return ranked(x, false, picks_of(ranks), SortResults::values).asked_values();
}

Sorted array::sort_keys(const Tensor& keys, Index highest, const std::optional<View>& payload) {
  const auto bits = static_cast<int>(detail::log2_floor(highest) + 1);
  return both_of(ranked_numbers(keys, false, first_ranks(keys.size()), SortResults::both,
                                {bits, payload ? &*payload : nullptr}));
}

Tensor sort(const Tensor& x, const SortOptions& options) {
  const SortResults results =
      options.stable && may_show_order(x) ? SortResults::both : SortResults::values;
  return ranked_along("sort", x, options.axis, options.descending, results).asked_values();
}

Tensor argsort(const Tensor& x, const SortOptions& options) {
  return ranked_along("argsort", x, options.axis, options.descending, SortResults::indices)
      .asked_indices();
}

Sorted sort_with_indices(const Tensor& x, const SortOptions& options) {
  return both_of(ranked_along("sort", x, options.axis, options.descending, SortResults::both));
}

Tensor lexsort(std::span<const Tensor> keys, int axis) {
  if (keys.empty()) detail::reject("lexsort", "it needs at least one key");
  const auto lines_of = [&](const Tensor& key) {
    if (key.shape() != keys[0].shape()) detail::reject("lexsort", "the keys differ in shape");
    require_same_device("lexsort", key.device(), keys[0].device());
    return moveaxis(key, {axis}, {-1});
  };
  Tensor order = argsort(lines_of(keys[0]));
  for (const Tensor& key : keys.subspan(1))
    order = at_places(order, argsort(at_places(lines_of(key), order)));
  return moveaxis(order, {-1}, {axis});
}

Sorted top_k(const Tensor& x, Index k, const TopOptions& options) {
  return both_of(ranked_along("top_k", x, options.axis, options.largest, SortResults::both, k));
}

Tensor partition(const Tensor& x, const std::vector<Index>& ranks, int axis) {
  return partitioned("partition", x, ranks, axis, SortResults::values);
}

Tensor argpartition(const Tensor& x, const std::vector<Index>& ranks, int axis) {
  return partitioned("argpartition", x, ranks, axis, SortResults::indices);
}

}  // namespace headrace
