// Replaces the global `new`, but not under a sanitizer.

#include "support/failing_new.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {
std::atomic<long> countdown = 0;
}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
bool headrace::testing::FailingNew::works() { return false; }
#else
bool headrace::testing::FailingNew::works() { return true; }

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = nullptr;
  const bool fails = countdown > 0 && countdown.fetch_sub(1) == 1;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (fails || posix_memalign(&memory, boundary, bytes) != 0) throw std::bad_alloc{};
  return memory;
}

void* operator new(std::size_t bytes) { return operator new(bytes, std::align_val_t{16}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace headrace::testing {

FailingNew::FailingNew(long count) { countdown = count; }
FailingNew::~FailingNew() { countdown = 0; }
bool FailingNew::has_failed() const { return countdown <= 0; }

}  // namespace headrace::testing
