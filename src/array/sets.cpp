// Searches in sorted arrays, and the sets that sorts and searches give.

#include "array/checks.hpp"
#include "array/formula_types.hpp"
#include "array/gather.hpp"
#include "array/memory_access.hpp"
#include "array/promotion.hpp"
#include "array/sorting.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/selection.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace array;

namespace {

Tensor flattened(const Tensor& x) { return x.reshape({x.size()}); }

/// NumPy gives a number its own type. One that the array's type holds exactly takes that instead,
/// which gives the same answers, and spares the array a conversion.
Tensor tensor_beside(const Operand& value, const Operand& other) {
  if (value.tensor()) return *value.tensor();
  const Tensor* const array = other.tensor();
  if (!array) return full({}, value);
  const auto* const real = std::get_if<double>(&value.number());
  const bool is_integral = !real && !std::holds_alternative<std::complex<double>>(value.number());
  const bool is_exact =
      is_integral ? is_integer(array->type()) && !overflows(value.number(), array->type())
                  : real && array->type() == Type::f32 && static_cast<float>(*real) == *real;
  return full({}, value, {is_exact ? std::optional{array->type()} : std::nullopt, array->device()});
}

Type compared_type(std::string_view operation, const Tensor& a, const Tensor& b) {
  require_same_device(operation, a.device(), b.device());
  const Type type = common_type(std::array<Operand, 2>{a, b}, a.device());
  require_computable(operation, type, a.device());
  return type == Type::boolean ? Type::u8 : type;
}

Tensor of_type(const Tensor& x, Type type) { return x.type() == type ? x : astype(x, type); }

/// Sorts the values among the table's elements, and counts the elements before each.
Tensor complex_places(const Tensor& table, const Tensor& values, int answer) {
  const bool values_lead = answer != detail::sort::LAST_PLACE;
  const Tensor flat = flattened(values);
  const Tensor order = argsort(values_lead ? concat({flat, table}) : concat({table, flat}));
  const Tensor before = cumulative_sum(values_lead ? order >= flat.size() : order < table.size());
  const Tensor ranks = argsort(order).slice(values_lead ? 0 : table.size(), flat.size());
  Tensor places = take(before, ranks).reshape(values.shape());
  if (answer != detail::sort::IS_MEMBER) return places;
  return take(table, minimum(places, table.size() - 1)) == values;
}

/// The two have one type, which is not bool.
Tensor search_in(const Tensor& table, const Tensor& values, int answer) {
  const Type type = answer == detail::sort::IS_MEMBER ? Type::boolean : Type::i64;
  if (table.size() == 0 || values.size() == 0) return zeros(values.shape(), {type, table.device()});
  if (is_complex(table.type())) return complex_places(table, values, answer);
  const View elements = memory_to_read(table);
  View answers = runtime::allocate(table.device(), type, values.shape());
  const std::array arrays{runtime::reads(elements), runtime::writes(answers)};
  read_lines(
      values.rank() == 0 ? flattened(values) : values, arrays,
      [&](Queue& queue, const detail::Prologue& source) {
        queue.impl().run(detail::Searching{&source, table.type(), start_of(elements), table.size(),
                                           elements.strides()[0], answer, start_of(answers)});
      });
  Tensor found{std::move(answers)};
  found.storage()->is_scalar = values.rank() == 0 && type == Type::i64;
  return found;
}

/// isin by a bool for each integer in the set's range, if that is short. Only the CPU can learn the
/// range without a wait.
std::optional<Tensor> try_table_of_members(const Tensor& sought, const Tensor& members) {
  const auto is_served = [](const Tensor& x) {
    return is_integer(x.type()) && x.type() != Type::u64;
  };
  if (sought.device().info().backend != Backend::cpu || sought.size() < 4096 ||
      members.size() == 0 || !is_served(sought) || !is_served(members))
    return std::nullopt;
  const auto low = min(members).item<Index>();
  const auto high = max(members).item<Index>();
  if (static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) >
      static_cast<std::uint64_t>(sought.size() + members.size()))
    return std::nullopt;
  // Any other integer, taken as unsigned, goes to the last place.
  const Index outside = high - low + 1;
  const auto places_of = [&](const Tensor& x) {
    return astype(minimum(astype(astype(x, Type::i64) - low, Type::u64), outside), Type::i64);
  };
  const Tensor table = zeros({outside + 1}, {Type::boolean, sought.device()});
  table.assign({places_of(members)}, true);
  Recording recording;
  return recording.finish(gather_along("isin", table, 0, places_of(sought)));
}

/// Whether each element of a sorted array differs from the one before it. It needs a Recording.
Tensor starts_of_runs(const Tensor& sorted, bool equal_nan) {
  const Tensor before = roll(sorted, {1});
  Tensor differs = sorted != before;
  if (equal_nan && is_floating(sorted.type())) differs = differs & !isnan(before);
  return differs | (offsets_in(sorted.device(), contiguous_layout(sorted.shape())) == 0);
}

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Operand& values, Side side,
                    const std::optional<Tensor>& sorter) {
  if (sorted.rank() != 1)
    detail::reject("searchsorted", "the sorted array has shape {}, not one axis",
                   detail::to_string(sorted.shape()));
  if (sorter && sorter->shape() != sorted.shape())
    detail::reject("searchsorted", "the sorter has shape {}, but the array {}",
                   detail::to_string(sorter->shape()), detail::to_string(sorted.shape()));
  const Tensor sought = tensor_beside(values, sorted);
  const Type type = compared_type("searchsorted", sorted, sought);
  return search_in(of_type(sorter ? take(sorted, *sorter) : sorted, type), of_type(sought, type),
                   side == Side::left ? detail::sort::FIRST_PLACE : detail::sort::LAST_PLACE);
}

Tensor digitize(const Tensor& x, const Tensor& edges, bool holds_larger) {
  refuse_complex("digitize", x);
  refuse_complex("digitize", edges);
  const Side side = holds_larger ? Side::left : Side::right;
  const auto ascends = [](const Tensor& given) {
    return all(given[Slice{1}] >= given[Slice{.stop = -1}]).item<bool>();
  };
  if (edges.rank() != 1 || ascends(edges)) return searchsorted(edges, x, side);
  if (any(isnan(edges)).item<bool>())
    detail::fail(Error::Kind::unsupported, "digitize: an edge is NaN");
  if (!ascends(flip(edges))) detail::reject("digitize", "the edges neither ascend nor descend");
  return edges.size() - searchsorted(flip(edges), x, side);
}

Tensor isin(const Operand& elements, const Operand& set) {
  const Tensor sought = tensor_beside(elements, set);
  const Tensor members = flattened(tensor_beside(set, elements));
  const Type type = compared_type("isin", sought, members);
  // A u64 and a signed integer meet in a real, which would round them.
  if (is_floating(type) && is_integer(sought.type()) && is_integer(members.type())) {
    return (sought >= 0) &
           isin(of_type(sought, Type::u64), of_type(members[members >= 0], Type::u64));
  }
  if (members.size() > 0 && members.size() <= 4) {
    Recording recording;
    Tensor found = sought == members.at(0);
    for (Index k = 1; k < members.size(); ++k) found = found | (sought == members.at(k));
    return recording.finish(found);
  }
  if (std::optional<Tensor> found = try_table_of_members(sought, members)) return *std::move(found);
  return search_in(sort(of_type(members, type)), of_type(sought, type), detail::sort::IS_MEMBER);
}

Unique unique(const Tensor& x, const UniqueOptions& options) {
  const Tensor flat = flattened(x);
  // Complex NaNs differ in their other parts, so a search cannot number them.
  const bool inverts_order = options.inverse && is_complex(x.type());
  const std::optional<Sorted> both =
      options.indices || inverts_order ? std::optional{sort_with_indices(flat)} : std::nullopt;
  const Tensor sorted = both ? both->values : sort(flat);
  const auto starts = [&] {
    Recording recording;
    return recording.finish(starts_of_runs(sorted, options.equal_nan));
  };
  const std::optional<Tensor> firsts =
      options.indices || options.counts ? std::optional{flatnonzero(starts())} : std::nullopt;
  Unique found{firsts ? at_places(sorted, *firsts) : sorted[starts()], {}, {}, {}};
  if (both && firsts && options.indices) found.indices = at_places(both->indices, *firsts);
  if (firsts && options.counts)
    found.counts = diff(*firsts, 1, 0, {}, full({}, x.size(), {Type::i64, x.device()}));
  if (!options.inverse) return found;

  Tensor places =
      both && inverts_order
          ? at_places(cumulative_sum(Tensor{memory_to_read(starts())}) - 1, argsort(both->indices))
          : searchsorted(found.values, flat);
  if (is_floating(x.type()) && !inverts_order && !options.equal_nan) {
    Recording recording;
    places = recording.finish(where(isnan(flat), places + cumulative_sum(isnan(flat)) - 1, places));
  }
  found.inverse = places.reshape(x.shape());
  return found;
}

Tensor union1d(const Tensor& a, const Tensor& b) {
  return unique(concat({a, b}, std::nullopt), {.equal_nan = true}).values;
}

Tensor intersect1d(const Tensor& a, const Tensor& b) {
  const Tensor values = unique(of_type(a, result_type(a.type(), b.type()))).values;
  return values[isin(values, b)];
}

Tensor setdiff1d(const Tensor& a, const Tensor& b) {
  const Tensor values = unique(a, {.equal_nan = true}).values;
  return values[!isin(values, b)];
}

}  // namespace headrace
