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

/// The reference knows a normal only to within rounding, and a NaN not by its bits. Every device
/// must also give the CPU's bits.
bool has_cpus_bits(Queue& host, const Fill& fill, Index element, const std::byte* found) {
  const View drawn = host.allocate(fill.type, {1});
  fill.draw(host, drawn, element);
  host.wait();
  return std::memcmp(drawn.memory().handle, found, size_of(fill.type)) == 0;
}

bool is_right(Queue& host, const Fill& fill, Index position, const std::byte* found) {
  const Index element =
      fill.is_transposed ? position % fill.side * fill.side + position / fill.side : position;
  bool is_pinned = true;
  for (int part = 0; part < reference::parts_in(fill.type); ++part) {
    const reference::Bounds bounds = fill.expected(element, part);
    const std::uint64_t bits = reference::part_at(fill.type, found, part);
    if (!bounds.hold(reference::value_of_part(fill.type, bits))) return false;
    is_pinned = is_pinned && bounds.least == bounds.most;
  }
  return is_pinned || has_cpus_bits(host, fill, element, found);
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
    for (Index k = 0; k < length; ++k) {
      if (!is_right(host, fill, first + k, &found[k * width])) ++comparison.wrong;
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
