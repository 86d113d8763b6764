// The output of hipblas-bench, for scripts that read it.

#include <fmt/core.h>

#include "bench/hipblas_counts.hpp"
#include "bench/report.hpp"
#include "common/device_flag.hpp"

namespace headrace::cli {
namespace {

std::string factor_text(std::complex<double> value, Type type) {
  return is_complex(type) ? fmt::format("'({:g}:{:g})'", value.real(), value.imag())
                          : fmt::format("{:g}", value.real());
}

using Columns = std::vector<std::pair<std::string_view, std::string>>;

Columns argument_columns(const Problem& problem) {
  const Routine& routine = *problem.routine;
  const bool is_band = routine.storage == Storage::band;
  const bool is_strided = problem.batching == Batching::strided;
  Columns columns;
  const auto add = [&](bool present, std::string_view name, const auto& value) {
    if (present) columns.emplace_back(name, fmt::format("{}", value));
  };
  const auto add_matrix = [&] {
    if (routine.is_level1()) return;
    add(routine.storage != Storage::packed, "lda", problem.a().lda);
    add(is_strided, "stride_a", problem.a().stride);
  };
  add(routine.has_uplo(), "uplo", uplo_letter(problem));
  add(routine.has_transpose(), "transA", transpose_letter(problem));
  add(routine.is_triangular(), "diag", diag_letter(problem));
  add(routine.is_general() || routine.name == "tbmv", "M", problem.m);
  add(routine.name != "tbmv", "N", problem.n);
  add(is_band && !routine.is_general(), "K", problem.k);
  add(is_band && routine.is_general(), "KL", problem.kl);
  add(is_band && routine.is_general(), "KU", problem.ku);
  add(routine.has_alpha(), "alpha",
      factor_text(problem.alpha,
                  routine.has_real_alpha() ? real_type(problem.type) : problem.type));
  if (!routine.is_update()) add_matrix();
  add(true, "incx", problem.incx);
  add(is_strided, "stride_x", problem.x().stride);
  add(routine.has_beta(), "beta", factor_text(problem.beta, problem.type));
  add(routine.has_y(), "incy", problem.incy);
  add(routine.has_y() && is_strided, "stride_y", problem.y().stride);
  if (routine.is_update()) add_matrix();
  add(problem.batching != Batching::none, "batch_count", problem.batch_count);
  return columns;
}

}  // namespace

void print_hipblas_banner() {
  std::vector<Device> devices = numbered_gpus();
  if (devices.empty()) devices.push_back(Device::open("cpu"));
  fmt::print("Query device success: there are {} devices\n", devices.size());
  int number = 0;
  for (const Device device : devices) {
    const DeviceInfo& info = device.info();
    fmt::print("Device ID {} : {} {:-<54}\n", number++, info.name, "");
    fmt::print("with {:.1f} GB memory, clock rate {}MHz @ computing capability {}.{}\n",
               static_cast<double>(info.memory_bytes) / 1e9, info.clock_mhz,
               info.compute_capability[0], info.compute_capability[1]);
    fmt::print("maxGridDimX {}, sharedMemPerBlock {:.1f} KB, maxThreadsPerBlock {}, warpSize {}\n",
               info.max_grid_size, static_cast<double>(info.shared_memory_bytes) / 1e3,
               info.max_group_size, info.warp_width);
    fmt::print("{:-<73}\n", "");
  }
  fmt::print("\n");
}

void print_hipblas_row(const BenchOptions& options, Device device, const Result& result) {
  const Problem& problem = result.problem;
  std::string names;
  std::string values;
  const auto add = [&](std::string_view name, const auto& value) {
    names += fmt::format("{},", name);
    values += fmt::format("{},", value);
  };
  const auto add_measure = [&](std::string_view name, double value) {
    names += fmt::format("{},", name);
    values += fmt::format("{:g}, ", value);
  };
  if (options.parallel_devices > 0) add("device", device.info().id);
  if (options.log_function_name) add("function", function_name(problem));
  if (options.log_datatype) {
    for (const char* name : {"a_type", "b_type", "c_type", "d_type", "compute_type"}) {
      add(name, precision_name(problem.type));
    }
  } else {
    add("a_type", precision_name(problem.type));
  }
  for (const auto& [name, value] : argument_columns(problem)) add(name, value);
  add_measure("hipblas-Gflops", hipblas_flops(problem) / result.seconds / 1e9);
  add_measure("hipblas-GB/s", hipblas_bytes(problem) / result.seconds / 1e9);
  add_measure("hipblas-us", result.seconds * 1e6);
  if (result.errors) {
    add_measure("norm_error_host_ptr", result.errors->host_scalars);
    add_measure("norm_error_device_ptr", result.errors->device_scalars);
  }
  if (result.peer) add_measure("peer-us", result.peer->seconds * 1e6);
  values.pop_back();
  fmt::print("{}\n{}\n", names, values);
}

}  // namespace headrace::cli
