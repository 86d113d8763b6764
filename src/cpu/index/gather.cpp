#include <atomic>
#include <cstring>

#include "cpu/fused/prologue.hpp"
#include "cpu/index/routines.hpp"
#include "cpu/prefetch.hpp"
#include "problems/index.hpp"

namespace headrace::cpu {
namespace {

using detail::Gather;

/// Rows of `fixed_bytes`, unless that is 0. Gives whether all the indices were in range.
template <Index fixed_bytes>
bool copy_rows(const Gather& problem, std::span<const Index> indices, const std::byte* plane,
               std::byte* result) {
  constexpr std::size_t ahead = 8;
  const Index bytes = fixed_bytes != 0 ? fixed_bytes : problem.row_bytes;
  const auto rows = static_cast<std::uint64_t>(problem.rows);
  const Index stride = problem.row_stride;
  const auto row_at = [&](std::size_t k) {
    return static_cast<std::uint64_t>(indices[k]) + (indices[k] < 0 ? rows : 0);
  };
  for (std::size_t k = 0; k < indices.size(); ++k, result += bytes) {
    // The loads of short rows overlap by themselves.
    if (fixed_bytes == 0 && k + ahead < indices.size() && row_at(k + ahead) < rows)
      prefetch_far(plane + static_cast<Index>(row_at(k + ahead)) * stride,
                   std::min(bytes, 4 * line_bytes));
    const std::uint64_t row = row_at(k);
    if (row >= rows) return false;
    std::memcpy(result, plane + static_cast<Index>(row) * stride, bytes);
  }
  return true;
}

auto copier_for(Index bytes) {
  switch (bytes) {
    case 1: return copy_rows<1>;
    case 2: return copy_rows<2>;
    case 4: return copy_rows<4>;
    case 8: return copy_rows<8>;
    case 12: return copy_rows<12>;
    case 16: return copy_rows<16>;
    case 24: return copy_rows<24>;
    case 32: return copy_rows<32>;
    default: return copy_rows<0>;
  }
}

}  // namespace

void run_gather(fused::Executor& executor, const Gather& problem) {
  const Index line = problem.indices.along.size();
  const Index size = line * problem.indices.lines.size();
  const auto copy = copier_for(problem.row_bytes);
  fused::PrologueJob job{executor, problem.indices,
                         2 * static_cast<double>(size) * static_cast<double>(problem.row_bytes)};
  job.share(size, [&](fused::PrologueReader& reader, Range places) {
    reader.read(places, [&](const fused::ValueBlock& block) {
      const std::byte* plane = problem.source + block.first / line * problem.plane_stride;
      for (Index done = 0, count = line - block.first % line; done < block.count;
           done += count, count = line, plane += problem.plane_stride) {
        count = std::min(count, block.count - done);
        if (!copy(problem, std::span(block.of<Index>(0) + done, count), plane,
                  problem.result + (block.first + done) * problem.row_bytes))
          std::atomic_ref{* problem.has_bad_index} = true;
      }
    });
  });
}

}  // namespace headrace::cpu
