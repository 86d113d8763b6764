#include <fmt/core.h>

#include "blas/family.hpp"
#include "common/device_flag.hpp"
#include "common/json.hpp"
#include "peers/peer.hpp"

namespace headrace::cli {
namespace {

class BlasCase final : public Case {
 public:
  explicit BlasCase(const Problem& problem) : problem_{problem} {
    name = describe(problem);
    line = problem.line;
  }

  Index bytes() const override { return true_bytes(problem_); }

  Traffic traffic() const override {
    const Routine& routine = *problem_.routine;
    const bool copies = routine.is_update() || routine.writes_x() || routine.writes_y();
    return copies ? Traffic::copy : Traffic::read;
  }

  std::vector<Allocation> allocations() const override {
    const auto of = [&](Index size) {
      return Allocation{name, (problem_.offset + size) * size_of(problem_.type)};
    };
    return {of(problem_.a().size()), of(problem_.x().size()), of(problem_.y().size())};
  }

  std::string obstacle(Device device) const override {
    const DeviceInfo& info = device.info();
    const Routine& routine = *problem_.routine;
    if (!device.supports(problem_.type)) {
      return fmt::format("{} ({}) does not support {}", info.id, info.name,
                         precision_name(problem_.type));
    }
    if (routine.widens() && !device.supports(Type::f64)) {
      return fmt::format("{} ({}) does not support f64_r, which {} sums in", info.id, info.name,
                         routine.name);
    }
    if (problem_.batching != Batching::pointers || info.backend != Backend::opencl) return "";
    return fmt::format("{} needs an array of pointers, which OpenCL lacks; use {}_strided_batched",
                       function_name(problem_), routine.name);
  }

  Workload prepare(Context& context) const override {
    return (problem_.routine->is_level1() ? level1_workload : level2_workload)(context, problem_);
  }

  Json problem_fields(Device device) const override {
    const Problem& problem = problem_;
    return {{"function", function_name(problem)},
            {"precision", precision_name(problem.type)},
            {"device", device.info().id},
            {"uplo", std::string(1, uplo_letter(problem))},
            {"transA", std::string(1, transpose_letter(problem))},
            {"diag", std::string(1, diag_letter(problem))},
            {"m", problem.m},
            {"n", problem.n},
            {"k", problem.k},
            {"kl", problem.kl},
            {"ku", problem.ku},
            {"lda", problem.a().lda},
            {"batch_count", problem.batch_count},
            {"stride_a", problem.a().stride},
            {"stride_x", problem.x().stride},
            {"stride_y", problem.y().stride},
            {"incx", problem.incx},
            {"incy", problem.incy},
            {"offset", problem.offset},
            {"alpha", problem.alpha.real()},
            {"alphai", problem.alpha.imag()},
            {"beta", problem.beta.real()},
            {"betai", problem.beta.imag()}};
  }

  void add_result_fields(const BenchOptions& options, const Row& row, Json& fields) const override {
    Case::add_result_fields({}, row, fields);
    // Null where the peer has no figure, so that every row has the same fields.
    const PeerTime peer = row.peers.empty() ? PeerTime{} : row.peers[0];
    if (options.peer) {
      fields["peer"] = null_unless(!row.peers.empty(), peer.name);
      fields["peer_us"] = null_unless(!row.peers.empty(), peer.seconds * 1e6);
      if (row.check) fields["peer_error"] = or_null(peer.error);
    }
    if (options.suite.empty()) return;
    if (options.peer)
      fields["peer_trsv_us"] = peer.trsv_seconds ? Json(*peer.trsv_seconds * 1e6) : Json();
    fields["line"] = line;
  }

  std::vector<Column> problem_columns() const override {
    return {{"function", -20, function_name(problem_)},
            {"precision", -9, std::string{precision_name(problem_.type)}},
            {"options", -7, option_letters(problem_)},
            {"sizes", -36, sizes_text(problem_)}};
  }

  std::vector<Column> result_columns(const BenchOptions& options, const Row& row) const override {
    std::vector<Column> columns;
    if (options.peer) columns = {{"peer us", 12, "-"}, {"speedup", 8, "-"}};
    for (const PeerTime& peer : row.peers) {
      columns = {{peer.name + " us", 12, fmt::format("{:.1f}", peer.seconds * 1e6)},
                 {"speedup", 8, fmt::format("{:.2f}x", peer.seconds / row.seconds)}};
    }
    if (row.check) columns.push_back({"error", 9, fmt::format("{:.1e}", row.check->largest())});
    return columns;
  }

  std::string hipblas_lines(const BenchOptions& options, Device device,
                            const Row& row) const override {
    return in_hipblas_format(options, device, problem_, row);
  }

 private:
  Problem problem_;
};

Cases choose_blas(const BenchOptions& options, Device device) {
  return blas_cases(options, options.suite.empty() ? expand_problems(options)
                                                   : level2_suite(options, device.info()));
}

}  // namespace

Cases blas_cases(const BenchOptions& options, const std::vector<Problem>& problems) {
  // A missing library then stops the command, and not each case.
  if (options.peer) open_blas_peer(Queue{choose_device(options.device)});
  Cases cases;
  cases.reserve(problems.size());
  for (const Problem& problem : problems) cases.push_back(std::make_shared<BlasCase>(problem));
  return cases;
}

Family blas_family() {
  return {.suite = "level2",
          .lines = {"large", "skinny", "band", "linear", "solve", "tbsv", "batched", "sweep", "odd",
                    "level1"},
          .functions = {},
          .choose = choose_blas,
          .has_peer = [](Device) { return true; },
          .is_blas = true};
}

}  // namespace headrace::cli
