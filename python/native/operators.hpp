#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// Of Array's operators and indexing. Python calls a slot in half the time of a method.
const PyType_Slot* operator_slots();

}  // namespace headrace::python
