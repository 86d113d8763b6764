#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "bench/layout.hpp"
#include "bench/numbers.hpp"
#include "headrace/queue.hpp"

namespace headrace::cli {

/// A contiguous vector in the host's memory, whose elements are read as Numbers.
class HostValues {
 public:
  /// Reads a view of the CPU in place.
  explicit HostValues(View elements) : elements_{std::move(elements)} {}

  Number operator[](Index position) const {
    return with_type(elements_.type(),
                     [&]<class T>(T) { return widen(*reinterpret_cast<const T*>(at(position))); });
  }

  void prefetch(Index position) const { __builtin_prefetch(at(position)); }

 private:
  const std::byte* at(Index position) const {
    return static_cast<const std::byte*>(elements_.memory().handle) + elements_.byte_offset() +
           position * element_bytes_;
  }

  View elements_;
  Index element_bytes_ = size_of(elements_.type());
};

/// Host memory for a download; a mapped file if the memory is too full.
Memory host_room(Index bytes);

/// A copy of a contiguous vector, in `room` if that is given.
HostValues download(Queue& queue, const View& source, const Memory& room);
HostValues download(Queue& queue, const View& source);

/// A copy of a run, which is then at position 0.
HostValues download(Queue& queue, const View& source, Run run);

/// The same for each of several, in one room, since only together may they fill the memory.
std::vector<HostValues> download(Queue& queue, const View& source, const std::vector<Run>& runs);

}  // namespace headrace::cli
