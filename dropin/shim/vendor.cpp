#include "shim/vendor.hpp"

#include <atomic>

#include "common/server.hpp"

namespace headrace::dropin {
namespace {

std::atomic<const VendorServer*> used_server = nullptr;

const VendorServer* server() {
  // A handle does not say which copy of the vendor's library made it, and another would misread it.
  if (has_several_definitions(destroy_symbol)) return nullptr;
  return used_server = static_cast<const VendorServer*>(open_server());
}

}  // namespace

std::optional<int> offer(void* handle, MatrixCall& call) {
  const VendorServer* const found = server();
  return found ? found->level2(handle, call) : std::nullopt;
}

std::optional<int> offer(void* handle, VectorCall& call) {
  const VendorServer* const found = server();
  return found ? found->level1(handle, call) : std::nullopt;
}

void release(void* handle) {
  if (const VendorServer* const used = used_server) used->forget(handle);
}

}  // namespace headrace::dropin
