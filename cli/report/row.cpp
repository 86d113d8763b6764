// What the cells of one row mean.

#include <algorithm>
#include <cmath>

#include "blas/problem.hpp"
#include "report/results.hpp"

namespace headrace::cli::report {
namespace {

/// The bounds keep every ratio of two figures finite.
std::optional<double> measure(const Record& record, std::string_view name, double least) {
  const std::optional<double> value = record.number(name);
  if (value && !(*value >= least && *value <= 1e18)) {
    stop("{} is {}, which is out of range", name, record.text(name));
  }
  return value;
}

std::optional<double> time_in(const Record& record, std::string_view name) {
  return measure(record, name, 1e-6);
}

std::optional<Index> whole(const Record& record, std::string_view name, Index least = 0) {
  const std::optional<double> value = record.number(name);
  if (!value) return {};
  const std::string cell = record.text(name);
  if (mark_shown_by(cell) == DecimalMark::unknown &&
      cell.find(static_cast<char>(record.mark)) != npos) {
    stop("{} is '{}', whose mark may be for decimals or for thousands; write it with none", name,
         cell);
  }
  if (*value != std::floor(*value) || *value < static_cast<double>(least) || *value >= 0x1p31) {
    stop("{} is {}, not a whole number from {} to 2^31 - 1", name, record.text(name), least);
  }
  return static_cast<Index>(*value);
}

/// A count of bytes depends only on whether a scalar is zero. It may be 1, '(1:0)' or (1,0).
bool is_zero(const Record& record, const std::string& name) {
  const std::string cell = record.text(name);
  const std::string_view inner = trimmed(cell, "'() ");
  if (inner.empty()) return false;
  const bool has_pair = cell.find('(') != std::string::npos;
  const char* separators = has_pair && cell.find(':') == std::string::npos ? ", " : ": ";
  bool zero = record.number(name + "i").value_or(0) == 0;
  for (const std::string& part : words_of(inner, separators)) {
    const std::optional<double> value = parse_number(part, DecimalMark::point);
    if (!value) stop("{} is '{}', which is not a number", name, shortened(cell, 40));
    zero = zero && *value == 0;
  }
  return zero;
}

/// The place of the cell's letter in `letters`, whose first is the default.
std::size_t choice(const Record& record, std::string_view name, std::string_view letters) {
  const std::string cell = record.text(name);
  const std::size_t place = lower_case(letters).find(lower_case(cell));
  if (cell.size() > 1 || place == std::string::npos) {
    stop("{} is '{}', not one of the letters {}", name, shortened(cell, 40), letters);
  }
  return place;
}

std::optional<Function> runnable_function(std::string_view name) {
  const std::optional<Function> function = find_function(name);
  return function && function->can_run() ? function : std::nullopt;
}

bool columns_fit(const Record& record, const Function& function) {
  const Routine& routine = *function.routine;
  return record.has("uplo") == routine.has_uplo() && record.has("lda") == routine.has_lda() &&
         record.has("transa") == routine.has_transpose() &&
         record.has("beta") == routine.has_beta() && record.has("incy") == routine.has_y() &&
         (record.has("k") || record.has("kl")) == (routine.storage == Storage::band);
}

/// Without --log_function_name and --log_datatype, a name such as zhpmv.csv may be all there is.
void name_from_file(const Record& record, const std::string& file, Row& row,
                    std::set<std::string>& notes) {
  for (const std::string& word : words_of(lower_case(file), "/._- ")) {
    for (const std::size_t prefix : {0, 1}) {
      const std::string suffix = !record.has("batch_count") ? ""
                                 : record.has("stride_x")   ? "_strided_batched"
                                                            : "_batched";
      const std::string name = word.substr(prefix) + suffix;
      const std::optional<Function> function = runnable_function(name);
      const bool has_type = prefix == 1 && find_precision(word.substr(0, 1));
      if (!function || (prefix == 1 && !has_type) || !columns_fit(record, *function)) continue;
      if (row.function.empty()) {
        row.function = name;
        notes.insert("The routine is taken from the file's name.");
      }
      if (row.type.empty() && has_type && row.function == name) {
        row.type = word.substr(0, 1);
        notes.insert("The type is taken from the file's name.");
      }
    }
  }
}

void add_number(Settings& settings, const char* name, std::optional<Index> value, Index usual) {
  if (value && *value != usual) settings.push_back({name, std::to_string(*value)});
}

Problem problem_of(const Record& record, const Function& function, Type type) {
  const Routine& routine = *function.routine;
  const auto size = [&](const char* name, bool is_needed) {
    const std::optional<Index> value = whole(record, name);
    if (!value && is_needed) stop("{} needs a value in the column '{}'", routine.name, name);
    return value.value_or(0);
  };
  Problem problem;
  problem.routine = &routine;
  problem.batching = function.batching;
  problem.type = type;
  problem.m = size("m", routine.is_general());
  // Some versions of both tools write a triangle's size under M.
  const bool n_is_m = routine.has_uplo() && record.text("n").empty() && record.has("m");
  problem.n = size(n_is_m ? "m" : "n", !routine.makes_rotation());
  problem.k = size("k", routine.has_k());
  problem.kl = size("kl", routine.has_kl_and_ku());
  problem.ku = size("ku", routine.has_kl_and_ku());
  problem.batch_count = size("batch_count", function.batching != Batching::none);
  problem.triangle = choice(record, "uplo", "UL") == 0 ? upper : lower;
  problem.transpose = static_cast<Transpose>(choice(record, "transa", "NTC"));
  problem.diagonal = choice(record, "diag", "NU") == 0 ? non_unit : unit;
  problem.alpha = is_zero(record, "alpha") ? 0 : 1;
  problem.beta = is_zero(record, "beta") ? 0 : 1;
  return checked(problem);
}

Settings settings_of(const Problem& problem, const Record& record) {
  const Routine& routine = *problem.routine;
  Settings settings;
  const auto add = [&](bool applies, const std::string& name, const auto& value) {
    if (applies) settings.push_back({name, fmt::format("{}", value)});
  };
  add(routine.has_uplo(), "uplo", uplo_letter(problem));
  add(routine.has_transpose(), "transA", transpose_letter(problem));
  add(routine.is_triangular(), "diag", diag_letter(problem));
  for (const auto& [name, size] : sizes_of(problem)) add(true, name, size);
  add(problem.alpha == 0.0, "alpha", 0);
  add(routine.has_beta() && problem.beta == 0.0, "beta", 0);
  constexpr Index least_increment = 1 - (Index{1} << 31);
  add_number(settings, "incx", whole(record, "incx", least_increment), 1);
  if (routine.has_y()) add_number(settings, "incy", whole(record, "incy", least_increment), 1);
  return settings;
}

void add_cells(Settings& settings, const Record& record, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string cell = record.text(lower_case(name));
    if (!cell.empty()) settings.push_back({name, std::move(cell)});
  }
}

void read_blas(const Record& record, const std::string& file, Row& row,
               std::set<std::string>& notes) {
  row.type = record.text(record.has("precision") ? "precision" : "a_type");
  // A command with lists does not say which of their items a row has.
  const auto is_single = [](const std::string& flag) {
    return flag.find(',') == std::string::npos;
  };
  if (const Preamble* above = record.preamble.get()) {
    if (row.function.empty() && is_single(above->function)) row.function = above->function;
    if (row.type.empty() && is_single(above->precision)) row.type = above->precision;
  }
  if (row.function.empty() || row.type.empty()) name_from_file(record, file, row, notes);
  const std::optional<Function> function = runnable_function(row.function);
  const std::optional<Type> type = find_precision(row.type);
  if (type) row.type = precision_name(*type);
  if (function && type) {
    const Problem problem = problem_of(record, *function, *type);
    row.function = function_name(problem);
    row.problem = settings_of(problem, record);
    for (const char* name : {"lda", "stride_a", "stride_x", "stride_y"}) {
      if (const auto value = record.number(name))
        row.layout.push_back({name, fmt::format("{}", *value)});
    }
    if (!row.bytes) row.bytes = static_cast<double>(true_bytes(problem));
    return;
  }
  add_cells(row.problem, record, {"side", "uplo", "transA", "transB", "diag"});
  for (const char* name : {"m", "n", "k", "kl", "ku"}) {
    add_number(row.problem, name, whole(record, name), -1);
  }
  add_number(row.problem, "batch", whole(record, "batch_count"), 1);
  add_cells(row.problem, record, {"incx", "incy"});
  if (row.function.empty() || row.type.empty()) {
    notes.insert(
        "Rows that name no routine or no type keep their own count of bytes. Run the benchmark "
        "with --log_function_name --log_datatype.");
  } else {
    notes.insert(
        fmt::format("Headrace has no {} in {}, so those rows keep their own count of bytes.",
                    row.function, row.type));
  }
  if (row.function.empty()) row.function = "unnamed routine";
  if (row.bytes) return;
  row.has_true_bytes = false;
  const char* rate_field = record.has("hipblas_gb/s") ? "hipblas_gb/s" : "rocblas_gb/s";
  // A rate that is not positive stands for none, and leaves the row to the table.
  const double rate = record.number(rate_field).value_or(0);
  if (rate > 0 && rate < 1e18) row.bytes = rate * row.us * 1e3;
}

/// Tensor, random and shapes rows.
void read_named(const Record& record, Row& row) {
  row.type = record.text("type");
  row.name = record.text("name");
  const std::string family = record.has("engine") ? "Random suite"
                             : record.has("seed") ? "Shapes suite"
                                                  : "Tensor suite";
  row.group = row.name.empty() ? row.function : joined({family, record.text("line")}, ": ");
  if (!row.name.empty()) return;
  row.name = joined({record.text("expr"), record.text("pool"), record.text("in")}, " · ");
  add_cells(row.problem, record,
            {"out", "axes", "window", "stride", "padding", "dilation", "groups"});
  if (lower_case(record.text("exclusive")) == "true") row.problem.push_back({"exclusive", ""});
}

/// A spreadsheet in another locale can move a decimal mark, and the row's own rate shows that.
void check_rate(const Record& record, const Row& row) {
  const std::optional<double> stated = measure(record, "gb_per_s", 0);
  const double rate = row.gb_per_s(row.us);
  if (stated && std::abs(*stated - rate) > 0.5 + 0.5 * rate) {
    stop("gb_per_s is {}, but bytes and us give {}", record.text("gb_per_s"), figure(rate));
  }
}

void read_peers(const Record& record, Row& row) {
  const auto add = [&](const char* field, const std::string& name) {
    if (const auto us = time_in(record, field)) row.peers.push_back({name, *us});
  };
  add("peer_us", record.text("peer").empty() ? "peer" : record.text("peer"));
  add("curand_philox_us", "cuRAND Philox");
  add("curand_xorwow_us", "cuRAND XORWOW");
}

}  // namespace

std::string text_of(const Settings& settings) {
  std::vector<std::string> parts;
  parts.reserve(settings.size());
  for (const auto& [name, value] : settings) parts.push_back(joined({name, value}, "="));
  return joined(parts, " ");
}

Row row_of(const Record& record, const std::string& file, std::set<std::string>& notes) {
  Row row;
  const char* time_field = record.has("hipblas_us") ? "hipblas_us" : "us";
  const std::optional<double> us = time_in(record, time_field);
  if (!us) stop("no time in '{}'", time_field);
  row.us = *us;
  row.function = record.text("function");
  row.bytes = measure(record, "bytes", 0);
  row.roof_us = time_in(record, "roof_us");
  if (record.has("expr") || record.has("engine") || record.has("seed")) {
    if (!row.bytes) stop("no count in 'bytes'");
    read_named(record, row);
  } else {
    read_blas(record, file, row, notes);
    if (row.problem.empty()) stop("no size in 'n' or 'm'");
  }
  check_rate(record, row);
  read_peers(record, row);
  add_number(row.method, "offset", whole(record, "offset"), 0);
  add_cells(row.method, record, {"threads"});
  if (record.text("cache") != "default") add_cells(row.method, record, {"cache"});
  if (lower_case(record.text("warm")) == "true") row.method.push_back({"warm", ""});
  // An infinite error is written as null.
  if (const auto tolerance = record.number("tolerance")) {
    row.is_correct = record.number("error").value_or(INFINITY) <= *tolerance;
  }
  if (const auto wrong = record.number("wrong")) row.is_correct = *wrong == 0;
  return row;
}

}  // namespace headrace::cli::report
