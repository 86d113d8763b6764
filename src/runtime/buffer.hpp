#pragma once

#include "headrace/runtime.hpp"
#include "runtime/pool.hpp"

namespace headrace::runtime {

/// What the views of one allocation share. It is the deleter of their Memory::owner, by which
/// buffer_of() tells them from other views.
struct Buffer {
  Allocation allocation;
  Pool* pool = nullptr;            // if the memory is the runtime's
  std::shared_ptr<Lender> lender;  // if it is another library's
  bool is_reusable = true;         // all the work on it is known to the runtime
  bool needs_waiting = false;      // nothing orders the lender's work after the runtime's

  void operator()(void* handle) noexcept;
};

/// Null unless the view is from allocate() or borrow().
inline Buffer* buffer_of(const View& view) { return std::get_deleter<Buffer>(view.memory().owner); }

}  // namespace headrace::runtime
