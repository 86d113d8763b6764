#pragma once

// A family of operations gives the harness its cases. The harness has each case set up a workload
// on the device, checks and times that, and prints one row of results.

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <typeindex>

#include "bench/options.hpp"
#include "common/difference.hpp"

namespace headrace::cli {

using Json = nlohmann::ordered_json;

/// The outcome of -v 1. A result is wrong if an error passes the tolerance.
struct Check {
  double error = 0;
  double tolerance = 0;
  double device_scalar_error = 0;  ///< of a second call, whose scalars are in the device's memory
  Index elements = 0;              ///< that were compared, where `error` counts the wrong ones

  double largest() const { return std::max(error, device_scalar_error); }
};

struct PeerTime {
  std::string name;
  double seconds = 0;
  std::optional<double> error = {};
  std::optional<double> trsv_seconds = {};  ///< beside a packed solve: the same in full storage
};

/// What was measured of one case under one cache policy.
struct Row {
  CachePolicy policy = CachePolicy::standard;
  double seconds = 0;
  double roof_seconds = 0;
  double first_call_seconds = 0;
  Index scratch_bytes = 0;
  // With --warm: how long the host takes to submit one call, and one of the roof's.
  double host_seconds = 0;
  double roof_host_seconds = 0;
  std::uint64_t checksum = 0;
  std::optional<Check> check = {};
  std::vector<PeerTime> peers = {};
  std::optional<Difference> over_default = {};  ///< with --cache all
};

/// One device's state, which lasts from case to case. Freeing a GPU's memory slows the next calls
/// while its driver clears it, so cases share what they can.
class Context {
 public:
  Context(BenchOptions flags, Device device) : options{std::move(flags)}, queue{device} {}

  const BenchOptions options;
  Queue queue;

  /// At least `bytes` for a call's array in this place, which hold what earlier cases left.
  Memory buffer(std::size_t place, Index bytes);

  /// The one object of this type, which is made from the queue when it is first asked for.
  template <class T>
  T& shared() {
    std::shared_ptr<void>& object = shared_[typeid(T)];
    if (!object) object = std::make_shared<T>(queue);
    return *static_cast<T*>(object.get());
  }

 private:
  std::map<std::size_t, Memory> buffers_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

/// Another library's call for the same work, on the context's queue.
struct PeerCall {
  std::string name;
  Timer::Work call;
  std::function<double()> error = {};  ///< of the call just made
};

/// A case whose operands are on the device. The members are in the order of their use.
struct Workload {
  std::function<void(Queue&)> call;
  /// With -v 1, after the first call.
  std::function<Check()> check = {};
  /// Gives the outputs their first values again, before and after a peer.
  std::function<void()> restore = [] {};
  std::vector<PeerCall> peers = {};
  std::function<void(Row&)> finish = [](Row&) {};
};

struct Allocation {
  std::string name;
  Index bytes;
};

/// A table's cell with its heading. A negative width aligns it to the left.
struct Column {
  std::string heading;
  int width;
  std::string text;
};

/// One call to measure. It holds no device memory.
class Case {
 public:
  Case() = default;
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;
  virtual ~Case() = default;

  std::string name;
  std::string line;                   ///< of a suite's table
  std::optional<TimerOptions> timer;  ///< if a file gives it its own counts of calls

  /// What the call must move: each input once and each output once.
  virtual Index bytes() const = 0;
  virtual Traffic traffic() const = 0;
  virtual std::vector<Allocation> allocations() const = 0;

  /// Why the device cannot run it, its memory apart; or an empty text.
  virtual std::string obstacle(Device /*device*/) const { return ""; }

  /// The workload may refer to this case and to the context.
  virtual Workload prepare(Context& context) const = 0;

  // The harness prints the time, the rate and the roof. These are what comes before and after.
  virtual Json problem_fields(Device device) const = 0;
  virtual std::vector<Column> problem_columns() const = 0;
  virtual void add_result_fields(const BenchOptions& options, const Row& row, Json& fields) const;
  virtual std::vector<Column> result_columns(const BenchOptions& options, const Row& row) const;

  /// The two lines of --format hipblas, for a family that `is_blas`.
  virtual std::string hipblas_lines(const BenchOptions& /*options*/, Device /*device*/,
                                    const Row& /*row*/) const {
    return "";
  }

  double gb_per_s(double seconds) const { return static_cast<double>(bytes()) / seconds / 1e9; }
};

using Cases = std::vector<std::shared_ptr<Case>>;

/// To add one, define it in a file of families/ and list it in bench/command.cpp.
struct Family {
  std::string_view suite;
  std::vector<std::string_view> lines;
  std::vector<std::string_view> functions;  ///< the names of -f that choose it with no --suite

  /// The cases that the flags ask for. The harness then applies --lines, --match and --min_mb.
  Cases (*choose)(const BenchOptions& options, Device device);
  bool (*has_peer)(Device device) = [](Device) { return false; };

  /// BLAS has hipblas-bench's flags and format. Its sweeps also have many sizes and slow peers, so
  /// each case gets a roof of exactly its size, and its peer is timed apart, within --peer_ms.
  bool is_blas = false;
  bool reports_host_time = false;

  /// Its cases come from --seed. Each is checked, a summary follows them, and --suite all has none.
  bool is_drawn = false;
};

Family blas_family();
Family tensor_family();
Family fill_family();
Family shapes_family();

}  // namespace headrace::cli
