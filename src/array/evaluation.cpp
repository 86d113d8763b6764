#include "array/evaluation.hpp"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "array/execution.hpp"
#include "array/recorder.hpp"
#include "core/environment.hpp"
#include "core/fail.hpp"
#include "ops/deferred_work.hpp"

namespace headrace::array {
namespace {

/// Lets one thread at a time change the graph's nodes. A thread that holds it may take it again.
class EvaluationLock {
 public:
  EvaluationLock() { lock(); }
  EvaluationLock(const EvaluationLock&) = delete;
  EvaluationLock& operator=(const EvaluationLock&) = delete;
  ~EvaluationLock() { unlock(); }

  static void lock() {
    if (depth_++ > 0 || mutex_.try_lock()) return;
    // The holder may need the interpreter's lock to finish.
    const runtime::Blocking blocking;
    mutex_.lock();
  }

  static void unlock() {
    if (--depth_ == 0) mutex_.unlock();
  }

  static bool is_held_twice() { return depth_ > 1; }

 private:
  static inline std::mutex mutex_;
  static inline thread_local int depth_ = 0;
};

// A forked child then finds every node whole. This handler is added after those of the locks that
// an evaluation takes, and so runs before them.
void delay_forks() {
  [[maybe_unused]] static const int added =
      pthread_atfork(EvaluationLock::lock, EvaluationLock::unlock, EvaluationLock::unlock);
}

/// The plans that were used last, up to a total count of launches and instructions.
class PlanCache {
 public:
  Plan& plan_for(Trace& trace, Device device) {
    const Id id{&device.info(), trace.key()};
    if (const auto known = places_.find(id); known != places_.end()) {
      plans_.splice(plans_.begin(), plans_, known->second);
      return plans_.front().plan;
    }
    Plan plan = make_plan(trace, device.info());
    Index bytes = 0;
    for (const std::unique_ptr<Kernel>& kernel : plan.kernels) {
      for (const Launch& launch : kernel->launches)
        bytes += Index{sizeof launch} + std::ssize(launch.slots) * Index{sizeof(Slot)} +
                 128 * std::ssize(kernel->nodes);
    }
    for (; !plans_.empty() && bytes_ + bytes > most_bytes; plans_.pop_back()) {
      bytes_ -= plans_.back().bytes;
      places_.erase(plans_.back().id);
    }
    plans_.push_front({id, std::move(plan), bytes});
    bytes_ += bytes;
    places_.emplace(id, plans_.begin());
    return plans_.front().plan;
  }

 private:
  using Id = std::pair<const DeviceInfo*, std::array<std::uint64_t, 2>>;

  struct Cached {
    Id id;
    Plan plan;
    Index bytes;  // roughly
  };

  static constexpr Index most_bytes = Index{32} << 20;

  std::list<Cached> plans_;  // the latest first
  std::map<Id, std::list<Cached>::iterator> places_;
  Index bytes_ = 0;
};

/// It needs the lock. Nodes know a trace by its number, so there must be only one.
struct Planning {
  PlanCache cache;
  Trace trace;
};

Planning& planning() {
  static auto& only = *new Planning;
  return only;
}

/// Calls use(trace, plan, device) for each device that has pending roots.
template <class Use>
void for_each_plan(std::span<Root> roots, Scope scope, const Use& use) {
  auto& [cache, trace] = planning();
  if (roots.empty()) return;
  delay_forks();
  const EvaluationLock lock;
  const ops::HoldDeferredWork hold;
  if (EvaluationLock::is_held_twice()) {
    detail::fail(Error::Kind::unsupported,
                 "evaluate: a value was asked for by code that an evaluation called");
  }
  while (!roots.empty()) {
    const Device device = roots[0].device;
    const auto is_here = [&](const Root& root) { return root.device == device; };
    const bool are_all_here = std::ranges::all_of(roots, is_here);
    const std::size_t count =
        are_all_here ? roots.size()
                     : std::stable_partition(roots.begin(), roots.end(), is_here) - roots.begin();
    trace.read(roots.first(count), scope);
    if (trace.pending_count > 0) use(trace, cache.plan_for(trace, device), device);
    roots = roots.subspan(count);
  }
}

}  // namespace

void evaluate_nodes(std::span<Root> roots, Scope scope) {
  for_each_plan(roots, scope, [](const Trace& trace, Plan& plan, Device device) {
    static const bool explains = detail::environment_variable("HEADRACE_EXPLAIN") == "1";
    if (explains) fmt::print(stderr, "{}: {}", device.info().id, describe(trace, plan));
    execute(plan, trace, device);
  });
}

}  // namespace headrace::array

namespace headrace {

std::string explain(std::span<const Tensor> tensors) {
  std::vector<array::Root> roots;
  for (const Tensor& tensor : tensors)
    roots.push_back({tensor.device(), array::node_of(tensor), true});
  std::string text;
  array::for_each_plan(roots, array::Scope::live_nodes,
                       [&](const array::Trace& trace, const array::Plan& plan, Device device) {
                         text += fmt::format("{}: {}", device.info().id, describe(trace, plan));
                       });
  return text.empty() ? "no work is pending\n" : text;
}

void detail::delay_evaluation() { array::EvaluationLock::lock(); }

void detail::allow_evaluation() { array::EvaluationLock::unlock(); }

}  // namespace headrace
