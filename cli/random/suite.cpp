#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "bench/flags.hpp"
#include "failure.hpp"
#include "random/fill.hpp"
#include "suites/flags.hpp"

namespace headrace::cli {
namespace {

using enum Pattern;
using enum Type;

struct Work {
  Pattern pattern;
  Type type;
};

class RowMaker {
 public:
  RowMaker(Device device, Index bytes, Index offset)
      : types_{device.info().types}, bytes_{bytes}, offset_{offset} {}

  std::vector<Fill> all_rows() {
    engines();
    for (const Pattern pattern :
         {raw, uniform, uniform_bits, integers_pow2, integers_other, normal, bernoulli}) {
      for (const Type type : types_) add("distributions", {pattern, type});
    }
    for (const Pattern pattern : {full, eye, arange, linspace}) {
      for (const Type type : types_) add("constructors", {pattern, type});
    }
    for (const Pattern pattern : {tril, triu}) {
      for (const Type type : {u8, f16, f32, c32, c64}) add("constructors", {pattern, type});
    }
    odd_rows();
    return std::move(rows_);
  }

 private:
  void engines() {
    using enum Engine;
    for (const Engine engine : {philox4x32_10, philox4x32_7, threefry4x32_20, philox4x64_10}) {
      for (const Work work : {Work{raw, u32}, {uniform, f32}, {normal, f32}}) {
        Fill& row = add("engines", work, name_of(engine));
        row.generator = Generator{row.generator.seed(), {.engine = engine}};
      }
    }
  }

  void odd_rows() {
    for (const Work work : {Work{uniform, f32},
                            {uniform, bf16},
                            {integers_pow2, i8},
                            {normal, f32},
                            {full, u8},
                            {linspace, f32},
                            {eye, u8},
                            {eye, f32},
                            {tril, u8},
                            {tril, f32}}) {
      Fill& row = add("odd", work, "odd size");
      row.offset |= 1;
      if (row.side == 0) {
        row.size = (row.size - 3) | 1;
      } else {
        make_square(row, row.side - 1);
      }
    }
    for (const Work work : {Work{uniform, f32}, {integers_pow2, i8}, {normal, f32}}) {
      add("odd", work, "odd position").generator.advance(1);
    }
    for (const Work work : {Work{uniform, f32}, {normal, f32}}) {
      Fill& row = add("odd", work, "transposed");
      make_square(row, aligned_side(row.size));
      row.is_transposed = true;
    }
  }

  Fill& add(const char* line, Work work, std::string_view variant = {}) {
    Fill row{.pattern = work.pattern,
             .type = work.type,
             .size = bytes_ / size_of(work.type),
             .offset = offset_,
             .line = line,
             .name = fmt::format("{} {}", name_of(work.pattern), name_of(work.type))};
    if (!variant.empty()) row.name += fmt::format(" {}", variant);
    if (row.pattern == eye || row.has_input()) make_square(row, aligned_side(row.size));
    return rows_.emplace_back(std::move(row));
  }

  /// Of a square with at most this many elements, whose rows start on cache lines if it is large.
  static Index aligned_side(Index size) {
    const auto side = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(size)));
    const std::uint64_t multiple = std::min<std::uint64_t>(std::bit_floor(side), 128);
    return static_cast<Index>(side - side % multiple);
  }

  static void make_square(Fill& row, Index side) {
    row.side = side;
    row.size = side * side;
  }

  std::vector<Type> types_;
  Index bytes_;
  Index offset_;
  std::vector<Fill> rows_;
};

}  // namespace

std::vector<Fill> random_suite(const BenchOptions& options, Device device) {
  check_lines(options, random_lines);
  std::vector<Fill> rows =
      RowMaker{device, array_bytes(options, device.info()), common_fields(options).offset}
          .all_rows();
  std::erase_if(rows, [&](const Fill& row) {
    return !is_chosen(options, row.line, row.name) || !row.runs_on(device) ||
           static_cast<double>(row.bytes_moved()) < options.min_mb * 1e6;
  });
  if (rows.empty()) stop("the flags leave no row to run");
  return rows;
}

}  // namespace headrace::cli
