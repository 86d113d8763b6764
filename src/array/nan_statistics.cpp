// Folds that leave out NaNs, by putting a value in their place that changes nothing.

#include <cmath>

#include "array/checks.hpp"
#include "array/formula_types.hpp"
#include "core/fail.hpp"
#include "headrace/numerics.hpp"

namespace headrace {

using namespace array;

namespace {

using TensorFold = Tensor (*)(const Tensor&, const Along&);

Tensor nans_as(double value, const Tensor& x) {
  return is_floating(x.type()) ? where(isnan(x), value, x) : x;
}

Tensor count_of_numbers(const Tensor& x, const Along& along, Type type) {
  return astype(count_nonzero(!isnan(x), {along.axis, along.keepdims}), type);
}

Tensor mean_of_numbers(const Tensor& x, const Along& along, Type type) {
  return sum(nans_as(0, x), {along.axis, along.keepdims, type}) /
         count_of_numbers(x, along, real_type(type));
}

Type type_of_mean(std::string_view operation, const Tensor& x, const Along& along) {
  return along.type && is_floating(*along.type) ? *along.type : floating_type(operation, x);
}

Tensor spread_of_numbers(std::string_view operation, const Tensor& x, const Along& along,
                         bool takes_root) {
  refuse_complex(operation, x);
  const Type type = type_of_mean(operation, x, along);
  const Type wide = compute_type(type);
  return as_one_call([&] {
    const Tensor deviations =
        where(isnan(x), 0, in_type(x, wide) - mean_of_numbers(x, {along.axis, true}, wide));
    const Tensor freedom = count_of_numbers(x, along, wide) - along.correction;
    const Tensor variance =
        where(freedom > 0, sum(square(deviations), {along.axis, along.keepdims}) / freedom, NAN);
    return narrowed(takes_root ? sqrt(variance) : variance, type);
  });
}

/// The fold of x with `loser` for its NaNs, and whether each line has nothing else.
std::pair<Tensor, Tensor> fold_of_numbers(TensorFold fold, double loser, const Tensor& x,
                                          const Along& along) {
  return {fold(nans_as(loser, in_type(x, compute_type(x.type()))), along), all(isnan(x), along)};
}

Tensor extreme_number(TensorFold fold, double loser, const Tensor& x, const Along& along) {
  if (!is_floating(x.type())) return fold(x, along);
  return as_one_call([&] {
    const auto [found, has_none] = fold_of_numbers(fold, loser, x, along);
    return narrowed(where(has_none, NAN, found), x.type());
  });
}

Tensor place_of_extreme_number(std::string_view operation, TensorFold fold, double loser,
                               const Tensor& x, const Along& along) {
  if (!is_floating(x.type())) return fold(x, along);
  Recording recording;
  auto [places, has_none] = fold_of_numbers(fold, loser, x, along);
  if (any(has_none).item<bool>()) detail::reject(operation, "a line has only NaNs");
  return recording.finish(std::move(places));
}

}  // namespace

Tensor nansum(const Tensor& x, const Along& along) {
  return as_one_call([&] { return sum(nans_as(0, x), along); });
}

Tensor nanprod(const Tensor& x, const Along& along) {
  return as_one_call([&] { return prod(nans_as(1, x), along); });
}

Tensor nanmean(const Tensor& x, const Along& along) {
  const Type type = type_of_mean("nanmean", x, along);
  return as_one_call([&] { return narrowed(mean_of_numbers(x, along, compute_type(type)), type); });
}

Tensor nanvar(const Tensor& x, const Along& along) {
  return spread_of_numbers("nanvar", x, along, false);
}

Tensor nanstd(const Tensor& x, const Along& along) {
  return spread_of_numbers("nanstd", x, along, true);
}

Tensor nanmin(const Tensor& x, const Along& along) {
  return extreme_number(min, HUGE_VAL, x, along);
}

Tensor nanmax(const Tensor& x, const Along& along) {
  return extreme_number(max, -HUGE_VAL, x, along);
}

Tensor nanargmin(const Tensor& x, const Along& along) {
  return place_of_extreme_number("nanargmin", argmin, HUGE_VAL, x, along);
}

Tensor nanargmax(const Tensor& x, const Along& along) {
  return place_of_extreme_number("nanargmax", argmax, -HUGE_VAL, x, along);
}

Tensor nan_to_num(const Tensor& x, const Replacements& replacements) {
  refuse_complex("nan_to_num", x);
  if (!is_floating(x.type())) return copy(x);
  const double largest = finfo(x.type()).max;
  return as_one_call([&] {
    return where(isinf(x),
                 where(x > 0, Operand{replacements.posinf.value_or(largest), x.type()},
                       Operand{replacements.neginf.value_or(-largest), x.type()}),
                 nans_as(replacements.nan, x));
  });
}

}  // namespace headrace
