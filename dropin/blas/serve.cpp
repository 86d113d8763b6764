// The server of the BLAS drop-in.

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "blas/loops.hpp"
#include "blas/staging.hpp"
#include "common/environment.hpp"
#include "common/log.hpp"
#include "common/run.hpp"
#include "common/server.hpp"
#include "headrace/error.hpp"

namespace headrace::dropin {
namespace {

/// Up to this length a plain loop has finished before the library has checked its arguments.
constexpr Index short_vector = 256;

Device chosen_device() {
  return environment("HEADRACE_DEVICE").empty() ? Device::open("cpu") : Device::preferred();
}

struct Worker {
  Queue queue{chosen_device()};
  bool is_host = queue.device().info().backend == Backend::cpu;
  Staging staging;
};

/// Not a thread_local: that dies before exit handlers and static destructors, which may call BLAS.
Worker& this_threads_worker() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const int status =
        pthread_key_create(&made, [](void* worker) { delete static_cast<Worker*>(worker); });
    if (status != 0) throw std::system_error{status, std::generic_category()};
    return made;
  }();
  auto* worker = static_cast<Worker*>(pthread_getspecific(key));
  if (!worker) {
    worker = new Worker;
    pthread_setspecific(key, worker);
  }
  return *worker;
}

/// Lowers the thread's OpenMP count for a time. The program may use that count too.
class ThreadLimit {
 public:
  explicit ThreadLimit(int most) {
    if (most > 0) omp_set_num_threads(std::min(most, before_));
  }
  ~ThreadLimit() { omp_set_num_threads(before_); }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

void compute(Worker& worker, const auto& call, const Terms& terms) {
  if (worker.is_host) {
    try {
      const ThreadLimit limit{terms.threads};
      return run(worker.queue, call);
    } catch (const Error& error) {
      // Programs get away with more than the library takes: an output that overlaps an input, or a
      // null pointer that alpha = 0 leaves unread. Copies have neither fault.
      if (terms.may_decline || error.kind() != Error::Kind::invalid_argument) throw;
    }
  }
  worker.staging.run_on_copies(worker.queue, call);
}

// BLAS has no status, and returning would pass off the old output as the result.
[[noreturn]] void abort_for(std::string_view routine, const std::exception& error) {
  std::fprintf(stderr, "headrace: %.*s: %s\n", static_cast<int>(routine.size()), routine.data(),
               error.what());
  std::abort();
}

/// Such a call may have a null x.
bool adds_nothing(const VectorCall& call) {
  return call.routine->operation == VectorOperation::axpy &&
         scalar_at(call.operands[0].data, call.routine->type) == 0.0;
}

void give_empty_result(const VectorCall& call) {
  const std::size_t last = call.size() - 1;
  if (call.routine->operation == VectorOperation::sdsdot) {
    std::memcpy(call.operands[last].data, call.operands[0].data, sizeof(float));
  } else if (call.routine->has_result()) {
    std::memset(call.operands[last].data, 0, size_of(call.parameter(last).type));
  }
}

void run_call(const MatrixCall& call, const Terms& terms) {
  if (!call.does_nothing()) compute(this_threads_worker(), call, terms);
}

void run_call(const VectorCall& call, const Terms& terms) {
  if (call.is_empty()) return give_empty_result(call);
  Worker& worker = this_threads_worker();
  const bool suits_loop =
      (worker.is_host && call.n <= short_vector) || needs_order(call) || adds_nothing(call);
  if (suits_loop && terms.may_decline) {
    throw Error{Error::Kind::unsupported, "only a plain loop would serve it"};
  }
  if (!suits_loop || !run_in_loop(call)) compute(worker, call, terms);
}

void log(const MatrixCall& call) { log_call(call); }
void log(const VectorCall& call) {
  if (!call.is_empty()) log_call(call);
}

// The CPU refuses a call, or fails to find its scratch, before it writes anything.
template <class AnyCall>
bool serve(const AnyCall& call, const Terms& terms) noexcept {
  try {
    log(call);
    if (terms.passed_on) {
      log_declined(call.routine->name, terms.passed_on);
      return false;
    }
    run_call(call, terms);
    return true;
  } catch (const std::exception& error) {
    if (!terms.may_decline) abort_for(call.routine->name, error);
    log_declined(call.routine->name, error.what());
    return false;
  }
}

}  // namespace

extern "C" HEADRACE_API const BlasServer headrace_server{serve<VectorCall>, serve<MatrixCall>};

}  // namespace headrace::dropin
