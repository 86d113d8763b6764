#pragma once

// Which calls Headrace runs faster than OpenBLAS. bench/dropin_routines.py measures the figures.
//
// A call's size is n in level 1. In level 2 it is n times the number of diagonals of a band, and
// rows times columns of any other matrix.

#include <cstdint>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"

namespace headrace::dropin {

/// No smaller call of this routine and type is faster here.
std::uint64_t crossover(const MatrixCall& call);
std::uint64_t crossover(const VectorCall& call);

/// The library behind. Any but MKL is taken to be as fast as OpenBLAS.
struct Peer {
  int threads;
  bool is_mkl;
};

/// The threads to serve the call on, at most `most`; or 0 if the peer would be as fast.
int threads_to_serve(const MatrixCall& call, const Peer& peer, int most);
int threads_to_serve(const VectorCall& call, const Peer& peer, int most);

}  // namespace headrace::dropin
