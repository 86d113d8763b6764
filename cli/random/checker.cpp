#include "random/checker.hpp"

#include <algorithm>
#include <cstring>

namespace headrace::cli {
namespace {

/// Elements of the output, counted as they lie in memory.
std::vector<std::byte> download(Queue& queue, const Fill& fill, const Memory& block, Index first,
                                Index count) {
  const Index width = size_of(fill.type);
  std::vector<std::byte> bytes(count * width);
  queue.download(View{block, fill.type, (fill.offset + first) * width, {count}, {1}}, bytes);
  return bytes;
}

std::vector<std::byte> expected_in_memory(Queue& host, const Fill& fill, Index first, Index count) {
  if (!fill.is_transposed) return fill.expected(host, first, count);
  std::vector<std::byte> bytes;
  for (Index place = first; place < first + count; ++place) {
    const std::vector<std::byte> element =
        fill.expected(host, place % fill.side * fill.side + place / fill.side, 1);
    bytes.insert(bytes.end(), element.begin(), element.end());
  }
  return bytes;
}

}  // namespace

Comparison compare_samples(Queue& queue, const Fill& fill, const Memory& block, Index samples) {
  constexpr Index runs = 16;
  const Index length = std::clamp<Index>(samples / runs, 1, fill.size);
  const Index last_start = fill.size - length;
  const Index width = size_of(fill.type);
  Queue host{Device::open("cpu")};
  Comparison comparison;
  for (Index run = 0; run < runs; ++run) {
    Index first = last_start * run / (runs - 1);
    // A matrix's pattern changes at the diagonal, which few runs would cross by chance.
    if (fill.side > 0 && run % 3 == 1) {
      first = std::clamp<Index>(first / fill.side * (fill.side + 1) - length / 2, 0, last_start);
    }
    const std::vector<std::byte> found = download(queue, fill, block, first, length);
    const std::vector<std::byte> expected = expected_in_memory(host, fill, first, length);
    for (Index k = 0; k < length; ++k) {
      if (std::memcmp(&found[k * width], &expected[k * width], width) != 0) ++comparison.wrong;
    }
    comparison.checked += length;
  }
  return comparison;
}

std::uint64_t checksum_of(Queue& queue, const Fill& fill, const Memory& block) {
  const Index count = std::min(fill.size, (Index{1} << 20) / size_of(fill.type));
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const std::byte byte : download(queue, fill, block, 0, count)) {
    hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001B3;
  }
  return hash;
}

}  // namespace headrace::cli
