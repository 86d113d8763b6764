#pragma once

// Each tells the process's error handler that the argument at `position` is invalid. With no
// handler it prints that.

#include "common/matrix_call.hpp"

namespace headrace::dropin {

void report_to_fortran(const MatrixCall& call, int position);
void report_to_cblas(const MatrixCall& call, int position);

}  // namespace headrace::dropin
