#pragma once

// Plain arithmetic in one type needs no pass over the block for each operation. A chain takes
// a few vectors through all of them, and keeps the latest value in registers.

#include <vector>

#include "cpu/fused/simd/loops.hpp"
#include "cpu/fused/simd/prefetcher.hpp"

namespace headrace::cpu::fused {

/// How a place holds the chain's values. In an f32 chain, a source, a target and the `a` of a link
/// from `v_plus_a` to `max` may be halves.
enum class Format : std::uint8_t { plain, f16, bf16 };

/// Element k is `k * size` bytes into the slot's block. A value that only the chain uses has size
/// 0.
struct Place {
  int slot = -1;
  std::uint8_t size = 0;
  bool is_uniform = false;
  Format format = Format::plain;
};

/// Loads v if it has a source, changes it, and stores it if it has a target.
struct Link {
  enum class Kind : std::uint8_t {
    keep,
    real_of_a,
    imaginary_of_a,
    split_a,  // stores the real part in b, and keeps the imaginary
    widened_a,
    negate,
    abs,
    sqrt,
    v_plus_a,
    v_minus_a,
    a_minus_v,
    va,
    vv,
    v_over_a,
    min,
    max,
    // Groups of four, in the order of Fusion.
    va_plus_b,
    va_minus_b,
    b_minus_va,
    fma_vab,
    ab_plus_v,
    ab_minus_v,
    v_minus_ab,
    fma_abv,
    vv_plus_b,
    vv_minus_b,
    b_minus_vv,
    fma_vvb,
    // These store a + vi and v + ai in b.
    join_to_real,
    join_to_imaginary,
    // Only integers. Their divisors and shift counts are uniform.
    v_modulo_a,
    shift_left,
    shift_right,
    bit_not,
    bit_and,
    bit_or,
    bit_xor,
  };

  Kind kind = Kind::keep;
  Place source, a, b, target;
  bool is_signed = false;  // of integers
};

struct Chain {
  /// `count` is a multiple of `lanes`. If `streams`, the last target is aligned to `alignment`, and
  /// is written past the caches.
  void (*run)(const Chain& chain, std::byte* const* slots, Index count, Prefetcher& prefetcher,
              bool streams) = nullptr;
  Index lanes = 0;  // a power of two
  Index alignment = 0;
  bool converts_f16 = false;
  bool has_fma = false;
  bool reads_only_halves = false;  // of the operands; it may then take more elements at a time
  std::vector<Link> links;
};

/// Chains with no links in the best instruction set: for f32 or f64, and for integers of a size.
Chain empty_real_chain(Type type);
Chain empty_integer_chain(Index size);

}  // namespace headrace::cpu::fused
