#include "array/counting.hpp"

#include "array/memory_access.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "array/scatter.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/selection.hpp"
#include "problems/backend.hpp"

namespace headrace {
namespace array {
namespace {

/// One more than the highest key.
Index length_for(const Tensor& keys) {
  if (keys.size() == 0) return 0;
  // As unsigned, a negative key is the highest.
  const auto highest = host_value<std::uint64_t>(max(astype(keys, Type::u64)));
  if (highest < INT64_MAX) return static_cast<Index>(highest) + 1;
  if (highest == INT64_MAX || !is_signed_integer(keys.type()))
    detail::reject("bincount", "the value {} is too large", highest);
  detail::reject("bincount", "the value {} is negative", static_cast<Index>(highest));
}

}  // namespace

Tensor counts_of(const Tensor& values, Index bins, const std::optional<Tensor>& edges,
                 detail::Edges guess) {
  if (bins >= Index{1} << 42)
    detail::fail(Error::Kind::out_of_memory, "there is no room for {} counts", bins);
  Tensor counts = zeros({bins + 1}, {Type::i64, values.device()});
  if (values.size() == 0 || bins == 0) return counts;
  const View written = memory_to_write(counts);
  const View read = edges ? memory_to_read(*edges) : written;
  if (edges) guess.handle = read.memory().handle;
  const auto work = [&](Queue& queue, const detail::Prologue& prologue) {
    queue.impl().run(detail::Counting{prologue, guess, bins, written.memory().handle});
  };
  consume(std::array{prologue_input(values)}, all_axes(values),
          {std::array{runtime::writes(written), runtime::reads(read)}, work});
  return counts;
}

Tensor sums_by_key(const Tensor& keys, const Tensor& weights, Index bins) {
  Tensor sums = zeros({bins}, {weights.type(), weights.device()});
  if (bins == 0) return sums;
  ScatterTarget target{"bincount", sums};
  target.index({0, astype(keys, Type::i64)});
  target.skip(astype(keys, Type::u64) >= bins);
  std::move(target).write(detail::Combination::add, weights, 0);
  return sums;
}

Tensor repeat_each(const Tensor& x, const Tensor& counts, int axis) {
  if (counts.size() == 0) return copy(x);
  const Tensor given = astype(to_device(counts, x.device()), Type::i64);
  const Tensor ends = cumulative_sum(given);
  // A sum that overflows is negative at first.
  const Tensor is_bad = any((given < 0) | (ends < 0));
  const auto total = host_value<Index>(where(is_bad, -1, ends.at(ends.size() - 1)));
  if (total < 0) detail::reject("repeat", "the counts are negative, or add up to too many");
  // An element's source is the number of runs that have ended by its place.
  return gather_broadcast(x, {{axis, cumulative_sum(counts_of(ends, total).slice(0, total))}},
                          axis);
}

}  // namespace array

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, Index min_length) {
  using namespace array;
  constexpr std::string_view operation = "bincount";
  if (x.rank() != 1 || (weights && weights->shape() != x.shape()))
    detail::reject(operation, "it needs a vector, and as many weights, but has shapes {} and {}",
                   detail::to_string(x.shape()), detail::to_string(weights.value_or(x).shape()));
  if (min_length < 0) detail::reject(operation, "the least length {} is negative", min_length);
  if ((is_floating(x.type()) && x.size() > 0) || (weights && is_complex(weights->type())))
    detail::fail(Error::Kind::wrong_type,
                 "bincount: it needs integers and real weights, but has {} and {}",
                 name_of(x.type()), name_of(weights.value_or(x).type()));
  Recording recording;
  if (x.size() == 0) return recording.finish(zeros({min_length}, {Type::i64, x.device()}));
  if (weights) {
    return recording.finish(
        sums_by_key(x, astype(to_device(*weights, x.device()), widest_real(x.device())),
                    std::max(length_for(x), min_length)));
  }
  // The pass that finds the highest key also counts, into a guess at the length.
  const Tensor keys = size_of(x.type()) < 4 ? astype(x, Type::i32) : x;
  const Index guess = min_length > 0 ? min_length : std::min<Index>(x.size(), 4096);
  Tensor counts = counts_of(keys, guess);
  const auto highest = host_value<Index>(counts.at(guess));
  const Index length = std::max(highest < INT32_MAX ? highest + 1 : length_for(x), min_length);
  if (length > guess) counts = counts_of(keys, length);
  return recording.finish(counts.slice(0, length));
}

}  // namespace headrace
