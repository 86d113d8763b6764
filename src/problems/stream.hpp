#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "problems/address.hpp"

namespace headrace::detail {

/// The base of classes that are used through a pointer and never copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// The part of a queue that knows no operation: memory, copies and time.
class Stream : public Interface {
 public:
  /// The pointer's value is the memory's handle. Work in flight outlives its release.
  virtual std::shared_ptr<void> allocate(Index bytes) = 0;

  /// Gives the driver the released memory of the device that is still set aside.
  virtual void free_released_memory() {}

  virtual void upload(std::span<const std::byte> source, Address target) = 0;
  virtual void download(Address source, std::span<std::byte> target) = 0;
  virtual void wait() = 0;

  /// `earlier` is on the same device.
  virtual void wait_for(Stream& earlier) { earlier.wait(); }

  /// Seconds on the device's clock, from the end of earlier work to the end of `work`.
  virtual double time(const std::function<void()>& work) = 0;

  virtual void* native_handle() const = 0;

  /// Whether the stream is recording a CUDA or HIP graph now.
  virtual bool is_capturing() { return false; }

  /// While the stream records a graph, a pointer that expires when that graph and its copies have
  /// been destroyed.
  virtual std::weak_ptr<void> captured_graph() { return {}; }

  /// While the stream records a graph, memory that lives as long as that graph; else null.
  /// One recording gets the same memory again for as long as it is large enough.
  virtual void* scratch_for_capture(Index /*bytes*/) { return nullptr; }

 protected:
  /// For a device with no clock of its own.
  double time_on_host(const std::function<void()>& work) {
    wait();
    const auto start = std::chrono::steady_clock::now();
    work();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

}  // namespace headrace::detail
