#pragma once

// A driver's threads may still be compiling while `exit` destroys the compiler's static objects,
// which crashes the process. `exit` runs no destructor of a local Queue, so it is made to wait.

#include "gpu/driver/opencl/api.hpp"

namespace headrace::driver {

/// If the queue is still alive then, `exit` waits for its work, for a limited time.
void finish_at_exit(const Owned<cl_command_queue>& queue);

/// Makes that wait run before the destructors of the static objects that exist now, for an `exit`
/// on any thread. On the main thread it runs before all of them.
void finish_before_present_statics();

}  // namespace headrace::driver
