#include "bench/host_values.hpp"

#include "headrace/constructors.hpp"

namespace headrace::cli {

Memory host_room(Index bytes) {
  static Queue host{Device::open("cpu")};
  // All the cores then take the page faults, which a download would take on one.
  return zeros(host, Type::u8, {bytes}).memory();
}

HostValues download(Queue& queue, const View& source, const Memory& room) {
  const auto bytes = static_cast<std::size_t>(source.size() * size_of(source.type()));
  queue.download(source, {static_cast<std::byte*>(room.handle), bytes});
  return HostValues{{room, source.type(), 0, {source.size()}, {1}}};
}

HostValues download(Queue& queue, const View& source) {
  return download(queue, source, host_room(source.size() * size_of(source.type())));
}

HostValues download(Queue& queue, const View& source, Run run) {
  return download(queue, source.slice(run.first, run.count));
}

}  // namespace headrace::cli
