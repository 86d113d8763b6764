#include "random/report.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "random/peer_curand.hpp"
#include "suites/report.hpp"

namespace headrace::cli {
namespace {

double gb_per_s(const Fill& fill, double seconds) {
  return static_cast<double>(fill.bytes_moved()) / seconds / 1e9;
}

/// The fields of the json and csv formats. One that the row lacks is null.
Json fields(const BenchOptions& options, Device device, const Fill& fill,
            const FillResult& result) {
  const auto when = [](bool applies, const Json& value) { return applies ? value : Json(); };
  Json row{{"line", fill.line},
           {"name", fill.name},
           {"function", name_of(fill.pattern)},
           {"type", name_of(fill.type)},
           {"engine", when(fill.is_random(), name_of(fill.generator.engine()))},
           {"device", device.info().id},
           {"threads", when(device.info().backend == Backend::cpu, omp_get_max_threads())},
           {"elements", fill.size},
           {"offset", fill.offset},
           {"warm", options.timer.warm},
           {"bytes", fill.bytes_moved()},
           {"us", result.seconds * 1e6},
           {"gb_per_s", gb_per_s(fill, result.seconds)},
           {"roof_us", result.roof_seconds * 1e6},
           {"roof_fraction", result.roof_seconds / result.seconds},
           {"checksum", fmt::format("{:#018x}", result.checksum)}};
  for (std::size_t k = 0; options.peer && k < curand_engines.size(); ++k) {
    row[curand_engines[k].field] =
        result.curand_seconds.empty() ? Json() : Json(result.curand_seconds[k] * 1e6);
  }
  if (result.comparison) {
    row["checked"] = result.comparison->checked;
    row["wrong"] = result.comparison->wrong;
  }
  row["device_name"] = device.info().name;
  add_cache_fields(row, result.cache);
  return row;
}

void print_table(const BenchOptions& options, Device device, const Fill& fill,
                 const FillResult& result, bool first) {
  if (first) {
    print_table_title(options, device);
    fmt::print("{:<13} {:<30} {:>11} {:>9} {:>6}{}", "line", "work", "us", "GB/s", "roof",
               result.comparison ? "  wrong" : "");
    for (const CurandEngine& engine : curand_engines) {
      if (options.peer) fmt::print("  cuRAND {} GB/s", engine.label);
    }
    fmt::print("{}\n", cache_heading(result.cache));
  }
  fmt::print("{:<13} {:<30} {:>11.1f} {:>9.1f} {:>6.2f}", fill.line, fill.name,
             result.seconds * 1e6, gb_per_s(fill, result.seconds),
             result.roof_seconds / result.seconds);
  if (result.comparison) fmt::print(" {:>6}", result.comparison->wrong);
  for (const double seconds : result.curand_seconds)
    fmt::print(" {:>19.1f}", gb_per_s(fill, seconds));
  fmt::print("{}{}\n", cache_cells(result.cache, device),
             roof_note(options, fill.bytes_moved(), result.roof_seconds / result.seconds));
}

}  // namespace

void print_fill_result(const BenchOptions& options, Device device, const Fill& fill,
                       const FillResult& result, bool first) {
  if (options.format == "table") {
    print_table(options, device, fill, result, first);
  } else {
    print_fields(options, fields(options, device, fill, result), first);
  }
}

}  // namespace headrace::cli
