#pragma once

#include "problems/fill.hpp"

namespace headrace::cpu {

constexpr Index words_in_block(int engine) { return engine == detail::PHILOX4X64_10 ? 8 : 4; }

/// make_blocks() may write this many words past its last block.
inline constexpr Index spare_block_words = 64;

/// The engine's blocks number first, first + step, and so on.
void make_blocks(int engine, const detail::RandomKey& key, detail::u64 first, detail::u64 step,
                 Index count, unsigned* words);

}  // namespace headrace::cpu
