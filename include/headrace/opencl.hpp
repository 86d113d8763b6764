#pragma once

// Work on an application's own OpenCL queue, buffers and events. docs/borrowing.md has the rules.

#include <span>

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

// What cl_command_queue, cl_mem and cl_event point to, so that no OpenCL header is needed here.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
struct _cl_command_queue;
struct _cl_mem;
struct _cl_event;
// NOLINTEND(clang-diagnostic-reserved-identifier)

namespace headrace::opencl {

/// Retains the queue, and runs work on it. Queues of one context and device share their Device.
HEADRACE_API Queue borrow(_cl_command_queue* queue);

/// Contiguous elements of a buffer of the queue's context, which the view retains.
HEADRACE_API View view(const Queue& queue, _cl_mem* buffer, Type type, const Extents& shape,
                       Index byte_offset = 0);

/// Contiguous elements in the context's unified shared memory, which must outlive the work.
HEADRACE_API View view_pointer(const Queue& queue, const void* pointer, Type type,
                               const Extents& shape, bool read_only = false);

/// The queue's later work starts after these events.
HEADRACE_API void wait_for(Queue& queue, std::span<_cl_event* const> events);

/// An event that completes with the queue's work so far. The caller releases it.
[[nodiscard]] HEADRACE_API _cl_event* mark(Queue& queue);

}  // namespace headrace::opencl
