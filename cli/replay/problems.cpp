// Fits another library's call to the rows that `headrace bench` can time.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "common/failure.hpp"
#include "replay/replay.hpp"

namespace headrace::cli {
namespace {

/// A name in hipBLAS's form, such as i8_r or f16_c, is a type that Headrace lacks and not a slip.
Type type_named(const std::string& name) {
  if (const std::optional<Type> type = find_precision(name)) return *type;
  if (name.ends_with("_r") || name.ends_with("_c")) throw Skipped{"Headrace lacks this precision"};
  return parse_precision(name);
}

void settle_types(const Routine& routine, BlasFlags& flags) {
  const Type type = type_named(flags.precisions);
  if (!routine.takes(type)) throw Skipped{"Headrace lacks this precision"};
  for (const auto& [flag, name] : std::exchange(flags.operand_types, {})) {
    const Type named = type_named(name);
    // As in csscal and zdrot, which move the same bytes as cscal and zrot.
    const bool is_real_scalar = routine.is_level1() && named == real_type(type);
    const bool is_sum = flag == "--compute_type" && named == compute_type(type);
    if (named != type && !is_real_scalar && !is_sum)
      throw Skipped{"Headrace lacks this mix of types"};
  }
}

/// Suites fill the fields that a routine lacks with values such as -1.
void clear_unused_flags(const Function& function, BlasFlags& flags) {
  const Routine& routine = *function.routine;
  // Older versions of rocBLAS call a triangle's size m.
  if (routine.is_triangular() && flags.n.empty()) flags.n = flags.m;
  if (!routine.is_general() && routine.name != "tbmv") flags.m.clear();
  if (!routine.has_k()) flags.k.clear();
  if (!routine.has_kl_and_ku()) flags.kl = flags.ku = "";
  if (routine.makes_rotation()) {
    flags.n.clear();
    flags.incx = 1;
    flags.stride_x = {};
  }
  if (!routine.has_y()) flags.incy = 1;
  if (!routine.has_alpha()) flags.alpha = {1, 0};
  if (!routine.has_beta()) flags.beta = {0, 0};
  if (!routine.has_lda()) flags.lda = {};
  if (function.batching == Batching::none) flags.batch_count = 1;
}

bool has_negative_size(const BlasFlags& flags) {
  const auto is_negative = [](const std::string& size) { return size.starts_with('-'); };
  return flags.batch_count < 0 || flags.lda.value_or(0) < 0 ||
         std::ranges::any_of(std::array{flags.m, flags.n, flags.k, flags.kl, flags.ku},
                             is_negative);
}

void skip_if_past_limits(const BlasFlags& flags) {
  const auto check = [](std::string_view name, Index value) {
    if (value > max_size || value < -max_size) throw Skipped{fmt::format("{} is past 2^28", name)};
  };
  for (const std::string& sizes : {flags.m, flags.n, flags.k, flags.kl, flags.ku}) {
    check("a size", std::strtoll(sizes.c_str(), nullptr, 10));
  }
  check("lda", flags.lda.value_or(0));
  check("an increment", flags.incx);
  check("an increment", flags.incy);
  check("batch_count", flags.batch_count);
}

std::optional<Index> stride_for(std::optional<Index> given, Index smallest, double scale,
                                Index members) {
  if (smallest == 0) return {};
  // Clamped to what converts. checked() refuses one that large.
  const double scaled = std::min(static_cast<double>(smallest) * scale, 0x1p62);
  const Index stride = given.value_or(scale == 1 ? smallest : static_cast<Index>(scaled));
  if (stride >= smallest) return stride;
  if (members > 1) throw Skipped{"the members of the batch overlap"};
  return {};
}

}  // namespace

std::vector<Problem> problems_of(BenchOptions options, double stride_scale,
                                 bool expects_illegal_sizes) {
  BlasFlags& flags = options.blas;
  const std::optional<Function> known = find_function(options.functions);
  if (known && !known->can_run()) {
    throw Skipped{"level 1 takes no array of pointers"};
  }
  const Function function = parse_function(options.functions);
  settle_types(*function.routine, flags);
  clear_unused_flags(function, flags);
  if (expects_illegal_sizes && has_negative_size(flags))
    throw Skipped{"a size is negative or not given"};
  skip_if_past_limits(flags);
  if (flags.incx == 0 || flags.incy == 0) throw Skipped{"an increment is 0"};
  for (const double part : {flags.alpha[0], flags.alpha[1], flags.beta[0], flags.beta[1]}) {
    if (!std::isfinite(part)) throw Skipped{"a scalar is not finite"};
  }
  if (!(stride_scale >= 0)) stop("stride_scale: {} is not 0 or more", stride_scale);

  // The rows come with the tightest layout, against which the call's own is judged.
  const BlasFlags given = flags;
  flags.lda = flags.stride_a = flags.stride_x = flags.stride_y = {};
  std::vector<Problem> rows = expand_problems(options);
  flags.lda = given.lda;
  for (Problem& row : rows) {
    if (expects_illegal_sizes && given.lda && *given.lda < row.a().lda)
      throw Skipped{"lda is too small"};
    row.lda = common_fields(options).lda;
    row = checked(row);
    if (row.batching != Batching::strided) continue;
    row.stride_a = stride_for(given.stride_a, row.a().stride, stride_scale, row.batch_count);
    row.stride_x = stride_for(given.stride_x, row.x().stride, stride_scale, row.batch_count);
    row.stride_y = stride_for(given.stride_y, row.y().stride, stride_scale, row.batch_count);
    row = checked(row);
  }
  return rows;
}

}  // namespace headrace::cli
