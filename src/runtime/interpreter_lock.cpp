#include "headrace/runtime.hpp"

namespace headrace::runtime {
namespace {

InterpreterLock interpreter_lock{};

}  // namespace

void set_interpreter_lock(InterpreterLock lock) { interpreter_lock = lock; }

Blocking::Blocking() : released_{interpreter_lock.release ? interpreter_lock.release() : nullptr} {}

Blocking::~Blocking() {
  if (released_) interpreter_lock.acquire(released_);
}

}  // namespace headrace::runtime
