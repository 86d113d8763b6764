#include "tensor/report.hpp"

#include <fmt/ranges.h>

#include "suites/report.hpp"

namespace headrace::cli {
namespace {

Index bytes_of(const Task& task) { return task.bytes_read() + task.bytes_written(); }

double gb_per_s(const Task& task, const TensorResult& result) {
  return static_cast<double>(bytes_of(task)) / result.seconds / 1e9;
}

std::string listed(const Task& task, bool outputs) {
  std::vector<std::string> items;
  for (const Tensor& tensor : task.tensors) {
    if (outputs ? tensor.is_written : tensor.is_read) {
      items.push_back(outputs && tensor.is_read ? tensor.name : tensor.text());
    }
  }
  for (const NamedNumber& number : task.numbers) {
    if (!outputs) items.push_back(number.text);
  }
  return fmt::to_string(fmt::join(items, " "));
}

/// The fields of the json and csv formats. One that the function lacks is null.
Json fields(const BenchOptions& options, Device device, const Task& task,
            const TensorResult& result) {
  const auto when = [](bool applies, const Json& value) { return applies ? value : Json(); };
  const TensorOptions& flags = task.flags;
  const bool pools = task.function == Family::pool;
  const bool convolves = task.function == Family::conv;
  const bool slides = convolves || (pools && !flags.pool.starts_with("global"));
  const std::string usual_stride = pools ? flags.window : "1";
  Json row{{"function", name_of(task.function)},
           {"device", device.info().id},
           {"expr", when(!pools && !convolves, flags.expr)},
           {"in", listed(task, false)},
           {"out", listed(task, true)},
           {"axes", task.axes ? Json(fmt::to_string(fmt::join(*task.axes, ","))) : Json()},
           {"exclusive", when(task.function == Family::scan, flags.exclusive)},
           {"pool", when(pools, flags.pool)},
           {"window", when(pools && slides, flags.window)},
           {"stride", when(slides, flags.stride.empty() ? usual_stride : flags.stride)},
           {"padding", when(slides, flags.padding)},
           {"dilation", when(convolves, flags.dilation)},
           {"groups", when(convolves, flags.groups)},
           {"offset", task.offset},
           {"warm", options.timer.warm},
           {"bytes", bytes_of(task)},
           {"us", result.seconds * 1e6},
           {"gb_per_s", gb_per_s(task, result)},
           {"roof_us", result.roof_seconds * 1e6},
           {"roof_fraction", result.roof_seconds / result.seconds},
           {"scratch_bytes", result.scratch_bytes},
           {"first_call_us", result.first_call_seconds * 1e6}};
  if (options.timer.warm) {
    row["host_us"] = result.host_seconds * 1e6;
    row["roof_host_us"] = result.roof_host_seconds * 1e6;
  }
  if (result.deviation) {
    row["error"] = result.deviation->error;
    row["tolerance"] = result.deviation->tolerance;
  }
  if (!options.suite.empty()) {
    row["line"] = task.line;
    row["name"] = task.name;
  }
  row["device_name"] = device.info().name;
  add_cache_fields(row, result.cache);
  return row;
}

void print_table(const BenchOptions& options, Device device, const Task& task,
                 const TensorResult& result, bool first) {
  if (first) {
    print_table_title(options, device);
    fmt::print("{:<26} {:<32} {:>11} {:>9} {:>6} {:>9}{}{}\n", "work", "first array", "us", "GB/s",
               "roof", "first ms", result.deviation ? "     error" : "",
               cache_heading(result.cache));
  }
  fmt::print("{:<26} {:<32} {:>11.1f} {:>9.1f} {:>6.2f} {:>9.1f}",
             task.name.empty() ? name_of(task.function) : task.name, task.tensors[0].text(),
             result.seconds * 1e6, gb_per_s(task, result), result.roof_seconds / result.seconds,
             result.first_call_seconds * 1e3);
  if (result.deviation) fmt::print(" {:>9.1e}", result.deviation->error);
  fmt::print("{}{}\n", cache_cells(result.cache, device),
             roof_note(options, bytes_of(task), result.roof_seconds / result.seconds));
}

}  // namespace

void print_tensor_result(const BenchOptions& options, Device device, const Task& task,
                         const TensorResult& result, bool first) {
  if (options.format == "table") {
    print_table(options, device, task, result, first);
  } else {
    print_fields(options, fields(options, device, task, result), first);
  }
}

}  // namespace headrace::cli
