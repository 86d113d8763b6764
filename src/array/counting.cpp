#include "array/counting.hpp"

#include <cmath>

#include "array/memory_access.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "array/scatter.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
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

Tensor run_count(std::vector<Tensor> values, Index bins, const std::optional<Tensor>& edges = {},
                 detail::Edges guess = {}) {
  if (bins >= Index{1} << 42)
    detail::fail(Error::Kind::out_of_memory, "there is no room for {} counts", bins);
  Tensor counts = zeros({bins + 1}, {Type::i64, values[0].device()});
  if (values[0].size() == 0 || bins == 0) return counts;
  const View written = memory_to_write(counts);
  const View read = edges ? memory_to_read(*edges) : written;
  if (edges) guess.handle = read.memory().handle;
  const auto work = [&](Queue& queue, const detail::Prologue& prologue) {
    queue.impl().run(detail::Counting{prologue, guess, bins, written.memory().handle});
  };
  for (Tensor& value : values) value = prologue_input(value);
  consume(values, all_axes(values[0]),
          {std::array{runtime::writes(written), runtime::reads(read)}, work});
  return counts;
}

/// The least magnitude that is not 0, and the greatest.
Tensor magnitudes_of(const Tensor& weights) {
  const Tensor sizes = abs(astype(weights, Type::f64));
  return stack({min(where(sizes == 0, HUGE_VAL, sizes)), max(sizes)});
}

/// The bits of each weight from 2^place up to below 2^(place + bits), with its sign.
Tensor digits_of(const Tensor& weights, int place, int bits) {
  const Tensor wide = astype(weights, Type::f64);
  const auto from = [&](int lowest) { return trunc(wide * std::ldexp(1, -lowest)); };
  return astype(from(place) - from(place + bits) * std::ldexp(1, bits), Type::i64);
}

/// Sums of integers do not depend on their order, so a GPU needs no sort for them. The weights are
/// cut into a few integers, which lose no bit, unless they lie too far apart for that.
std::optional<Tensor> try_summing_in_fixed_point(const Tensor& keys, const Tensor& weights,
                                                 Index bins) {
  constexpr int max_digits = 4;
  const auto sizes = host_value<std::array<double, 2>>(magnitudes_of(weights));
  if (!(sizes[0] > 0x1p-800 && sizes[1] < 0x1p800 && sizes[1] > 0)) return std::nullopt;
  const int top = std::ilogb(sizes[1]) + 1;
  const int bottom = is_floating(weights.type())
                         ? std::ilogb(sizes[0]) + std::ilogb(finfo(weights.type()).eps)
                         : 0;
  const int digit_bits = std::min(52, 62 - static_cast<int>(detail::log2_floor(keys.size())));
  if (top - bottom > max_digits * digit_bits) return std::nullopt;
  Tensor sums = zeros({bins}, {Type::f64, keys.device()});
  for (int place = bottom; place < top; place += digit_bits) {
    const Tensor counts =
        run_count({astype(keys, Type::i64), digits_of(weights, place, digit_bits)}, bins);
    sums = sums + astype(counts.slice(0, bins), Type::f64) * std::ldexp(1, place);
  }
  return sums;
}

}  // namespace

Tensor counts_of(const Tensor& values, Index bins, const std::optional<Tensor>& edges,
                 detail::Edges guess) {
  return run_count({values}, bins, edges, guess);
}

Tensor sums_by_key(const Tensor& keys, const Tensor& weights, Index bins, Type type) {
  const Device device = keys.device();
  if (device.info().backend != Backend::cpu && !is_small_for_gpu(keys) &&
      bins <= detail::max_weighted_bins) {
    if (type == Type::i64)
      return run_count({astype(keys, Type::i64), astype(weights, type)}, bins).slice(0, bins);
    if (type == Type::f64) {
      if (std::optional<Tensor> sums = try_summing_in_fixed_point(keys, weights, bins))
        return *std::move(sums);
    }
  }
  Tensor sums = zeros({bins}, {type, device});
  if (bins == 0) return sums;
  ScatterTarget target{"bincount", sums};
  target.index({0, astype(keys, Type::i64)});
  target.skip(astype(keys, Type::u64) >= bins);
  std::move(target).write(detail::Combination::add, astype(weights, type), 0);
  return sums;
}

Tensor repeat_each(const Tensor& x, const Tensor& counts, int axis) {
  if (counts.size() == 0) return copy(x);
  const Tensor given = astype(to_device(counts, x.device()), Type::i64);
  const Tensor ends = cumulative_sum(given);
  // A sum that overflows is negative at first.
  const Tensor is_bad = any((given < 0) | (ends < 0));
  const auto total = host_value<Index>(where(is_bad, -1, ends.at(ends.size() - 1)));
  if (total < 0) {
    const auto least = min(given).item<Index>();
    if (least < 0) detail::reject("repeat", "{} repetitions are negative or too many", least);
    detail::reject("repeat", "the counts add up to too many elements");
  }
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
    return recording.finish(sums_by_key(x, to_device(*weights, x.device()),
                                        std::max(length_for(x), min_length),
                                        widest_real(x.device())));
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
