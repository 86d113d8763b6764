#pragma once

// The flags of `headrace bench`, as they were given. An empty text is a flag that was not.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "headrace/timer.hpp"

namespace headrace::cli {

/// With sizes, increments and counts up to this, no count of bytes overflows.
inline constexpr Index max_size = Index{1} << 28;

struct BlasFlags {
  std::string precisions;
  std::string m;
  std::string n;
  std::string k;
  std::string kl;
  std::string ku;
  std::string uplo = "U";
  std::string transposes = "N";
  std::string diagonals = "N";
  Index incx = 1;
  Index incy = 1;
  Index batch_count = 1;
  std::optional<Index> lda;
  std::optional<Index> stride_a;
  std::optional<Index> stride_x;
  std::optional<Index> stride_y;
  std::array<double, 2> alpha{1, 0};
  std::array<double, 2> beta{0, 0};
  std::string initialization = "hpl";
  std::map<std::string, std::string> operand_types;  ///< by flag, as in --a_type
};

struct ArrayFlags {
  std::string expr = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::string axes = {};
  bool exclusive = false;
  std::string pool = "max";
  std::string window = "2";
  std::string stride = {};
  std::string padding = "0";
  std::string dilation = "1";
  Index groups = 1;
};

struct BenchOptions {
  std::string functions;
  BlasFlags blas;
  ArrayFlags arrays;
  Index offset = 0;

  std::string suite;
  std::string lines;
  std::string match;
  double array_mib = 0;  ///< 0 is the device's default
  double min_mb = 0;
  std::uint32_t seed = 0;  ///< of the shapes suite
  std::uint32_t count = 200;

  std::string yaml;
  std::string log;  ///< --replay

  std::string device;
  int parallel_devices = 0;  ///< 0 is --device alone
  std::string cache;
  TimerOptions timer;
  bool peer = false;
  double peer_ms = 2000;
  int verify = 0;
  Index verify_sample = 0;
  std::string format = "table";
  bool log_function_name = false;
  bool log_datatype = false;

  bool compares_policies() const { return cache == "all"; }
  bool reads_file() const { return !yaml.empty() || !log.empty(); }

  /// Whether a run goes on past a case that fails, as it does unless the user named each one.
  bool keeps_going() const { return !suite.empty() || reads_file(); }

  /// The size of a suite's large arrays.
  Index array_bytes(Device on) const {
    return static_cast<Index>((array_mib > 0 ? array_mib : on.info().is_gpu ? 1024 : 256) * 0x1p20);
  }
};

}  // namespace headrace::cli
