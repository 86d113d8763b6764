#pragma once

#include "problems/fill.hpp"

namespace headrace::cpu {

// `policy` is that of the target.
void run_fill(const detail::RandomFill& fill, CachePolicy policy);
void run_fill(const detail::SequenceFill& fill, CachePolicy policy);
void run_fill(const detail::BandFill& fill, CachePolicy policy);
void run_fill(const detail::MatrixFill& fill);

}  // namespace headrace::cpu
