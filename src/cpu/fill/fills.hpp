#pragma once

#include "core/fill_problems.hpp"

namespace headrace::cpu {

void run_fill(const detail::RandomFill& fill);
void run_fill(const detail::SequenceFill& fill);
void run_fill(const detail::BandFill& fill);
void run_fill(const detail::MatrixFill& fill);

}  // namespace headrace::cpu
