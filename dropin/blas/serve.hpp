#pragma once

// What the generated Fortran and CBLAS functions call. Options are as their caller gave them.

#include "common/call.hpp"

namespace headrace::dropin {

void serve_fortran(Call& call);
void serve_cblas(int layout, Call& call);

}  // namespace headrace::dropin
