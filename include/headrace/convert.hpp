#pragma once

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// Sets each element of `target` to the same element of `source`, converted as by a cast in an
/// expression. Within one type it copies bits. A complex source needs a complex target.
///
/// The shapes are equal, except that an element of i4x2 or u4x2 stands for two of any other type,
/// along the last axis. docs/expressions.md has the rules.
HEADRACE_API void convert(Queue& queue, const View& source, const View& target);

}  // namespace headrace
