#pragma once

#include <optional>

#include "gpu/driver/opencl/api.hpp"
#include "gpu/driver/opencl/usm.hpp"

namespace headrace::driver {

cl_context context_of(cl_command_queue queue);
cl_device_id device_of(cl_command_queue queue);

/// Its commands run in order, even on an out-of-order queue: there each waits for the one before.
class OpenClStream final : public Stream {
 public:
  enum class Owner : std::uint8_t { library, application };

  OpenClStream(Owned<cl_context> context, Owned<cl_command_queue> queue, Owner owner);
  ~OpenClStream() override;  // NOLINT(bugprone-exception-escape): opencl() has been called

  std::shared_ptr<void> allocate(Index bytes) override;
  void upload(std::span<const std::byte> source, detail::Address target) override;
  void download(detail::Address source, std::span<std::byte> target) override;
  void wait() override;
  void wait_for(detail::Stream& earlier) override;
  double time(const std::function<void()>& work) override;
  void launch(void* kernel, const Grid& grid, std::span<const Argument> arguments) override;
  bool multiply(const detail::Gemm& gemm, const Scratch& scratch) override;
  void* native_handle() const override { return queue_.get(); }

  /// An event that follows the work so far and `events`, and that later work follows.
  Owned<cl_event> mark(std::span<const cl_event> events = {});

  /// A mark that other queues can wait for.
  Owned<cl_event> share_mark();

  cl_context context() const { return context_.get(); }

  /// Refuses a device that has no unified shared memory.
  const Usm& usm();

 private:
  template <class Function, class... Args>
  void enqueue(const char* action, Function function, Args... args);
  void limit_backlog();
  cl_int finish();

  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owner owner_;
  int generation_ = detail::Forks::generation();
  bool is_in_order_;
  bool has_clock_;
  Owned<cl_event> last_;  // only on an out-of-order queue
  int batch_launches_ = 0;
  Owned<cl_event> earlier_batch_;  // its end
  std::optional<Usm> usm_;
};

}  // namespace headrace::driver
