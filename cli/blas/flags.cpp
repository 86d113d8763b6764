// From hipblas-bench's flags to problems.

#include <cmath>

#include "blas/family.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli {
namespace {

constexpr std::size_t max_rows = 1'000'000;
constexpr Index max_sizes = 100'000;

Index parse_size(std::string_view flag, std::string_view text) {
  const Index size = to_number<Index>(text).value_or(-1);
  if (size < 0 || size > max_size)
    stop("{}: '{}' is not a size from 0 to {}", flag, text, max_size);
  return size;
}

/// Letters of either case, between commas. Gives the place of each in `letters`.
std::vector<std::size_t> parse_letters(std::string_view flag, std::string_view text,
                                       std::string_view letters) {
  std::vector<std::size_t> places;
  for (const std::string_view item : split(text, ',')) {
    places.push_back(item.size() == 1 ? lower_case(letters).find(lower_case(item)) : npos);
    if (places.back() == npos) stop("{}: '{}' is not one of the letters {}", flag, item, letters);
  }
  return places;
}

std::complex<double> factor(std::string_view flag, std::array<double, 2> parts) {
  if (!std::isfinite(parts[0]) || !std::isfinite(parts[1])) stop("{} is not finite", flag);
  return {parts[0], parts[1]};
}

std::vector<Index> sizes_or_default(std::string_view flag, const std::string& text) {
  return parse_sizes(flag, text.empty() ? "128" : text);
}

/// Replaces each row with one for each value, if the routine has this field.
template <class Field, class Value>
void multiply(std::vector<Problem>& rows, bool has_field, Field Problem::* field,
              const std::vector<Value>& values) {
  if (!has_field) return;
  if (rows.size() * values.size() > max_rows) stop("the flags ask for over {} rows", max_rows);
  std::vector<Problem> product;
  for (Problem row : rows) {
    for (const Value value : values) {
      row.*field = static_cast<Field>(value);
      product.push_back(row);
    }
  }
  rows = std::move(product);
}

/// Those of -r that the routine takes, so that one list can serve several routines.
std::vector<Type> types_for(const Routine& routine, const BlasFlags& flags) {
  const std::string given = flags.precisions.empty() ? "f32_r" : flags.precisions;
  std::vector<Type> types;
  for (const std::string_view precision : split(given, ',')) {
    const Type type = parse_precision(precision);
    if (routine.takes(type)) types.push_back(type);
  }
  if (!types.empty()) return types;
  if (routine.field == Field::complex) {
    stop("{} needs a complex precision (-r c or -r z), not {}", routine.name, given);
  }
  if (routine.widens()) stop("{} needs -r s, not {}", routine.name, given);
  stop("{} needs -r {}, not {}", routine.name,
       routine.field == Field::real ? "s or d" : "s, d, c or z", given);
}

void check_operand_types(const BlasFlags& flags, Type type) {
  for (const auto& [flag, given] : flags.operand_types) {
    if (given.empty()) continue;
    const Type named = parse_precision(given);
    if (named != type && (flag != "--compute_type" || named != compute_type(type))) {
      stop("{}: {} differs from the precision, {}", flag, given, precision_name(type));
    }
  }
}

}  // namespace

std::vector<Index> parse_sizes(std::string_view flag, std::string_view text) {
  std::vector<Index> sizes;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(item, ':');
    const Index first = parse_size(flag, parts[0]);
    const Index last = parts.size() > 1 ? parse_size(flag, parts[1]) : first;
    const Index step = parts.size() > 2 ? parse_size(flag, parts[2]) : 1;
    if (parts.size() > 3 || last < first || step == 0) {
      stop("{}: '{}' is not a range first:last:step that rises", flag, item);
    }
    for (Index size = first; size <= last; size += step) {
      if (std::ssize(sizes) == max_sizes) stop("{}: '{}' has over {} sizes", flag, text, max_sizes);
      sizes.push_back(size);
    }
  }
  return sizes;
}

Problem common_fields(const BenchOptions& options) {
  const BlasFlags& flags = options.blas;
  for (const auto& [flag, step] : {std::pair{"--incx", flags.incx}, {"--incy", flags.incy}}) {
    if (step == 0 || step < -max_size || step > max_size) {
      stop("{}: {} is not a non-zero increment of at most {}", flag, step, max_size);
    }
  }
  for (const auto& [flag, count] : {std::pair{"--offset", options.offset},
                                    {"--batch_count", flags.batch_count},
                                    {"--lda", flags.lda.value_or(0)}}) {
    if (count < 0 || count > max_size) stop("{}: {} is not from 0 to {}", flag, count, max_size);
  }
  using enum Initialization;
  return {.incx = flags.incx,
          .incy = flags.incy,
          .batch_count = flags.batch_count,
          .lda = flags.lda,
          .stride_a = flags.stride_a,
          .stride_x = flags.stride_x,
          .stride_y = flags.stride_y,
          .alpha = factor("--alpha", flags.alpha),
          .beta = factor("--beta", flags.beta),
          .offset = options.offset,
          .initialization = flags.initialization == "rand_int"     ? rand_int
                            : flags.initialization == "trig_float" ? trig_float
                                                                   : hpl};
}

std::vector<Problem> expand_problems(const BenchOptions& options) {
  const BlasFlags& flags = options.blas;
  if (options.functions.empty()) stop("--function or --suite is required");
  const std::vector<Index> m = sizes_or_default("-m", flags.m);
  const std::vector<Index> n = sizes_or_default("-n", flags.n);
  std::vector<Problem> problems;
  for (const std::string_view name : split(options.functions, ',')) {
    const Function function = parse_function(name);
    const Routine& routine = *function.routine;
    std::vector<Problem> rows{common_fields(options)};
    rows[0].routine = &routine;
    rows[0].batching = function.batching;
    multiply(rows, true, &Problem::type, types_for(routine, flags));
    multiply(rows, routine.is_general(), &Problem::m, m);
    multiply(rows, !routine.makes_rotation(), &Problem::n,
             routine.name == "tbmv" && !flags.m.empty() ? m : n);
    multiply(rows, routine.has_k(), &Problem::k, sizes_or_default("-k", flags.k));
    multiply(rows, routine.has_kl_and_ku(), &Problem::kl, sizes_or_default("--kl", flags.kl));
    multiply(rows, routine.has_kl_and_ku(), &Problem::ku, sizes_or_default("--ku", flags.ku));
    // The letters are in the order of their enumerations.
    multiply(rows, routine.has_uplo(), &Problem::triangle,
             parse_letters("--uplo", flags.uplo, "UL"));
    multiply(rows, routine.has_transpose(), &Problem::transpose,
             parse_letters("--transposeA", flags.transposes, "NTC"));
    multiply(rows, routine.is_triangular(), &Problem::diagonal,
             parse_letters("--diag", flags.diagonals, "NU"));
    for (const Problem& row : rows) {
      check_operand_types(flags, row.type);
      problems.push_back(checked(row));
    }
  }
  return problems;
}

}  // namespace headrace::cli
