#include "array/index_checks.hpp"

#include <mutex>
#include <utility>

#include "array/checks.hpp"
#include "array/memory_access.hpp"
#include "core/fail.hpp"
#include "core/fork.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace::array {
namespace {

/// The checks of indices on GPUs that the host has yet to look at. Each is a bool.
class UnreadChecks {
 public:
  /// A check of shared memory cannot wait, as that may change.
  void add(Tensor is_bad, bool must_start) {
    for (const Tensor& earlier : take(is_bad.device())) is_bad = is_bad | earlier;
    if (must_start) memory_to_read(is_bad);
    const std::scoped_lock lock{mutex_};
    checks_.push_back(std::move(is_bad));
    is_empty_ = false;
  }

  bool is_empty() const { return is_empty_; }

  std::vector<Tensor> take(Device device) {
    std::vector<Tensor> taken;
    const std::scoped_lock lock{mutex_};
    const auto others = std::ranges::partition(
        checks_, [&](const Tensor& check) { return check.device() != device; });
    std::ranges::move(others, std::back_inserter(taken));
    checks_.erase(others.begin(), others.end());
    is_empty_ = checks_.empty();
    return taken;
  }

 private:
  detail::ForkSafeMutex mutex_;
  std::vector<Tensor> checks_;
  std::atomic<bool> is_empty_ = true;
};

UnreadChecks& unread_checks() {
  static auto& checks = *new UnreadChecks;
  return checks;
}

thread_local int unreported_scopes = 0;

[[gnu::noinline]] void read_checks(Device device) {
  for (const Tensor& is_bad : unread_checks().take(device)) {
    if (!is_bad.item<bool>()) continue;
    detail::fail(
        Error::Kind::out_of_range,
        "an index on {} was out of range, in a call that read or wrote through an array of "
        "indices since the last look at a value there",
        device.info().id);
  }
}

}  // namespace

void report_bad_indices(Device device) {
  if (!unread_checks().is_empty() && unreported_scopes == 0) read_checks(device);
}

UnreportedIndices::UnreportedIndices() { ++unreported_scopes; }
UnreportedIndices::~UnreportedIndices() { --unreported_scopes; }

Tensor is_out_of_range(const Tensor& indices, Index extent) {
  if (!is_signed_integer(indices.type())) return astype(indices, Type::u64) >= extent;
  return astype(astype(indices, Type::i64) + extent, Type::u64) >=
         2 * static_cast<std::uint64_t>(extent);
}

bool check_indices(std::string_view operation, const Tensor& indices, int axis, Index extent) {
  if (indices.size() == 0) return true;
  const auto refuse = [&](std::string_view index) {
    detail::fail(Error::Kind::out_of_range, "{}: {} leaves axis {}, which has {} elements",
                 operation, index, axis, extent);
  };
  if (extent == 0) refuse("an index");
  if (indices.device().info().backend != Backend::cpu) {
    unread_checks().add(any(is_out_of_range(indices, extent)),
                        is_exposed(indices) && !Fused::is_open());
    return false;
  }
  // As unsigned, a negative index is among the highest.
  const auto highest = host_value<std::uint64_t>(max(astype(indices, Type::u64)));
  if (std::cmp_less(highest, extent)) return true;
  if (!is_signed_integer(indices.type())) refuse(fmt::format("index {}", highest));
  for (const Tensor& extreme : {min(indices), max(indices)}) {
    if (const auto index = extreme.item<Index>(); index < -extent || index >= extent)
      refuse(fmt::format("index {}", index));
  }
  return false;
}

}  // namespace headrace::array
